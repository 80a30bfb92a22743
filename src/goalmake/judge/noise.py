"""Telling a real gain from noise. docs/measuring.md gives the error rates."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence

from goalmake.judge.target import Aim

TEST = "one-sided Wilcoxon rank-sum test at 3%"

_LEVEL = 0.03
_MOST_EXACT = 30  # With more samples than this in all, the normal approximation is close enough.
_STUDENT = (12.706, 4.303, 3.182, 2.776, 2.571)  # The one-sided 2.5% points of t, for 1 to 5 degrees of freedom.


def centre(samples: Sequence[float]) -> float:
    """The median, which one slow run does not move."""
    return float(statistics.median(samples))


def spread(samples: Sequence[float]) -> float:
    """The standard deviation; 0 for one sample."""
    return statistics.stdev(samples) if len(samples) > 1 else 0.0


def beats(candidate: Sequence[float], incumbent: Sequence[float], aim: Aim) -> bool:
    """Whether the candidate is better by more than noise explains."""
    new, old = ([aim.gain(value, 0) for value in samples] for samples in (candidate, incumbent))
    if aim.gain(centre(candidate), centre(incumbent)) < 0:
        return False
    if math.comb(len(new) + len(old), len(new)) * _LEVEL < 1:
        return _far_apart(new, old)
    return _chance(new, old) <= _LEVEL


def no_worse(candidate: Sequence[float], incumbent: Sequence[float], aim: Aim) -> bool:
    return not beats(incumbent, candidate, aim)


def _far_apart(new: list[float], old: list[float]) -> bool:
    """For so few samples that no order of ranks is rare enough: no overlap, and Student's t test."""
    if min(new) <= max(old):
        return False
    freedom = len(new) + len(old) - 2
    if freedom == 0:
        return True
    pooled = math.hypot(*(spread(side) * math.sqrt((len(side) - 1) / freedom) for side in (new, old)))
    error = pooled * math.sqrt(1 / len(new) + 1 / len(old))
    return statistics.mean(new) - statistics.mean(old) > _STUDENT[min(freedom, len(_STUDENT)) - 1] * error


def _chance(new: list[float], old: list[float]) -> float:
    """How often dealing the same samples out at random would rank `new` at least this high."""
    ordered = sorted(new + old)
    rank = {value: 2 * ordered.index(value) + count for value, count in Counter(ordered).items()}  # Doubled midranks.
    ranks, seen = [rank[value] for value in ordered], sum(rank[value] for value in new)
    if len(ranks) > _MOST_EXACT:
        deviation = math.sqrt(statistics.variance(ranks) * len(new) * len(old) / len(ranks))
        excess = seen - 1 - len(new) * statistics.fmean(ranks)
        return 1 - statistics.NormalDist().cdf(excess / deviation) if deviation else 1.0
    sums = [Counter({0: 1}), *(Counter[int]() for _ in new)]  # sums[k][s]: ways for k ranks to add up to s.
    for one in ranks:
        for size in range(len(new), 0, -1):
            for total, ways in sums[size - 1].items():
                sums[size][total + one] += ways
    return sum(ways for total, ways in sums[-1].items() if total >= seen) / sums[-1].total()
