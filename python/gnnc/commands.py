"""Finds the compiler, and runs programs with no shell in between."""

import os
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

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


def call(program: Path, words: Sequence[str], quiet: bool = False) -> str:
    """Returns a program's results. Its messages go to `sys.stderr`, which a notebook shows."""
    messages: deque[str] = deque(maxlen=_KEPT_LINES)
    with tempfile.TemporaryFile() as results:
        try:
            job = subprocess.Popen(
                [program, *words],
                stdin=subprocess.DEVNULL,
                stdout=results,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as problem:
            raise GnncError(f"cannot run {program}: {problem.strerror}") from None
        with job:
            try:
                for line in job.stderr or ():
                    messages.append(line)
                    # A process that started with no standard error has None here.
                    if not quiet and sys.stderr:
                        sys.stderr.write(line)
            except BaseException:
                _stop(job)
                raise
        if job.returncode < 0:
            messages.append(f"{program} was ended by signal {-job.returncode}")
        if job.returncode != 0:
            raise GnncError("".join(messages).rstrip(), job.returncode)
        results.seek(0)
        return results.read().decode(errors="replace")
