"""Finds the greatest candidate that fits, with few tries."""

from __future__ import annotations

from collections.abc import Callable


def greatest_fitting(count: int, budget: int, attempt: Callable[[int], tuple[int, bool]],
                     exhaustive: bool = False) -> int | None:
    """Searches 0 to `count - 1`. `attempt` gives a candidate's live peak and whether it fits.

    Fitting is not monotonic, because an allocator wastes more at some sizes than at others. The
    live peak is, in most programs, and nothing fits whose live peak is over the budget. So this
    finds the last candidate within the budget, and goes down from there one at a time.
    """
    tries: dict[int, tuple[int, bool]] = {}

    def tried(index: int) -> tuple[int, bool]:
        if index not in tries:
            tries[index] = attempt(index)
        return tries[index]

    def first_fitting(top: int) -> int | None:
        return next((index for index in range(top, -1, -1) if tried(index)[1]), None)

    if not exhaustive:
        found = first_fitting(_last_within(count, budget, lambda index: tried(index)[0]))
        peaks = [tries[index][0] for index in sorted(tries)]
        if peaks == sorted(peaks):
            return found
    return first_fitting(count - 1)


def _last_within(count: int, budget: int, peak: Callable[[int], int]) -> int:
    """The last candidate whose peak is within the budget, or -1."""
    if peak(count - 1) <= budget:
        return count - 1
    within, over = -1, count - 1
    older = newer = over
    guesses = 5
    while over - within > 1:
        index = (within + over) // 2
        # Large peaks are mostly linear, so a line through the last two tries nearly hits.
        rise = peak(newer) - peak(older)
        if guesses > 0 and rise != 0:
            guess = newer + (budget - peak(newer)) * (newer - older) // rise
            index = min(max(guess, within + 1), over - 1)
        guesses -= 1
        if peak(index) <= budget:
            within = index
        else:
            over = index
        older, newer = newer, index
    return within
