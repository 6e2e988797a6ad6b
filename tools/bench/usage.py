"""What one run of a command costs."""

import os
import subprocess
import sys
import time
from typing import IO, NamedTuple


class Refused(Exception):
    """The command exited with 2, for bad usage or input."""


class Usage(NamedTuple):
    cpu: float
    wall: float
    peak_bytes: int


def least(runs: list[Usage]) -> Usage:
    return Usage(min(each.cpu for each in runs), min(each.wall for each in runs),
                 min(each.peak_bytes for each in runs))


def run_once(*command: object, stdin: IO[bytes] | None = None) -> Usage:
    # Linux starts a child's peak memory at its parent's, so a small process comes between.
    timed = ["/usr/bin/time", "--format", "%M", *map(str, command)]
    start = time.monotonic()
    with subprocess.Popen(timed, stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                          text=True) as child:
        messages = child.stderr.read() if child.stderr else ""
        _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) == 2:
        raise Refused(f"{command}\n{messages}")
    # Exit code 1 is a finding, such as a policy that outgrows a device.
    if os.waitstatus_to_exitcode(status) > 2:
        sys.exit(f"failed: {command}\n{messages}")
    return Usage(usage.ru_utime + usage.ru_stime, time.monotonic() - start,
                 int(messages.split()[-1]) * 1024)


def run(*command: object, repeats: int = 3, stdin: IO[bytes] | None = None) -> Usage:
    """The least of each over several runs."""
    return least([run_once(*command, stdin=stdin) for _ in range(repeats)])
