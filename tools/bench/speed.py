"""Prints the table of docs/speed.md. Usage: speed.py VKPOOL VKPOOL_SPEED TRACES"""

import json
import pathlib
import subprocess
import sys
import tempfile
import time

from usage import least, run

VKPOOL, SPEED, TRACES = sys.argv[1:]
MB = 1 << 20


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
    clock, work, memory = [], [], []
    for doublings in 9, 17:
        trace = write_trace(folder / "large.json", events, doublings=doublings)
        peers, replays = [], []
        for _ in range(7):
            peers.append(measure("read", trace)["dom"])
            replays.append(run(VKPOOL, "replay", trace, "-d", "sim", "-p", "tlsf", "--no-check"))
        clock.append(least(replays).wall / min(peers))
        work.append(least(replays).cpu / min(peers))
        memory.append(least(replays).peak_bytes / (64 * MB + 32 * events))
    row("a whole replay of 100 MB, by the clock", "nlohmann's DOM parse", clock, round(1 / 7, 3))
    row("the same in CPU time", "nlohmann's DOM parse", work, round(2 / 7, 3))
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


def verify_row() -> None:
    """The peer moves each byte as often as verifying must: into the request, and out again."""
    command = VKPOOL, "replay", TRACES, "-p", "size-multimap", "-p", "bump", "--format", "json"
    results = json.loads(subprocess.check_output(command))["results"]
    moved = 2 * sum(result["requested_bytes"] for result in results)
    source, copy = bytes([1]) * (256 * MB), bytearray(256 * MB)
    start = time.monotonic()
    for _ in range(moved // len(source)):
        memoryview(copy)[:] = source
    copying = time.monotonic() - start
    verifying = run(*command, "--verify", repeats=1).wall
    row(f"`--verify` of traces/real on lavapipe ({verifying:.0f} s)", "copying its bytes twice",
        [verifying / copying], 2)


def longest_trace_row() -> None:
    events = 100_000_000
    with subprocess.Popen([SPEED, "write", f"--events={events}"], stdout=subprocess.PIPE) as source:
        replay = run(VKPOOL, "replay", "-", "-d", "sim", "-p", "tlsf", repeats=1,
                     stdin=source.stdout)
    row(f"memory for 100 million events ({replay.wall:.0f} s)", "64 MB and 32 bytes an event",
        [replay.peak_bytes / (64 * MB + 32 * events)], 1)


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
    verify_row()
    longest_trace_row()


if __name__ == "__main__":
    main()
