"""The hierarchical model's parameters, their priors, and the answers that they predict.

A value is natural (kappa) or unbounded (log kappa). Listeners are normal on the unbounded scale.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from phonadapt_analysis.beliefs import Parameters, Values, log_odds
from phonadapt_analysis.errors import InputError

LIMIT = 30.0  # an unbounded value beyond this changes no prediction


@dataclass(frozen=True)
class Term:
    """The population's centre is Normal(mean, sd), and its spread half-normal with scale `spread`.

    A term with no spread is the same for every listener.
    """

    scale: Literal["log", "logit", "plain"]
    mean: float
    sd: float
    spread: float = 0.0

    def natural(self, value: Values) -> NDArray:
        if self.scale == "plain":
            return np.asarray(value)
        return (np.exp if self.scale == "log" else expit)(np.clip(value, -LIMIT, LIMIT))

    def unbounded(self, value: float) -> float:
        if self.scale == "plain":
            return value
        return float(np.clip((np.log if self.scale == "log" else logit)(value), -LIMIT, LIMIT))


TERMS = {
    "kappa": Term("log", 2.0, 3.0, 1.0),
    "nu": Term("log", 5.0, 3.0, 1.0),
    "visual_weight": Term("logit", 0.0, 1.6, 0.5),
    "base_rate": Term("logit", 0.0, 1.6, 1.0),
    "boundary": Term("plain", 5.0, 2.0, 1.0),
    "slope": Term("log", 0.6, 1.0, 0.5),
    "visual_bias": Term("plain", 0.0, 0.5, 0.5),
    "face_asymmetry": Term("plain", 0.0, 0.1),
    "lapse": Term("logit", -4.0, 1.2, 1.0),
    "carry_over": Term("plain", 0.0, 1.0),
    "carry_over_span": Term("log", 3.5, 1.0),
}
FROM_PRETEST = ("boundary", "slope")
# Half-normal scales of the two ways in which a listener's bias differs from block to block.
BLOCK_SPREADS = {"block_noise": 1.0, "drift": 0.5}
SCALE_RANGES = {"log": (1e-40, 1e40), "logit": (0.0, 1.0), "plain": (-50.0, 50.0)}
RANGES = {"base_rate": (1e-6, 1 - 1e-6), "face_asymmetry": (-1.0, 1.0), "slope": (0.01, 100.0)}
RANGES |= dict.fromkeys(BLOCK_SPREADS, (0.0, 10.0))


def terms_for(steps: int) -> dict[str, Term]:
    """The priors above are for nine steps."""
    stretch, boundary, slope = (steps - 1) / 8, TERMS["boundary"], TERMS["slope"]
    return TERMS | {
        "boundary": Term("plain", (steps + 1) / 2, boundary.sd * stretch, boundary.spread * stretch),
        "slope": replace(slope, mean=slope.mean - float(np.log(stretch))),
    }


def pretest_probability(own: Mapping[str, NDArray], stimulus: NDArray) -> NDArray:
    """P(first category) before any exposure, from natural values."""
    return _with_lapses(own["slope"] * (own["boundary"] - stimulus), own["lapse"])


def block_probability(
    own: Mapping[str, NDArray],
    block_bias: Values,
    trials: Mapping[str, NDArray],
    steps: int,
    precision: type = float,
) -> NDArray:
    """P(first category) at test. Everything broadcasts.

    In `trials`, `seen` is +1 for the first category and -1 for the second, and `previous` is the same for
    the block before, or 0.
    """
    seen, exposures = trials["seen"], trials["exposures"]
    weight = own["visual_weight"] + seen * own["face_asymmetry"]
    believed = log_odds(
        Parameters(own["kappa"], own["nu"], weight, own["base_rate"]),
        boundary=own["boundary"],
        slope=own["slope"],
        seen_first=seen > 0,
        adaptor=trials["adaptor"],
        exposures=exposures,
        stimulus=trials["stimulus"],
        steps=steps,
    )
    carried = trials["previous"] * own["carry_over"] / (1 + exposures / own["carry_over_span"])
    odds = believed + (block_bias + seen * own["visual_bias"] - carried)
    return _with_lapses(odds.astype(precision, copy=False), own["lapse"].astype(precision, copy=False))


def _with_lapses(odds: NDArray, lapse: NDArray) -> NDArray:
    """A lapse is a guess. The least rate keeps every answer possible in floating point."""
    return 0.5 + (1 - np.maximum(lapse, 1e-6)) / 2 * np.tanh(odds / 2)


def checked(name: str, value: float) -> float:
    """A natural value, if the parameter can take it."""
    if name not in TERMS and name not in BLOCK_SPREADS:
        raise InputError(
            f"There is no parameter {name!r}; choose from {', '.join([*TERMS, *BLOCK_SPREADS])}."
        )
    low, high = RANGES.get(name) or SCALE_RANGES[TERMS[name].scale]
    if not low <= value <= high:
        raise InputError(f"{name} must be from {low:g} to {high:g}, not {value:g}.")
    return float(value)
