"""Belief updating (Kleinschmidt & Jaeger 2011, 2012), in closed form.

Every argument broadcasts, so one call serves a trial, a table, a batch of draws, or listeners who each
have parameters of their own.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit, poch

Values = float | NDArray


class Parameters(NamedTuple):
    """The defaults are near the fit to the first blocks of Vroomen et al. (2007)."""

    kappa: Values = 2.0  # confidence in the category means, in observations
    nu: Values = 400.0  # confidence in the category variances
    visual_weight: Values = 0.55  # how far the face pulls the percept from the sound
    base_rate: Values = 0.5  # prior probability of the first category at test


class Belief(NamedTuple):
    """A Normal-Gamma belief about one category's mean and variance, in steps."""

    mean: Values
    variance: Values
    kappa: Values
    nu: Values

    def updated(self, percept: Values, exposures: Values) -> "Belief":
        """The belief after the same percept, `exposures` times."""
        kappa, nu = self.kappa + exposures, self.nu + exposures
        share, surprise = exposures / kappa, percept - self.mean
        variance = (self.nu * self.variance + self.kappa * share * surprise**2) / nu
        return Belief(self.mean + share * surprise, variance, kappa, nu)

    def log_density(self, step: Values) -> NDArray:
        """How well the category predicts a step: Student's t."""
        spread = self.variance * (self.nu * (1 + 1 / self.kappa))
        # poch is the ratio of gamma functions, which stays exact where a difference of their logs does not.
        height = np.log(poch(self.nu / 2, 0.5) / np.sqrt(np.pi * spread))
        return height - (self.nu + 1) / 2 * np.log1p((step - self.mean) ** 2 / spread)


def beliefs(
    parameters: Parameters,
    *,
    boundary: Values,
    slope: Values,
    seen_first: bool | NDArray,
    adaptor: Values,
    exposures: Values,
    steps: int,
) -> tuple[Belief, Belief]:
    """Beliefs about the category that was seen and about the other, after a block's exposures so far."""
    kappa, nu, weight, _ = parameters
    toward_seen = np.where(seen_first, -0.5, 0.5) * (steps - 1)
    variance = (steps - 1) / slope
    percept = weight * np.where(seen_first, 1, steps) + (1 - weight) * adaptor
    seen = Belief(boundary + toward_seen, variance, kappa, nu).updated(percept, exposures)
    return seen, Belief(boundary - toward_seen, variance, kappa, nu)


def log_odds(
    parameters: Parameters,
    *,
    boundary: Values,
    slope: Values,
    seen_first: bool | NDArray,
    adaptor: Values,
    exposures: Values,
    stimulus: Values,
    steps: int,
) -> NDArray:
    """Log odds that a test step is heard as the first category."""
    seen, other = beliefs(
        parameters,
        boundary=boundary,
        slope=slope,
        seen_first=seen_first,
        adaptor=adaptor,
        exposures=exposures,
        steps=steps,
    )
    sign = np.where(seen_first, 1.0, -1.0)
    return sign * (
        seen.log_density(stimulus) - (other.log_density(stimulus) - sign * logit(parameters.base_rate))
    )
