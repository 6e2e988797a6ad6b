"""Prints the table of docs/speed.md. Usage: speed.py VKPOOL VKPOOL_SPEED TRACES"""

import os
import pathlib
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

VKPOOL, SPEED, TRACES = sys.argv[1:]
MB = 1 << 20


class Usage(NamedTuple):
    cpu: float
    wall: float
    peak_bytes: int


def run(*command: object, repeats: int = 3) -> Usage:
    """The least of each over several runs."""
    runs = []
    for _ in range(repeats):
        start = time.monotonic()
        child = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status != 0:
            sys.exit(f"failed: {command}")
        runs.append(Usage(usage.ru_utime + usage.ru_stime, time.monotonic() - start,
                          usage.ru_maxrss * 1024))
    return Usage(min(each.cpu for each in runs), min(each.wall for each in runs),
                 min(each.peak_bytes for each in runs))


def measure(*arguments: object) -> dict[str, float]:
    lines = subprocess.check_output([SPEED, *map(str, arguments)], text=True).splitlines()
    return {name: float(seconds) for name, seconds in (line.split("\t") for line in lines)}


def row(what: str, peer: str, ratios: list[float], most: float) -> None:
    shown = ", ".join(f"{ratio:.2f}" for ratio in ratios)
    met = "yes" if max(ratios) <= most else "**no**"
    print(f"| {what} | {peer} | {shown} | {most:g} | {met} |", flush=True)


def policy_rows() -> None:
    both = [measure("policies", "--live", live) for live in (1000, 100_000)]
    peer = "VMA's virtual block"
    row("`tlsf` alone", peer, [each["tlsf:block=4096GB"] / each["vma"] for each in both], 0.5)
    row("`adaptive` alone", "`tlsf`", [each["adaptive"] / each["tlsf"] for each in both], 2)
    for kind, label, most in ("engine", "`--no-check`", 1), ("checked", "the checker", 3):
        for policy in "shape-pool", "size-multimap", "bump", "tlsf":
            row(f"the engine, `{policy}`, {label}", peer,
                [each[f"{kind} {policy}"] / each["vma"] for each in both], most)


def reading_rows(folder: pathlib.Path) -> None:
    events = 2_200_000
    seconds: dict[str, list[float]] = {"dom": [], "vkpool": [], "replay": []}
    memory = []
    for doublings in 9, 17:
        trace = folder / "large.json"
        with trace.open("w") as file:
            subprocess.run([SPEED, "write", f"--events={events}", f"--doublings={doublings}"],
                           stdout=file, check=True)
        for reader in "dom", "vkpool":
            seconds[reader].append(
                min(measure("read", trace, "--only", reader)[reader] for _ in range(3)))
        replay = run(VKPOOL, "replay", trace, "-d", "sim", "-p", "tlsf", "--no-check")
        seconds["replay"].append(replay.cpu)
        memory.append(replay.peak_bytes / (64 * MB + 32 * events))
    for what, name, most in ("reading 100 MB", "vkpool", 1 / 8), ("its replay", "replay", 1 / 5):
        row(what, "nlohmann's DOM parse",
            [ours / peer for ours, peer in zip(seconds[name], seconds["dom"])], most)
    row("that replay's memory", "64 MB and 32 bytes an event", memory, 1)


def main() -> None:
    print("| what | peer | ratio | target | met |\n| --- | --- | --: | --: | --- |")
    policy_rows()
    with tempfile.TemporaryDirectory() as folder:
        reading_rows(pathlib.Path(folder))
    device = measure("device", f"{TRACES}/gpt2-decode.json")
    row("`direct` on the real device", "a bare loop", [device["direct"] / device["bare"]], 1.5)
    one, two = (run(VKPOOL, "compare", TRACES, "-j", jobs, repeats=9).wall for jobs in (1, 2))
    row("`compare` on two cores", "on one", [two / one], round(1 / 1.7, 2))


main()
