"""Records PyTorch runs, and says what fits on a GPU without needing one."""

from __future__ import annotations

import math
import os
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass

from vkpool_torch import Recorder

from . import Error, Report, replay
from ._fake import Originals, record
from ._search import greatest_fitting

__all__ = ["Fit", "Recorder", "Try", "fit"]

_LEFT_OUT = (
    "The CUDA context and the memory of other processes are left out, so take them off the budget.",
    "The workspaces of cuBLAS, cuDNN and NCCL are left out.",
    "Tensors on the CPU get the CPU's kernels and defaults. On a GPU, attention may save other "
    "tensors, and an optimizer takes more temporary memory unless it has foreach=False or "
    "fused=True.",
)


@dataclass(frozen=True)
class Try:
    """One value of n. Unless it fits, the reserved bytes are those before the refusal."""

    n: int
    fits: bool
    peak_live_bytes: int
    peak_reserved_bytes: int
    message: str | None


@dataclass(frozen=True)
class Fit:
    """The answer of `fit`, with its tries in the order of n.

    `warnings` are those of `left_out` that may put the answer far from a GPU's.
    """

    largest: int | None
    budget_bytes: int
    policy: str
    tries: tuple[Try, ...]
    left_out: tuple[str, ...]
    warnings: tuple[str, ...] = ()

    def __str__(self) -> str:
        answer = "No n fits" if self.largest is None else f"At most n = {self.largest} fits"
        rows = [f"{each.n:>8}  {each.peak_live_bytes / 2**20:>12,.1f}  "
                + (f"{each.peak_reserved_bytes / 2**20:>12,.1f}" if each.fits else "does not fit")
                for each in self.tries]
        return "\n".join([f"{answer} in {self.budget_bytes / 2**20:,.1f} MB with {self.policy}.",
                          *(f"Warning: {each}" for each in self.warnings),
                          "", f"{'n':>8}  {'live MB':>12}  {'reserved MB':>12}", *rows, "",
                          *(f"- {each}" for each in self.left_out if each not in self.warnings)])


def fit(run: Callable[[int], object], budget: float | str, low: int, high: int, *,
        policy: str = "torch-caching", step: int = 1, device: str | None = None,
        exhaustive: bool = False) -> Fit:
    """Finds the greatest n in `range(low, high + 1, step)` for which `run(n)` fits in `budget`.

    `run` is called under fake tensors, which have sizes but no memory or values. It should build
    its model, optimizer and inputs itself. `device` counts only the tensors of one, as in "cuda".

    The answer is that of trying every n, provided that the live peak never falls as n grows.
    If the tries show it falling, or with `exhaustive`, every n is tried from the top down.
    """
    candidates = range(low, high + 1, max(step, 1))
    if step < 1 or not candidates:
        raise ValueError(f"there is no n from {low} to {high} in steps of {step}")
    if isinstance(budget, float) and not math.isfinite(budget):
        raise ValueError(f"the budget must be finite, not {budget}")
    limit: int | str = math.floor(budget) if isinstance(budget, float) else budget
    tries: list[Try] = []
    doubts: dict[str, None] = {}
    originals = Originals()
    left_out = dict.fromkeys(_LEFT_OUT)

    with tempfile.TemporaryDirectory(prefix="vkpool-") as folder:
        path = os.path.join(folder, "try.json")

        def judge() -> Report:
            return replay(path, policy=policy, device="sim", budget=limit)

        def attempt(index: int) -> tuple[int, bool]:
            live, new_doubts = record(run, candidates[index], path, device, originals)
            doubts.update(dict.fromkeys(new_doubts))
            report = judge()
            result = report.results[0]
            if result.cut_short or result.status not in ("ok", "out_of_memory"):
                raise Error(f"Cannot judge n = {candidates[index]}: "
                            f"{result.message or 'its trace could not be written'}")
            if live == 0:
                left_out[f"A try made no tensor on {device or 'any device'}."] = None
            left_out.update(dict.fromkeys(caveat.text for caveat in report.caveats))
            tries.append(Try(candidates[index], result.status == "ok", live,
                             result.peak_reserved_bytes, result.message))
            return live, tries[-1].fits

        # The program reads the budget and checks the policy before the first, slow try.
        with open(path, "w", encoding="ascii") as file:
            file.write('[{"op":"alloc","id":1,"size":1}]')
        budget_bytes = judge().results[0].budget_bytes
        if budget_bytes is None:
            raise ValueError(f'the budget must be bytes or a size such as "24GB", not {budget!r}')
        found = greatest_fitting(len(candidates), budget_bytes, attempt, exhaustive)

    if not any(each.peak_live_bytes for each in tries):
        cure = "Leave out `device` to count them all." if device else "Build them inside `run`."
        raise Error(f"No try made a tensor on {device or 'any device'}. {cure}")
    # Those who read only `largest` must hear of these too.
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    return Fit(None if found is None else candidates[found], budget_bytes, policy,
               tuple(sorted(tries, key=lambda each: each.n)), (*doubts, *left_out), tuple(doubts))
