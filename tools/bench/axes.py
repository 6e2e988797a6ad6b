"""Traces that grow along one axis. Usage: axes.py AXIS N FILE"""

import json
import pathlib
import random
import sys
from typing import Callable, Iterator

Event = dict[str, object]
Axis = Callable[[int], Iterator[Event]]

SIZES = [256 * size for size in random.Random(1).choices(range(1, 4097), k=64)]
MEMORY_FLAGS = ["device_local", "host_visible", "host_coherent", "host_cached"]


def alloc(request: int, size: int) -> Event:
    return {"op": "alloc", "id": request, "size": size}


def give_back(request: int) -> Event:
    return {"op": "return", "id": request}


def mark(number: int) -> Event:
    return {"op": "mark", "name": f"step {number}"}


def eight_tags(request: int) -> Event:
    return {"tag": f"t{request % 8}"}


def churn(requests: int, live: int, fields: Callable[[int], Event] = eight_tags,
          marks: int = 10) -> Iterator[Event]:
    """Once `live` requests are held, a random one is returned for each that is made."""
    chance = random.Random(1)
    held: list[int] = []
    per_mark = max(1, requests // marks)
    for request in range(requests):
        if request % per_mark == 0:
            yield mark(request // per_mark)
        yield alloc(request, chance.choice(SIZES)) | fields(request)
        held.append(request)
        if len(held) > live:
            place = chance.randrange(len(held))
            held[place], held[-1] = held[-1], held[place]
            yield give_back(held.pop())


def holes(count: int) -> Iterator[Event]:
    """Small live requests have holes between them, and no later request fits one."""
    yield mark(0)
    yield from (alloc(request, 1024) for request in range(2 * count))
    yield mark(1)
    yield from (give_back(request) for request in range(0, 2 * count, 2))
    yield mark(2)
    yield from (alloc(2 * count + request, 2048) for request in range(count))


def close_sizes(count: int) -> Iterator[Event]:
    """The sizes differ by little, and are returned from the largest down."""
    for first in 0, count:
        yield from (alloc(first + request, 2**29 + 64 * request) for request in range(count))
        yield from (give_back(first + request) for request in reversed(range(count)))


def clears(count: int) -> Iterator[Event]:
    chance = random.Random(1)
    yield from (alloc(request, chance.choice(SIZES)) for request in range(count))
    for request in range(count, 2 * count):
        yield alloc(request, chance.choice(SIZES))
        yield give_back(request)
        yield {"op": "clear"}


def uses(count: int) -> Iterator[Event]:
    """Each operation makes a request, and reads the one before and a random live one."""
    chance = random.Random(3)
    made: list[object] = []
    returned = set()
    for event in churn(2 * count, count):
        yield event
        if event["op"] == "return":
            returned.add(event["id"])
        if event["op"] == "alloc":
            made.append(event["id"])
            used = {*made[-2:], chance.choice(made)} - returned
            for place, request in enumerate(used):
                yield {"op": "use", "id": request, "together": place > 0}


def sizes(count: int) -> Iterator[Event]:
    chance = random.Random(2)
    return churn(count, 100, lambda i: eight_tags(i) | {"size": 64 * chance.randint(1, 2**20)})


def memory_types(count: int) -> Iterator[Event]:
    def memory(request: int) -> Event:
        bits = request % count + 1
        return {"memory": [flag for bit, flag in enumerate(MEMORY_FLAGS) if bits >> bit & 1]}
    return churn(40_000, 100, memory)


# Each axis has the smaller of the two sizes at which it is measured.
AXES: dict[str, tuple[int, Axis]] = {
    "events": (5000, lambda n: churn(4 * n, 100)),
    "live": (5000, lambda n: churn(2 * n, n)),
    "holes": (5000, holes),
    "sizes": (10_000, sizes),
    "rising": (5000, lambda n: churn(n, 4, lambda i: eight_tags(i) | {"size": 4096 + 256 * i})),
    "close": (2000, close_sizes),
    "tags": (10_000, lambda n: churn(n, 100, lambda i: {"tag": f"tag{i}"})),
    "tagsleak": (10_000, lambda n: churn(n, n // 2, lambda i: {"tag": f"tag{i}"}, n // 10)),
    "stacks": (10_000, lambda n: churn(
        n, n // 2, lambda i: {"stack": [f"f{i} (a.py:1)", f"g{i % 100}", "main"]})),
    "phases": (10_000, lambda n: churn(n, 100, marks=n)),
    "streams": (10_000, lambda n: churn(n, 100, lambda i: {"stream": i // 2})),
    "clears": (3000, clears),
    "uses": (5000, uses),
    "types": (1, memory_types),
    "folder": (50, lambda n: churn(100, 10)),
}


def write(axis: str, size: int, path: pathlib.Path) -> None:
    """For the axis "folder", the path is a folder and the size counts its traces."""
    text = "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in AXES[axis][1](size))
    if axis != "folder":
        path.write_text(text)
        return
    path.mkdir(exist_ok=True)
    for number in range(size):
        (path / f"t{number:05}.jsonl").write_text(text)


if __name__ == "__main__":
    write(sys.argv[1], int(sys.argv[2]), pathlib.Path(sys.argv[3]))
