"""Prints the table of docs/speed.md. Usage: speed.py VKPOOL VKPOOL_SPEED TRACES"""

import json
import os
import pathlib
import subprocess
import sys
import tempfile
import time
from typing import IO, NamedTuple

VKPOOL, SPEED, TRACES = sys.argv[1:]
MB = 1 << 20


class Usage(NamedTuple):
    cpu: float
    wall: float
    peak_bytes: int


def run(*command: object, repeats: int = 3, stdin: IO[bytes] | None = None) -> Usage:
    """The least of each over several runs."""
    runs = []
    for _ in range(repeats):
        start = time.monotonic()
        child = subprocess.Popen([str(word) for word in command], stdin=stdin,
                                 stdout=subprocess.DEVNULL)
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
        row(f"the engine, `stitch`, {label}", "the same with `tlsf`",
            [each[f"{kind} stitch"] / each[f"{kind} tlsf"] for each in both], 3)


def write_trace(path: pathlib.Path, events: int, live: int = 1000,
                doublings: int = 17) -> pathlib.Path:
    with path.open("w") as file:
        subprocess.run([SPEED, "write", f"--events={events}", f"--live={live}",
                        f"--doublings={doublings}"], stdout=file, check=True)
    return path


def reading_rows(folder: pathlib.Path) -> None:
    events = 2_200_000
    seconds: dict[str, list[float]] = {"dom": [], "vkpool": [], "replay": []}
    memory = []
    for doublings in 9, 17:
        trace = write_trace(folder / "large.json", events, doublings=doublings)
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


def what_if_rows(folder: pathlib.Path) -> None:
    """The trace is the bundled one with uses, whose steps are repeated."""
    source = pathlib.Path(TRACES).parent / "uses" / "llama-train.json.zst"
    events = json.loads(subprocess.check_output([VKPOOL, "convert", source]))["events"][:-1]
    trace = folder / "training.jsonl"
    with trace.open("w") as file:
        for copy in range(100):
            live: set[object] = set()
            for event in events:
                if event["op"] in ("alloc", "return"):
                    live ^= {event["id"]}
                print(json.dumps(event), file=file)
            for request in live if copy < 99 else ():
                print(json.dumps({"op": "return", "id": request}), file=file)
    policy = ("-d", "sim", "-p", "torch-caching")
    replay = run(VKPOOL, "replay", trace, *policy).cpu
    changes = ("--scale=*=0.5", "--delay=*=1", "--free-at-last-use=*", "--offload=*")
    row("`what-if` on every request: scale, delay, free, offload", "`replay`",
        [run(VKPOOL, "what-if", trace, change, *policy).cpu / replay for change in changes], 3)
    row("`profile`, without and with `-p`", "the same with `--no-suggestions`",
        [run(VKPOOL, "profile", trace, *words).cpu
         / run(VKPOOL, "profile", trace, *words, "--no-suggestions").cpu
         for words in ((), policy)], 2)


def longest_trace_row() -> None:
    events = 100_000_000
    with subprocess.Popen([SPEED, "write", f"--events={events}"], stdout=subprocess.PIPE) as source:
        replay = run(VKPOOL, "replay", "-", "-d", "sim", "-p", "tlsf", repeats=1,
                     stdin=source.stdout)
    row(f"memory for 100 million events ({replay.cpu:.0f} s)", "64 MB and 32 bytes an event",
        [replay.peak_bytes / (64 * MB + 32 * events)], 1)


def scaling_rows(folder: pathlib.Path) -> None:
    traces = [write_trace(folder / f"{events}-{live}.json", events, live)
              for events, live in ((50_000, 1000), (500_000, 1000), (500_000, 10_000))]
    listed = json.loads(subprocess.check_output([VKPOOL, "policies", "--format", "json"]))
    commands = [f"replay TRACE -d sim -p {policy['name']}" for policy in listed["policies"]
                if policy["name"] not in ("recorded", "planned", "plugin")]
    commands += ["compare TRACE -p tlsf -p shape-pool -p bump --format html",
                 "profile TRACE -p shape-pool -p tlsf --format html",
                 "gate TRACE --baseline OUT --update", "diff TRACE -p tlsf -p bump",
                 "plan TRACE --steps 1000", "tune TRACE -p bump --trials 8", "convert TRACE -o OUT"]
    print("\n| command | ten times the events | ten times the live requests |\n| --- | --: | --: |")
    for command in commands:
        seconds = []
        for trace in traces:
            words = {"TRACE": trace, "OUT": folder / "out.json"}
            seconds.append(run(VKPOOL, *(words.get(word, word) for word in command.split())).cpu)
            words["OUT"].unlink(missing_ok=True)
        print(f"| `{command}` | {seconds[1] / seconds[0]:.1f} | {seconds[2] / seconds[1]:.1f} |",
              flush=True)


def main() -> None:
    print("| what | peer | ratio | target | met |\n| --- | --- | --: | --: | --- |")
    policy_rows()
    with tempfile.TemporaryDirectory() as folder:
        reading_rows(pathlib.Path(folder))
        what_if_rows(pathlib.Path(folder))
    device = measure("device", f"{TRACES}/gpt2-decode.json")
    row("`direct` on the real device", "a bare loop", [device["direct"] / device["bare"]], 1.5)
    one, two = (run(VKPOOL, "compare", TRACES, "-j", jobs, repeats=9).wall for jobs in (1, 2))
    row("`compare` on two cores", "on one", [two / one], round(1 / 1.7, 2))
    longest_trace_row()
    with tempfile.TemporaryDirectory() as folder:
        scaling_rows(pathlib.Path(folder))


if __name__ == "__main__":
    main()
