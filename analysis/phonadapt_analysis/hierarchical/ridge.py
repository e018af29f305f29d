"""Jumps between the stories that one listener's answers can tell.

The same answers may come from means that shift (a small kappa) or from variances that widen (a large one).
A smooth path seldom crosses between the two, so kappa is also drawn afresh, and the listener's other values
move with it along the ridge of their posterior.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from phonadapt_analysis.hierarchical.coordinates import Place
from phonadapt_analysis.hierarchical.laplace import LENGTHS, times
from phonadapt_analysis.hierarchical.model import Model

KAPPA = 0  # the first centre, spread and coordinate
KNOTS = np.array([-8, -6, -4.5, -3, -1.5, 0, 1.5, 3, 4.5, 6, 8, 12])  # of log kappa
WIDTH = 0.25
BINS = np.arange(KNOTS[0], KNOTS[-1], WIDTH) + WIDTH / 2
STEPS = 2  # of Newton's method at each knot
FLOOR = 1e-9  # no bin's chance is zero


class Ridge:
    """By listener and bin of log kappa: the best offsets from the centres, and how high they stand."""

    def __init__(self, model: Model, visited: Place) -> None:
        self.model, typical = model, visited.typical()
        self.stride = visited.spreads[:, KAPPA].std()
        first = int(np.abs(KNOTS - typical.centres[KAPPA]).argmin())
        found: dict[int, tuple[NDArray, NDArray]] = {}
        for knot in [*range(first, len(KNOTS)), *range(first - 1, -1, -1)]:
            start = typical.deviations if knot == first else found[knot + np.sign(first - knot)][0]
            found[knot] = _crest(model, typical._replace(deviations=start), KNOTS[knot])
        deviations, heights = (
            np.stack(part, axis=1) for part in zip(*(found[knot] for knot in sorted(found)), strict=True)
        )
        between = np.array([np.interp(BINS, KNOTS, unit) for unit in np.eye(len(KNOTS))]).T
        self.offsets = between @ deviations * model.scale(typical.spreads)
        self.heights = softmax(heights @ between.T, axis=1) + FLOOR

    def wander(self, place: Place, rounds: int, rng: np.random.Generator) -> Place:
        """In turn, each listener takes a new rank; and the spread moves, while all keep their ranks."""
        model, place = self.model, Place(*(part.copy() for part in place))
        likelihood = model.log_likelihood(model.points(*place))
        for _ in range(rounds):
            tried, there, gain = self._moved(place, likelihood, place.spreads, rng.random(likelihood.shape))
            taken = np.log(rng.random(gain.shape)) < gain
            place.deviations[taken], likelihood[taken] = tried[taken], there[taken]

            spreads = place.spreads.copy()
            spreads[:, KAPPA] = np.abs(rng.normal(spreads[:, KAPPA], self.stride))
            tried, there, gain = self._moved(place, likelihood, spreads, None)
            gain = gain.sum(axis=1) + model.log_prior(place.centres, spreads) - model.log_prior(*place[:2])
            taken = np.log(rng.random(gain.shape)) < gain
            place.spreads[taken], place.deviations[taken] = spreads[taken], tried[taken]
            likelihood[taken] = there[taken]
        return place

    def _moved(
        self, place: Place, likelihood: NDArray, spreads: NDArray, ranks: NDArray | None
    ) -> tuple[NDArray, NDArray, NDArray]:
        """Deviations at those ranks of kappa, their likelihood, and each listener's log Hastings ratio."""
        model, (chain, listener) = self.model, np.indices(likelihood.shape)
        centre, before, after = (part[:, KAPPA, None] for part in (place.centres, place.spreads, spreads))
        exact = (centre + before * place.deviations[..., KAPPA] - KNOTS[0]) / WIDTH
        old = exact.clip(0, len(BINS) - 1).astype(int)
        chances, upto = self._chances(centre, before)
        was = chances[chain, listener, old]
        if ranks is None:
            ranks = upto[chain, listener, old] - was * (old + 1 - exact)
            chances, upto = self._chances(centre, after)
        new = (upto[..., :-1] < ranks[..., None]).sum(axis=2)
        now = chances[chain, listener, new]
        log_kappa = KNOTS[0] + WIDTH * (new + 1 - (upto[chain, listener, new] - ranks) / now)

        shift = self.offsets[listener, new] - self.offsets[listener, old]
        tried = place.deviations + shift / model.scale(spreads)[:, None]
        tried[..., KAPPA] = (log_kappa - centre) / after
        there = model.log_likelihood(model.points(place.centres, spreads, tried))
        gain = there - likelihood + (place.deviations**2 - tried**2).sum(axis=2) / 2
        gain += np.log(was * before / (now * after))
        return tried, there, np.where((exact >= 0) & (exact < len(BINS)), gain, -np.inf)

    def _chances(self, centre: NDArray, spread: NDArray) -> tuple[NDArray, NDArray]:
        """Of each bin, by chain and listener, were the ridge the whole posterior; and their running sum."""
        chances = self.heights * (np.exp(-(((BINS - centre) / spread) ** 2) / 2) + FLOOR)[:, None]
        chances /= chances.sum(axis=2, keepdims=True)
        return chances, chances.cumsum(axis=2)


def _crest(model: Model, start: Place, log_kappa: float) -> tuple[NDArray, NDArray]:
    """Each listener's best other deviations at one kappa, and the log of the posterior mass there."""
    centres, spreads, deviations = start.centres.copy(), start.spreads, start.deviations.copy()
    centres[KAPPA], deviations[:, KAPPA] = log_kappa, 0
    scale, varying = model.scale(spreads), model.varying
    scale[KAPPA] = 0
    for _ in range(STEPS):
        points = model.points(centres, spreads, deviations)
        linear, information = model.quadratic(points)
        slope = scale * (linear - times(information, points))[:, varying] - deviations
        curvature = information[:, varying][:, :, varying] * np.outer(scale, scale) + np.eye(len(scale))
        tried = deviations + LENGTHS[:, None, None] * np.linalg.solve(curvature, slope[..., None])[..., 0]
        heights = model.log_likelihood(model.points(centres, spreads, tried)) - (tried**2).sum(axis=2) / 2
        deviations = tried[heights.argmax(axis=0), np.arange(model.listeners)]
    return deviations, heights.max(axis=0) - np.linalg.slogdet(curvature).logabsdet / 2
