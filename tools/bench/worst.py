"""Searches for the traces on which a policy has its highest overhead.

Usage: worst.py VKPOOL POLICY [--family NAME] [--seed N] [--rounds N] [--keep FOLDER]

A trace is made from a recipe: weights, and a few groups of tensors that are replaced step after
step. The search starts from random recipes and keeps mutating the worst. The same seed gives the
same traces.
"""

import argparse
import dataclasses
import json
import math
import pathlib
import random
import subprocess
import tempfile
from collections.abc import Iterator

KB = 1 << 10
MB = 1 << 20
STEPS = 300
# Below this live peak, one block is much of any footprint, which says little about the policy.
LEAST_LIVE_BYTES = 64 * MB
MOST_TENSOR_BYTES = 2048 * MB
CHILDREN = 16
PARENTS = 4

# A family says how sizes change, and whether small tensors are left behind among the large ones.
FAMILIES = {
    "growing": (["fixed", "linear", "geometric"], False),
    "varying": (["fixed", "linear", "geometric", "random", "sawtooth", "shrinking"], False),
    "pinning": (["fixed", "linear", "geometric", "random", "sawtooth", "shrinking"], True),
}


@dataclasses.dataclass(frozen=True)
class Group:
    """Tensors of one kind. `growth` is the ratio of the largest size to the smallest."""

    law: str
    count: int
    size: int
    growth: float
    spread: float
    period: int
    order: str
    leftover_bytes: int

    def size_at(self, step: int, dice: random.Random) -> float:
        progress = step / STEPS
        return self.size * float({
            "fixed": 1,
            "linear": 1 + (self.growth - 1) * progress,
            "geometric": self.growth ** progress,
            "shrinking": self.growth ** (1 - progress),
            "sawtooth": 1 + (self.growth - 1) * (4 * progress % 1),
            "random": self.growth ** dice.random(),
        }[self.law])


Recipe = tuple[int, tuple[Group, ...]]


def log_uniform(dice: random.Random, least: float, most: float) -> float:
    return math.exp(dice.uniform(math.log(least), math.log(most)))


def random_group(dice: random.Random, family: str) -> Group:
    laws, pins = FAMILIES[family]
    return Group(law=dice.choice(laws), count=int(log_uniform(dice, 1, 33)),
                 size=int(log_uniform(dice, 4 * KB, 16 * MB)), growth=log_uniform(dice, 1.5, 300),
                 spread=dice.choice([1, 1, 1.2, 4]), period=dice.choice([1, 1, 1, 2, 7, 25]),
                 order=dice.choice(["copy", "free first", "all at once", "scratch"]),
                 leftover_bytes=dice.choice([0, 256, 16 * KB, 256 * KB]) if pins else 0)


def random_recipe(dice: random.Random, family: str) -> Recipe:
    return (dice.choice([0, 8, 64]),
            tuple(random_group(dice, family) for _ in range(dice.randint(1, 3))))


def mutated(recipe: Recipe, dice: random.Random, family: str) -> Recipe:
    weights, groups = recipe
    other_weights, others = random_recipe(dice, family)
    if dice.random() < 0.2:
        mixed = dice.sample(groups + others, dice.randint(1, len(groups) + 1))
        return other_weights, tuple(mixed[:3])
    place = dice.randrange(len(groups))
    field = dice.choice(dataclasses.fields(Group)).name
    changed = dataclasses.replace(groups[place], **{field: getattr(others[0], field)})
    return weights, groups[:place] + (changed,) + groups[place + 1:]


class Writer:
    """Turns a recipe into the lines of a trace."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.dice = random.Random(0)

    def alloc(self, size: float) -> int:
        number = len(self.lines)
        whole = min(int(size), MOST_TENSOR_BYTES)
        self.lines.append(f'{{"op":"alloc","id":{number},"size":{whole}}}')
        return number

    def give_back(self, held: list[int], count: int) -> None:
        self.lines += [f'{{"op":"return","id":{number}}}' for number in held[:count]]
        del held[:count]

    def replace(self, group: Group, step: int, held: list[int]) -> None:
        old = len(held)
        size = group.size_at(step, self.dice)
        for member in range(group.count):
            if old and group.order == "free first":
                self.give_back(held, 1)
            held.append(self.alloc(size * group.spread ** (member / group.count)))
            if old and group.order == "copy":
                self.give_back(held, 1)
        if group.leftover_bytes:
            self.alloc(group.leftover_bytes)
        self.give_back(held, {"all at once": old, "scratch": len(held)}.get(group.order, 0))

    def write(self, recipe: Recipe) -> str:
        weights, groups = recipe
        for _ in range(weights):
            self.alloc(MB)
        held: list[list[int]] = [[] for _ in groups]
        for step in range(STEPS):
            self.lines.append('{"op":"mark","name":"step"}')
            for group, own in zip(groups, held):
                if step % group.period == 0:
                    self.replace(group, step, own)
        return "\n".join(self.lines)


def overheads(program: str, policy: str, recipes: list[Recipe]) -> Iterator[float]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [pathlib.Path(folder, f"{number}.jsonl") for number in range(len(recipes))]
        for path, recipe in zip(paths, recipes):
            path.write_text(Writer().write(recipe))
        report = subprocess.run([program, "replay", *paths, "-d", "sim", "-p", policy, "--format",
                                 "json"], check=True, stdout=subprocess.PIPE).stdout
    for result in json.loads(report)["results"]:
        yield result["overhead"] if result["peak_live_bytes"] >= LEAST_LIVE_BYTES else 0


def search(program: str, policy: str, family: str, seed: int,
           rounds: int) -> tuple[list[float], dict[Recipe, float]]:
    """Returns the overheads of the random recipes, and of every recipe that was tried."""
    dice = random.Random(seed)
    recipes = [random_recipe(dice, family) for _ in range(8 * CHILDREN)]
    tried = dict(zip(recipes, overheads(program, policy, recipes)))
    at_random = sorted(each for each in tried.values() if each > 0)
    for _ in range(rounds):
        parents = sorted(tried, key=tried.__getitem__)[-PARENTS:]
        recipes = [mutated(dice.choice(parents), dice, family) for _ in range(CHILDREN)]
        tried.update(zip(recipes, overheads(program, policy, recipes)))
    return at_random, tried


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("policy")
    parser.add_argument("--family", choices=FAMILIES, action="append")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--keep", type=pathlib.Path, help="a folder for the worst traces")
    options = parser.parse_args()
    for family in options.family or FAMILIES:
        at_random, tried = search(options.program, options.policy, family, options.seed,
                                  options.rounds)
        worst = max(tried, key=tried.__getitem__)
        print(f"{family}: median {at_random[len(at_random) // 2]:.3f}x at random, "
              f"worst {tried[worst]:.3f}x with {worst[0]} MB of weights and", *worst[1], sep="\n  ")
        if options.keep:
            options.keep.mkdir(parents=True, exist_ok=True)
            (options.keep / f"{family}-{options.seed}.jsonl").write_text(Writer().write(worst))


if __name__ == "__main__":
    main()
