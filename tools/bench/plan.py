"""Measures `vkpool plan`, and prints the table of docs/plan.md with our targets beside it."""

import argparse
import concurrent.futures
import csv
import dataclasses
import json
import os
import pathlib
import random
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator

Row = tuple[int, int, int]  # lower, upper, size
MILLION = 1_000_000


@dataclasses.dataclass
class Run:
    arena: int
    bound: int
    greedy: int
    seconds: float
    greedy_seconds: float
    megabytes: float


@dataclasses.dataclass
class Target:
    name: str
    wanted: str
    files: list[pathlib.Path]
    is_met: Callable[[list[Run]], bool]
    time_of: Callable[[list[float]], float] = max


def random_size(dice: random.Random, low_bits: int, high_bits: int) -> int:
    return (int(2 ** dice.uniform(low_bits, high_bits)) + 63) // 64 * 64


def training_rows() -> Iterator[Row]:
    """Steps of varying length: activations saved for the backward pass, scratch, and gradients."""
    dice = random.Random(1)
    widths = [dice.choice([1, 1, 2, 3, 4, 8]) * 1024 for _ in range(150)]
    yield from ((0, 10 * MILLION, 256 * width) for width in widths)
    now = 0
    while True:
        length = dice.randint(32, 512)
        end = now + 8 * len(widths)
        for layer, width in enumerate(widths):
            forward, backward = now + 4 * layer, end - 4 * layer - 4
            yield forward, backward + 3, length * width
            yield forward + 1, forward + dice.randint(2, 7), 4 * length * width
            yield backward, backward + 6, length * width
            yield backward + 1, backward + 3, 64 * length * length
            yield backward + 2, end + 20 + layer, 256 * width
        now = end + 100


def random_rows(live: int) -> Iterator[Row]:
    dice = random.Random(1)
    for now in range(MILLION):
        yield now, now + 1 + int(dice.expovariate(1 / live)), random_size(dice, 8, 22)


def write_rows(path: pathlib.Path, rows: list[Row]) -> None:
    with path.open("w") as file:
        file.write("id,lower,upper,size\n")
        file.writelines(f"{number},{row[0]},{row[1]},{row[2]}\n" for number, row in enumerate(rows))


def generate(path: pathlib.Path, live: int) -> None:
    rows = random_rows(live) if live else training_rows()
    write_rows(path, [next(rows) for _ in range(MILLION)])


def turn_around(vkpool: str, source: pathlib.Path, path: pathlib.Path) -> None:
    """Shuffles the rows and reverses time."""
    text = subprocess.check_output([vkpool, "plan", source, "--steps=0", "--format=csv"], text=True)
    rows = [(-int(row["upper"]), -int(row["lower"]), int(row["size"]))
            for row in csv.DictReader(text.splitlines())]
    random.Random(1).shuffle(rows)
    write_rows(path, rows)


def measure(vkpool: str, source: pathlib.Path, folder: pathlib.Path) -> Run:
    output = folder / "plan.json"
    started = time.monotonic()
    process = subprocess.Popen([vkpool, "plan", source, "--with-greedy", "-o", output])
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - started
    if status != 0:
        raise SystemExit(f"planning {source} failed")
    with output.open() as file:
        plan = json.loads(file.read(10_000).partition(',\n  "buffers"')[0] + "}")
    greedy = plan["greedy"]
    return Run(plan["arena_bytes"], plan["lower_bound_bytes"], greedy["arena_bytes"],
               seconds - greedy["seconds"], greedy["seconds"], usage.ru_maxrss / 1024)


def each(gap: float, seconds: float, megabytes: float = 1e9) -> Callable[[list[Run]], bool]:
    return lambda runs: all(run.arena <= run.bound * (1 + gap) and run.seconds <= seconds
                            and run.megabytes <= megabytes for run in runs)


def targets(planning: pathlib.Path, traces: pathlib.Path, made: pathlib.Path) -> list[Target]:
    def puzzles(letters: str) -> list[pathlib.Path]:
        return sorted(planning.glob(f"minimalloc/[{letters}].*"))

    def million(name: str, file: str) -> Target:
        return Target(f"a million buffers, {name}", "0.5%, 10 s, 1 GB", [made / file],
                      each(0.005, 10, 1024))

    models = sorted(path for path in planning.glob("*/*.csv*") if path.parent.name != "minimalloc")
    return [
        Target("minimalloc, nine puzzles", "the bound, 2 s together", puzzles("ABCEFGHIK"),
               lambda runs: each(0, 2)(runs) and sum(run.seconds for run in runs) <= 2, sum),
        Target("minimalloc, puzzle D", "1,017,856 in 10 s", puzzles("D"),
               lambda runs: runs[0].arena <= 1_017_856),
        Target("minimalloc, puzzle J", "1,034,240 in 10 s", puzzles("J"),
               lambda runs: runs[0].arena <= 1_034_240),
        Target("twelve models", "the bound, each 1 s, 200 MB", models, each(0, 1, 200)),
        Target("six real traces", "0.1%, each 1 s", sorted(traces.glob("*.json")), each(0.001, 1)),
        million("training steps", "0.csv"),
        million("random, 50 live", "50.csv"),
        Target("a million buffers, random, 1,000 live", "3%, 10 s", [made / "1000.csv"],
               each(0.03, 10)),
    ]


def report(target: Target, form: str, runs: list[Run]) -> str:
    worst = max(run.arena / run.bound - 1 for run in runs)
    greedy = max(run.greedy / run.bound - 1 for run in runs)
    size = f" ({runs[0].arena:,})" if "puzzle " in target.name else ""
    cells = [target.name, target.wanted, form, f"{worst:.2%}{size}",
             f"{target.time_of([run.seconds for run in runs]):.2f}",
             f"{max(run.megabytes for run in runs):.0f}", f"{greedy:.2%}",
             f"{target.time_of([run.greedy_seconds for run in runs]):.2f}",
             "yes" if target.is_met(runs) else "**no**"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vkpool")
    parser.add_argument("planning", type=pathlib.Path, help="the folder of public benchmarks")
    parser.add_argument("traces", type=pathlib.Path)
    arguments = parser.parse_args()
    print("| input | target | rows | over the bound | s | MB | greedy | greedy s | met |")
    print("| --- | --- | --- | --: | --: | --: | --: | --: | --- |")
    # Inputs are made in another process: a child's peak memory starts from its parent's.
    with tempfile.TemporaryDirectory() as name, concurrent.futures.ProcessPoolExecutor(1) as helper:
        folder = pathlib.Path(name)
        for live in (0, 50, 1000):
            helper.submit(generate, folder / f"{live}.csv", live).result()
        for target in targets(arguments.planning, arguments.traces, folder):
            if not target.files:
                print(f"| {target.name} | {target.wanted} | not found | | | | | | |")
                continue
            given, turned = [], []
            for file in target.files:
                given.append(measure(arguments.vkpool, file, folder))
                helper.submit(turn_around, arguments.vkpool, file, folder / "turned.csv").result()
                turned.append(measure(arguments.vkpool, folder / "turned.csv", folder))
            print(report(target, "as given", given), report(target, "turned", turned),
                  sep="\n", flush=True)


if __name__ == "__main__":
    main()
