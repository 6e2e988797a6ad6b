"""Finds the vkpool program and runs it."""

from __future__ import annotations

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, Union

Trace = Union[str, "os.PathLike[str]", Mapping[str, Any]]

# The wheels for Linux and Windows have the program here.
_INSTALLED = os.path.join(os.path.dirname(__file__), "_installed", "bin",
                          "vkpool.exe" if os.name == "nt" else "vkpool")

_HOW_TO_GET_IT = (
    "A release's wheel for Linux or Windows contains the program, and this copy of the package "
    "does not. Install that wheel. Or, in a checkout of vkpool, run `scripts/build simulator`, and "
    "set VKPOOL to the full path of build-simulator/vkpool.")

# A report that is shown again must not write these again.
_WRITING = ("update", "widen", "junit", "timeline", "bencher", "benchmark_smaller",
            "benchmark_bigger", "save")


class Error(Exception):
    """The program could not do what was asked. `exit_code` is its own, if it ran."""

    def __init__(self, message: str, exit_code: int | None = None) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class ProgramNotFound(Error, FileNotFoundError):
    """Neither VKPOOL nor the PATH gives the program."""


def find_program() -> str:
    """The path of the program: VKPOOL, or else the package's own, or else `vkpool` on the PATH."""
    named = os.environ.get("VKPOOL")
    if not named and os.path.isfile(_INSTALLED):
        return _INSTALLED
    found = shutil.which(os.path.expanduser(named or "vkpool"))
    if found is None:
        problem = (f"VKPOOL is {named!r}, which is not a program." if named
                   else "The program vkpool is not on the PATH, and VKPOOL is not set.")
        raise ProgramNotFound(f"{problem} {_HOW_TO_GET_IT}")
    return os.path.abspath(found)


def main() -> int:
    """The command `vkpool` of a wheel that contains the program."""
    if os.name != "nt":
        # Python ignores these, which the program would inherit.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execv(_INSTALLED, ["vkpool", *sys.argv[1:]])
    # Windows cannot replace a process, and Ctrl-C reaches the program by itself.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call([_INSTALLED, *sys.argv[1:]])


def _flags(options: Mapping[str, object]) -> list[str]:
    flags = []
    for name, given in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        if isinstance(given, Mapping):
            given = [f"{key}={value}" for key, value in given.items()]
        for value in given if isinstance(given, (list, tuple)) else [given]:
            if value is True:
                flags.append(flag)
            elif isinstance(value, float) and value.is_integer():
                flags.append(f"{flag}={int(value)}")
            elif isinstance(value, os.PathLike):
                flags.append(f"{flag}={os.fspath(value)}")
            elif value is not None and value is not False:
                flags.append(f"{flag}={value}")
    return flags


class Command:
    """One command with its inputs, which can be run once for each format."""

    def __init__(self, name: str, traces: Sequence[Trace], options: Mapping[str, object]) -> None:
        if "format" in options or "output" in options:
            raise TypeError("use the report's save() or render() for a file or another format")
        self._start = [find_program(), name]
        self._options = options
        self._folder = os.getcwd()
        self._temporary: list[str] = []
        self._paths = [self._path_of(trace) for trace in traces]
        self._versions = self._input_versions()

    def run(self, format: str, again: bool = False) -> subprocess.CompletedProcess[str]:
        options, environment = dict(self._options), dict(os.environ)
        if again:
            if self._input_versions() != self._versions:
                raise Error("The trace has changed since this report was made. Make it again.")
            options = {name: value for name, value in options.items() if name not in _WRITING}
            environment.pop("GITHUB_STEP_SUMMARY", None)
        try:
            done = subprocess.run(
                [*self._start, *self._paths, *_flags(options), f"--format={format}"],
                cwd=self._folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True,
                encoding="utf-8", errors="replace")
        except OSError as error:
            raise Error(f"Cannot run {self._start[0]}: {error.strerror}.") from error
        # Advice must not name a folder that is about to be deleted.
        for folder in self._temporary:
            # JSON doubles the backslashes of Windows.
            for spelled in (folder + os.sep, (folder + os.sep).replace("\\", "\\\\")):
                done.stdout = done.stdout.replace(spelled, "")
                done.stderr = done.stderr.replace(spelled, "")
        # Exit code 1 comes with a report that says which limit is broken.
        if done.returncode not in (0, 1) or not done.stdout:
            raise Error(done.stderr.strip() or f"vkpool ended with status {done.returncode}.",
                        done.returncode)
        return done

    def _path_of(self, trace: Trace) -> str:
        if not isinstance(trace, Mapping):
            path = os.fspath(trace)
            return os.path.join(".", path) if path.startswith("-") else path
        folder = tempfile.mkdtemp(prefix="vkpool-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self._temporary.append(folder)
        suffix = f"-{len(self._temporary)}" if len(self._temporary) > 1 else ""
        path = os.path.join(folder, f"snapshot{suffix}.pickle")
        with open(path, "wb") as file:
            pickle.dump(dict(trace), file, protocol=4)
        return path

    def _input_versions(self) -> list[tuple[int, int] | None]:
        paths = [os.path.join(self._folder, path) for path in self._paths]
        return [(os.stat(path).st_mtime_ns, os.stat(path).st_size) if os.path.isfile(path) else None
                for path in paths]
