"""Prints how many times the time and the memory each command takes for ten times the size.

Usage: growth.py VKPOOL [AXIS,... [COMMAND-PART [SCALE]]]
"""

import json
import pathlib
import shlex
import subprocess
import sys
import tempfile

import axes
from usage import Refused, Usage, least, run_once

MOST_TIME = 15
MOST_MEMORY = 12
MOST_RUNS = 5
# It is the real library, so its growth is not ours to mend.
EXCUSED = "replay -d sim -p vma"


def commands(vkpool: str) -> list[str]:
    listed = json.loads(subprocess.check_output([vkpool, "policies", "--format", "json"]))
    names = [policy["name"] for policy in listed["policies"]
             if policy["name"] not in ("recorded", "planned", "plugin")]
    ours = " ".join(f"-p {name}" for name in names if name != "vma")
    names += ["torch-caching:expandable_segments=true", "planned:steps=1000"]
    return [*(f"replay -d sim -p {name}" for name in names),
            f"compare {ours}", "compare -p tlsf -p shape-pool --format html",
            "profile", "profile -p shape-pool -p tlsf --format json",
            "profile -p adaptive -p torch-caching -d sim:adreno-730 --timeline OUT",
            "profile -p shape-pool -p tlsf --format html",
            "what-if --scale *=0.5", "what-if --delay *=1", "what-if --drop *",
            "what-if --free-at-last-use * --make-at-first-use *", "what-if --offload *",
            "what-if --in-place *", "what-if --preallocate *", "what-if --alias t1,t2",
            "what-if --repack 'step 0'",
            "gate --baseline OUT --update", "diff -p tlsf -p bump", "plan --steps 1000",
            "tune -p bump --trials 8", "convert -o OUT"]


def ratios(vkpool: str, command: str, traces: list[pathlib.Path]) -> tuple[float, float]:
    """Other load only ever adds time, so a ratio above its limit is measured again."""
    output = traces[0].with_name("out.json")
    name, *words = [output if word == "OUT" else word for word in shlex.split(command)]
    runs: list[list[Usage]] = [[], []]
    while True:
        for trace, own in zip(traces, runs):
            output.unlink(missing_ok=True)
            own.append(run_once(vkpool, name, trace, *words))
        small, large = map(least, runs)
        time, memory = large.cpu / small.cpu, large.peak_bytes / small.peak_bytes
        if time <= MOST_TIME or time > 2 * MOST_TIME or len(runs[0]) == MOST_RUNS:
            return time, memory


def main(vkpool: str, chosen: str = ",".join(axes.AXES), part: str = "", scale: str = "1") -> int:
    names = chosen.split(",")
    over = []
    print("Each cell is time / memory, or is empty if the command does not take such a trace.\n")
    print("| command | " + " | ".join(names) + " |\n| --- |" + " --: |" * len(names))
    with tempfile.TemporaryDirectory() as folder:
        traces = {axis: [pathlib.Path(folder) / f"{axis}-{times}" for times in (1, 10)]
                  for axis in names}
        for axis, (small, large) in traces.items():
            size = axes.AXES[axis][0] * int(scale)
            axes.write(axis, size, small)
            axes.write(axis, size * 10, large)
        for command in filter(lambda command: part in command, commands(vkpool)):
            title = "compare, all but vma" if command.count(" -p ") > 2 else command
            cells = []
            for axis in names:
                try:
                    time, memory = ratios(vkpool, command, traces[axis])
                except Refused:
                    cells.append("")
                    continue
                cells.append(f"{time:.1f} / {memory:.1f}")
                if command != EXCUSED and (time > MOST_TIME or memory > MOST_MEMORY):
                    over.append(f"{title} on {axis}: {cells[-1]}")
            print(f"| `{title}` | " + " | ".join(cells) + " |", flush=True)
    print(f"\nAbove {MOST_TIME} times the time or {MOST_MEMORY} times the memory:",
          "\n- ".join(["", *over]) if over else "none")
    return 1 if over else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
