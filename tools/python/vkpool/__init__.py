"""Runs the vkpool program, and returns its reports as objects.

A trace is a path, or the dictionary that `torch.cuda.memory._snapshot()` returns. Every option of
a command is a keyword: `max_footprint="512MB"` is `--max-footprint 512MB`, True gives a flag, and a
list repeats the option, as a dictionary does with `KEY=VALUE`. A broken limit is a report whose
`passed` is false. Bad input is an Error.
"""

from __future__ import annotations

import importlib
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._program import Command, Error, ProgramNotFound, Trace, find_program
from ._reports import (Caveat, Plan, Profile, Recommendation, Record, Report, Result, Suggestion,
                       WhatIf)

__version__ = "0.1.0"
__all__ = ["Caveat", "Error", "Plan", "Profile", "ProgramNotFound", "Recommendation", "Record",
           "Report", "Result", "Suggestion", "Trace", "WhatIf", "compare", "find_program", "gate",
           "plan", "profile", "replay", "what_if"]


def _command(name: str, traces: Sequence[Trace | Sequence[Trace]], **options: object) -> Command:
    each: list[Any] = []
    for trace in traces:
        each += trace if isinstance(trace, (list, tuple)) else [trace]
    return Command(name, each, options)


def replay(trace: Trace, *, policy: str | Sequence[str] | None = None, device: str | None = None,
           budget: int | str | None = None, **options: object) -> Report:
    """Runs policies on a trace. The device is the best real one unless you name one, as "sim"."""
    return Report(_command("replay", [trace], policy=policy, device=device, budget=budget,
                           **options))


def compare(*traces: Trace | Sequence[Trace], policy: str | Sequence[str] | None = None,
            budget: int | str | None = None, **options: object) -> Report:
    """Ranks policies over traces or folders of them, and recommends one."""
    return Report(_command("compare", traces, policy=policy, budget=budget, **options))


def profile(trace: Trace, *, policy: str | Sequence[str] | None = None,
            **options: object) -> Profile:
    """Says what holds a trace's memory, whether it leaks, and why it ran out."""
    return Profile(_command("profile", [trace], policy=policy, **options))


def what_if(trace: Trace, *, scale: str | Mapping[str, float | str] | None = None,
            delay: str | Mapping[str, int] | None = None,
            alias: str | Sequence[str] | Sequence[Sequence[str]] | None = None,
            policy: str | Sequence[str] | None = None, **options: object) -> WhatIf:
    """Replays a trace with and without changes, such as `scale={"kv": 0.5}` or `drop="shadows"`.

    `alias` is one list of the tags that share their memory, or several such lists.
    """
    groups: Any = [alias] if isinstance(alias, str) else alias or []
    if groups and all(isinstance(tag, str) and "," not in tag for tag in groups):
        groups = [groups]
    aliases = [group if isinstance(group, str) else ",".join(group) for group in groups]
    return WhatIf(_command("what-if", [trace], scale=scale, delay=delay, alias=aliases,
                           policy=policy, **options))


def gate(*traces: Trace | Sequence[Trace], baseline: str | os.PathLike[str], update: bool = False,
         **options: object) -> Report:
    """Holds traces to a baseline, or writes it with `update`. See the report's `passed`."""
    return Report(_command("gate", traces, baseline=baseline, update=update, **options))


def plan(trace: Trace, *, time_limit: float | None = None, capacity: int | str | None = None,
         **options: object) -> Plan:
    """Gives every request an offset in one arena."""
    return Plan(_command("plan", [trace], time_limit=time_limit, capacity=capacity, **options))


if TYPE_CHECKING:
    from . import torch as torch  # noqa: F401
else:
    def __getattr__(name):
        # Only those who use `vkpool.torch` need PyTorch, or wait for it to load.
        if name == "torch":
            return importlib.import_module(".torch", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
