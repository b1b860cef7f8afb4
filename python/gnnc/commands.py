"""Finds the compiler, and runs programs with no shell in between.

The tests and the benchmarks run theirs with this file too, through links to it. So it needs only
the standard library of Python 3.10, which the GPU kit asks for, and no other part of the package.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

_KEPT_LINES = 40
_SECONDS_TO_STOP = 2


class GnncError(RuntimeError):
    """The compiler or a trainer failed. The text is its own message."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        #: 2 for wrong usage, 1 for other failures, and None if the program did not start.
        self.status = status


def find_compiler() -> Path:
    """The compiler that GNNC names, else the package's own, else that of the checkout."""
    if named := os.environ.get("GNNC"):
        if not Path(named).is_file():
            raise GnncError(f"the variable GNNC names {named!r}, which is not a file")
        return Path(named).absolute()
    package = Path(__file__).resolve().parent
    build = Path(os.environ.get("GNNC_BUILD_DIR") or package.parents[1] / "build")
    for home in (package / "native", build):
        if (home / "bin/gnnc").is_file():
            return (home / "bin/gnnc").absolute()
    raise GnncError(
        f"there is no compiler in {package} or {build}: run scripts/build, or set GNNC to its path"
    )


def operand(path: PathLike) -> str:
    """A path that cannot be taken for a flag."""
    text = os.fspath(path)
    return f"./{text}" if text.startswith("-") else text


def _values(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            text = ",".join(_values(item))
            yield f"{key}={text}" if key else text
    elif not isinstance(value, list | tuple):
        yield os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    elif all(isinstance(item, str) for item in value):
        yield from value
    else:
        yield ",".join(map(str, value))


def flags(options: Mapping[str, object]) -> list[str]:
    """Spells keyword arguments as flags: `fanout=[15, 10]` is `--fanout=15,10`.

    A list of strings repeats the flag. So does a dictionary, whose own lists are joined by commas.
    """
    words = []
    for key, value in options.items():
        flag = "--" + key.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words += [f"{flag}={text}" for text in _values(value)]
    return words


def _stop(job: "subprocess.Popen[str]") -> None:
    # After Ctrl-C the job has had its own signal, and a second would cut its checkpoint short.
    try:
        job.wait(_SECONDS_TO_STOP)
    except subprocess.TimeoutExpired:
        job.terminate()
        job.wait()


def _relay(job: "subprocess.Popen[str]") -> Iterator[str]:
    for line in job.stderr or ():
        # A process that started with no standard error has None here.
        if sys.stderr:
            sys.stderr.write(line)
        yield line


def run(
    *command: object,
    echo: bool = False,
    env: Mapping[str, str] | None = None,
    cwd: PathLike | None = None,
    timeout: float | None = None,
) -> "subprocess.CompletedProcess[str]":
    """Runs a program to its end, with no input, and keeps what it prints. `env` adds variables.

    With `echo` its messages also go to `sys.stderr` as they come, and there is no `timeout`.
    """
    words = [str(word) for word in command]
    with (
        tempfile.TemporaryFile() as results,
        subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            # A pipe could fill up while only the messages are being read.
            stdout=results if echo else subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env={**os.environ, **(env or {})},
            cwd=cwd,
        ) as job,
    ):
        try:
            if echo:
                messages = "".join(_relay(job))
                job.wait()
                results.seek(0)
                output = results.read().decode(errors="replace")
            else:
                output, messages = job.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            job.kill()
            raise
        except BaseException:
            _stop(job)
            raise
    return subprocess.CompletedProcess(words, job.returncode, output, messages)


def call(
    program: Path, words: Sequence[str], quiet: bool = False, cwd: PathLike | None = None
) -> str:
    """Returns a program's results. Its messages go to `sys.stderr`, which a notebook shows."""
    try:
        done = run(program, *words, echo=not quiet, cwd=cwd)
    except OSError as problem:
        raise GnncError(f"cannot run {program}: {problem.strerror}") from None
    if done.returncode == 0:
        return done.stdout
    messages = done.stderr.splitlines(keepends=True)
    if done.returncode < 0:
        messages.append(f"{program} was ended by signal {-done.returncode}")
    raise GnncError("".join(messages[-_KEPT_LINES:]).rstrip(), done.returncode)


def read_log(run_folder: PathLike) -> list[dict[str, Any]]:
    """A line for each epoch."""
    text = Path(run_folder, "metrics.jsonl").read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()]
