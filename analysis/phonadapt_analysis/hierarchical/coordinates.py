"""Coordinates in which the posterior is nearly a standard normal, so that the sampler can take long steps.

When a centre or a spread moves, every listener moves with it as the normal approximation says they should.
So it does not matter whether listeners are measured well or poorly. A position is by chain: first the
population, then each listener's noise. The map is one to one, so a poor one costs time, never accuracy.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit

from phonadapt_analysis.hierarchical.gradient import Gradient
from phonadapt_analysis.hierarchical.laplace import Normal
from phonadapt_analysis.hierarchical.model import NAMES, Quadratic

# These terms' likelihoods flatten out to one side, so their posteriors are wider than the curvature says.
PLATEAUS, WIDER = ("kappa", "nu", "lapse"), 1.45
STIFFEST = 4.0  # SD of a slope, which is 1 in a standard normal


class Place(NamedTuple):
    centres: NDArray
    spreads: NDArray
    deviations: NDArray

    def typical(self) -> "Place":
        """Of a batch of places."""
        return Place(*(part.mean(axis=0) for part in self))


class Stretch(NamedTuple):
    """What spreads other than the typical ones do to the posterior of each listener's deviations."""

    scale: NDArray
    ratio: NDArray  # of the scale to the typical one
    width: NDArray  # as a multiple of the typical width
    mean: NDArray
    push: NDArray  # how far a coordinate's mean has moved, which those entangled with it make up for
    shear: NDArray  # the same for its noise; under 1, which keeps the map one to one


class Coordinates:
    """Fitted to some places where the posterior is high, and the likelihood's curvature there."""

    def __init__(self, gradient: Gradient, quadratic: Quadratic, visited: Place) -> None:
        self.gradient, self.model = gradient, gradient.model
        typical = visited.typical()
        # A spread is `knee * softplus(value)`: straight where it is well known, a log where it nears zero.
        self.knee = visited.spreads.std(axis=0)
        self.middle = np.r_[typical.centres, self._unbounded(typical.spreads)]
        self.reach = np.linalg.cholesky(_steadied(np.c_[visited.centres, self._unbounded(visited.spreads)]))

        normal = Normal(self.model, quadratic, typical.spreads)
        covariance = normal.root @ normal.root.mT
        variance = np.diagonal(covariance, axis1=1, axis2=2)
        self.deviations, self.scale = _single(typical.deviations), _single(self.model.scale(typical.spreads))
        flat = np.isin(self.model.varying, [NAMES.index(name) for name in PLATEAUS])
        along = np.linalg.qr(normal.root[:, flat].mT).Q
        self.root = _single(normal.root + (WIDER - 1) * normal.root @ along @ along.mT)
        self.factor = np.linalg.inv(self.root).mT
        self.reliability = _single(np.clip(1 - variance, 0, 1))
        self.entangled = _single(covariance - variance[..., None] * np.eye(len(self.scale)))
        self.tangle = (self.entangled**2).sum(axis=0)
        self.following = _single(-normal.root @ normal.pull).reshape(-1, len(typical.centres))

    def narrow(self, visited: Place) -> None:
        """Shorten the population's reach in directions where a wall or a bend would force short steps."""
        batches = zip(
            *(np.array_split(part, len(part) // self.gradient.batch) for part in visited), strict=True
        )
        slopes = [self.slope(self.position(Place(*batch)))[:, : len(self.middle)] for batch in batches]
        squares, directions = np.linalg.eigh(np.cov(np.concatenate(slopes).T))
        self.reach = self.reach @ directions * (STIFFEST / np.sqrt(squares.clip(STIFFEST**2)))

    def position(self, place: Place) -> NDArray:
        population = np.c_[place.centres, self._unbounded(place.spreads)] - self.middle
        stretch = self._stretch(place.spreads)
        own = (place.deviations - stretch.mean) / stretch.width - _each(stretch.push, self.entangled)
        own = np.linalg.solve(self._shearing(stretch), own[..., None])[..., 0] - self._followed(population)
        noise = _each(own, self.factor).reshape(len(own), -1)
        return np.c_[np.linalg.solve(self.reach, population.T).T, noise].astype(np.float32)

    def place_and_height(self, position: NDArray) -> tuple[Place, NDArray]:
        """The height is the log posterior density of the position, up to a constant."""
        model, (place, unbounded, stretch, _) = self.model, self._unfold(position)
        own = (np.log(stretch.width) - place.deviations**2 / 2).sum(axis=2, dtype=float)
        own += np.linalg.slogdet(self._shearing(stretch)).logabsdet + model.log_likelihood(
            model.points(*place)
        )
        return place, own.sum(axis=1) + model.log_prior(*place[:2]) + log_expit(unbounded).sum(axis=1)

    def slope(self, position: NDArray) -> NDArray:
        """Of the height, with the shearing's determinant taken to second order."""
        model, ((centres, spreads, deviations), unbounded, stretch, own) = self.model, self._unfold(position)
        scale, ratio, width, mean, _, shear = stretch
        by_point = self.gradient(model.points(centres, spreads, deviations))
        pull = by_point[..., model.varying] * scale
        by_deviation = pull - deviations
        by_sheared = by_deviation * width
        by_moved = _each(by_sheared, self.entangled)
        by_own = by_sheared + shear * by_moved

        grown = (ratio * width) ** 2
        known = self.reliability * grown
        by_log_scale = pull * deviations + by_deviation * (mean - known * (mean + deviations)) - known
        by_log_scale += by_moved * (2 * self.deviations * grown * width**2 + own * (1 - shear**2))
        by_log_scale = by_log_scale.sum(axis=1) - ((1 - shear**2) * (shear @ self.tangle))[:, 0]
        by_spread = spreads * (by_log_scale / scale[:, 0] ** 2 @ model.shares.T - model.spread_scale**-2)
        by_centre = by_point.sum(axis=1) @ model.design[0] - (centres - model.prior_mean) / model.prior_sd**2
        by_centre += by_own.reshape(len(own), -1) @ self.following
        population = np.concatenate([by_centre, 1 + expit(unbounded) * (by_spread * self.knee - 1)], axis=1)
        noise = _each(by_own, self.root).reshape(len(own), -1)
        return np.concatenate([population @ self.reach, noise], axis=1, dtype=np.float32)

    def _unfold(self, position: NDArray) -> tuple[Place, NDArray, Stretch, NDArray]:
        population, count = position[:, : len(self.middle)] @ self.reach.T, len(self.model.free)
        values = self.middle + population
        stretch = self._stretch(spreads := self.knee * np.logaddexp(0, values[:, count:]))
        noise = position[:, len(self.middle) :].reshape(stretch.mean.shape)
        own = _each(noise, self.root.mT) + self._followed(population)
        sheared = own + _each(stretch.shear * own + stretch.push, self.entangled)
        place = Place(values[:, :count], spreads, stretch.mean + stretch.width * sheared)
        return place, values[:, count:], stretch, own

    def _unbounded(self, spreads: NDArray) -> NDArray:
        return spreads / self.knee + np.log(-np.expm1(-spreads / self.knee))

    def _stretch(self, spreads: NDArray) -> Stretch:
        scale = self.model.scale(spreads)[:, None].astype(np.float32)
        ratio = scale / self.scale
        excess = ratio**2 - 1
        variance = 1 / (1 + self.reliability * excess)
        shrunk = self.deviations * variance
        return Stretch(
            scale, ratio, np.sqrt(variance), shrunk * ratio, shrunk * excess, excess / (excess + 2)
        )

    def _shearing(self, stretch: Stretch) -> NDArray:
        return self.entangled * stretch.shear[:, None] + np.eye(len(self.scale), dtype=np.float32)

    def _followed(self, population: NDArray) -> NDArray:
        shift = population[:, : len(self.model.free)].astype(np.float32)
        return (shift @ self.following.T).reshape(len(shift), *self.deviations.shape)


def _single(values: NDArray) -> NDArray:
    return np.ascontiguousarray(values, np.float32)


def _each(vectors: NDArray, matrices: NDArray) -> NDArray:
    """Row vectors by chain and listener, times each listener's matrix."""
    return (vectors.swapaxes(0, 1) @ matrices).swapaxes(0, 1)


def _steadied(draws: NDArray) -> NDArray:
    """Their covariance, with the correlations shrunk as far as the draws are few."""
    covariance = np.cov(draws.T)
    trust = len(draws) / (len(draws) + 4 * len(covariance))
    return trust * covariance + (1 - trust) * np.diag(np.diag(covariance))
