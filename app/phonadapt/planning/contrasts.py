"""What a planned study is meant to detect, and the test over listeners that would detect it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from phonadapt.planning.cohort import Columns
from phonadapt.study.design import Design
from phonadapt_analysis.errors import InputError


@dataclass(frozen=True)
class Contrast:
    """The aftereffect of one condition differs from that of another or, with only one, from zero."""

    name: str
    conditions: tuple[int, ...]
    paired: bool

    def test(self, aftereffects: NDArray) -> tuple[float, float]:
        """The difference and its two-sided p value, by the paired or Welch's t test.

        `aftereffects` are by listener and condition, NaN where the listener did not have it.
        """
        columns = list(aftereffects[:, self.conditions].T)
        samples = [columns[0] - columns[1]] if self.paired else [each[~np.isnan(each)] for each in columns]
        difference = samples[0].mean() - sum(each.mean() for each in samples[1:])
        variances, sizes = np.array([(each.var(ddof=1) / len(each), len(each)) for each in samples]).T
        if not variances.sum():
            return difference, 1.0
        freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
        return difference, 2 * stdtr(freedom, -abs(difference) / np.sqrt(variances.sum()))


def contrasts_of(design: Design, asked: Sequence[str] = ()) -> list[Contrast]:
    """Each of `asked` is "A,B" or "A". By default, each condition against the next in the study file."""
    names = [condition.name for condition in design.conditions]
    known = {name.casefold(): index for index, name in enumerate(names)}
    chosen: list[tuple[int, ...]] = []
    for text in asked:
        parts = [part.strip().casefold() for part in text.split(",")]
        if len(parts) > 2 or len(set(parts)) < len(parts) or set(parts) - set(known):
            raise InputError(
                f"A contrast is one condition, or two with a comma, from {', '.join(names)}; not {text!r}."
            )
        chosen.append(tuple(known[part] for part in parts))
    within = design.blocks.assignment == "within"
    return [
        Contrast(
            " vs ".join([*(names[index] for index in each), "zero"][:2]), each, within and len(each) == 2
        )
        for each in dict.fromkeys(chosen or list(pairwise(range(len(names)))) or [(0,)])
    ]


def aftereffects_of(tests: Columns, answers: NDArray, conditions: int, exposures: Sequence[int]) -> NDArray:
    """By listener and condition, averaged over the tests after those numbers of exposures."""
    used = np.isin(tests["exposures"], exposures)
    shape = (tests["listener"].max() + 1, conditions)
    cell = np.ravel_multi_index((tests["listener"][used], tests["condition"][used]), shape)
    sums, counts = (
        np.bincount(cell, each, np.prod(shape)) for each in ((tests["seen"] * answers)[used], None)
    )
    return (2 * sums / np.where(counts, counts, np.nan)).reshape(
        shape
    )  # half of the tests follow each category
