"""--version, --help and shell completion."""

import re
import shlex
import shutil

from e2e import support


def commands_of(program):
    listed = support.call(program, "--help").stdout.lower().split("subcommands:")[1]
    return re.findall(r"^  (\w+)  ", listed.split("examples:")[0], flags=re.MULTILINE)


def examples_of(*command):
    text = support.call(*command, "--help").stdout.split("Examples:\n")[1]
    return [line.strip() for line in text.strip().splitlines()]


def trainer():
    return support.compile_program((support.ROOT / "examples/communities.gnn").read_text())


class Help(support.TestCase):
    def test_one_version(self):
        version = support.gnnc("--version").stdout
        self.assertRegex(version, r"^gnnc \d+\.\d+\.\d+\n$")
        self.assertEqual(support.call(trainer(), "--version").stdout, version)

    def test_every_command_has_examples_of_itself_that_it_accepts(self):
        # Most fail for want of files, but none as wrong usage.
        self.tables("tables", link={"src": [0], "dst": [1]})
        for program, count in (support.GNNC, 10), (trainer(), 6):
            self.assertEqual(len(commands_of(program)), count)
            self.assertTrue(examples_of(program))
            for command in commands_of(program):
                for line in examples_of(program, command):
                    words = shlex.split(line.split(" > ")[0], comments=True)
                    self.assertEqual(words[1], command)
                    done = support.call(program, *words[1:], status=None, cwd=self.folder)
                    self.assertIn(done.returncode, (0, 1), f"{line}: {done.stderr}")


class Completion(support.TestCase):
    def script(self, shell):
        if not shutil.which(shell):
            self.skipTest(f"{shell} is not installed")
        (self.folder / "script").write_text(support.gnnc("completion", shell).stdout)
        return self.folder / "script"

    def check(self, complete):
        self.assertEqual(complete("com"), {"compile", "completion"})
        self.assertEqual(complete("compile m.gnn --precision "), {"f32", "bf16", "f16"})
        self.assertEqual(complete("run m.gnn --device c"), {"cpu", "cuda"})
        self.assertEqual(complete("run m.gnn --ep"), {"--epochs", "--eps"})
        self.assertEqual(complete("completion z"), {"zsh"})
        for command in set(commands_of(support.GNNC)) - {"run"}:
            text = support.gnnc(command, "--help").stdout
            flags = set(re.findall(r"(?:^ +|,\s*)(--[\w-]+)", text, flags=re.MULTILINE))
            self.assertEqual(complete(f"{command} --"), flags, command)

    def test_bash(self):
        code = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _gnnc; echo ${COMPREPLY[*]}'
        start = ("bash", "-c", code, self.script("bash"), "gnnc")
        self.check(lambda line: set(support.call(*start, *line.split(" ")).stdout.split()))

    def test_fish(self):
        start = ("fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]")
        start += (self.script("fish"),)

        def complete(line):
            lines = support.call(*start, f"gnnc {line}").stdout.splitlines()
            return {line.split("\t")[0] for line in lines}

        self.check(complete)

    def test_zsh(self):
        # Its completion system needs a terminal, so this stands in for `_arguments`.
        code = 'compdef() :; _arguments() print -l -- $@; source $0; words=(gnnc $1 ""); CURRENT=3'
        start = ("zsh", "-fc", code + "; _gnnc", self.script("zsh"))
        specs = support.call(*start, "compile").stdout.splitlines()
        self.assertIn("*--shared[Write libNAME.so and its C header, NAME.h]", specs)
        self.assertRegex("\n".join(specs), r"\*--precision=\[.*\]:value:\(f32 bf16 f16\)")
