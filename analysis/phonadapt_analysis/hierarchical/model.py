"""The hierarchical model of one data set: its priors, and each listener's likelihood.

A listener's `point` holds the unbounded terms, then the biases of the blocks. Those are kept in the
eigenbasis of a random walk, where noise and drift together have a diagonal covariance. So every point is
`centre + scale * deviation`, with standard normal deviations.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonadapt_analysis.hierarchical.cells import Cells
from phonadapt_analysis.hierarchical.terms import (
    BLOCK_SPREADS,
    FROM_PRETEST,
    TERMS,
    block_probability,
    pretest_probability,
    terms_for,
)

NAMES = list(TERMS)
COUNT = len(NAMES)
CURVED = ("lapse", "visual_weight", "nu", "kappa")  # the terms whose likelihood is furthest from normal
NUDGE = 1e-6


class Quadratic(NamedTuple):
    """Each listener's log likelihood as `linear @ point - point @ information @ point / 2`."""

    linear: NDArray
    information: NDArray


class Model:
    """`pretest` is answers and firsts by step and listener. `groups` gives each a centre of its own."""

    def __init__(
        self,
        cells: Cells,
        pretest: tuple[NDArray, NDArray],
        blocks: int,
        fixed: Mapping[str, float],
        groups: NDArray | None = None,
    ) -> None:
        self.cells, self.pretest, self.blocks, self.fixed = cells, pretest, blocks, dict(fixed)
        self.steps, self.listeners = pretest[0].shape
        self.terms = terms_for(self.steps)
        self.free = [name for name in NAMES if name not in fixed]
        self.pooled = [name for name in self.free if self.terms[name].spread]
        self.spreads = self.pooled + [name for name in BLOCK_SPREADS if name not in fixed]
        scales = {name: term.spread for name, term in self.terms.items()} | BLOCK_SPREADS
        self.spread_scale = np.array([scales[name] for name in self.spreads])
        self._lay_out_deviations()
        self._lay_out_centres(groups)

    def _lay_out_deviations(self) -> None:
        places = np.arange(self.blocks)
        walk, self.basis = np.linalg.eigh(np.minimum.outer(places, places))
        shares = {name: np.eye(COUNT + self.blocks)[NAMES.index(name)] for name in self.pooled}
        shares["block_noise"] = np.r_[np.zeros(COUNT), np.ones(self.blocks)]
        shares["drift"] = np.r_[np.zeros(COUNT), np.where(walk > 1e-9, walk, 0)]
        held = sum(shares[name] * self.fixed.get(name, 0) ** 2 for name in BLOCK_SPREADS)
        free = np.array([shares[name] for name in self.spreads])
        curved = [NAMES.index(name) for name in CURVED if name in self.pooled]
        others = [index for index in np.flatnonzero(held + free.sum(axis=0)) if index not in curved]
        self.varying, self.curved = np.array(others + curved), len(curved)
        self.varying_names = [NAMES[index] if index < COUNT else "block" for index in self.varying]
        self.shares, self._held_variance = free[:, self.varying], np.asarray(held)[self.varying]

    def _lay_out_centres(self, groups: NDArray | None) -> None:
        self._held = np.zeros(COUNT + self.blocks)
        for name in self.fixed.keys() & TERMS.keys():
            self._held[NAMES.index(name)] = self.terms[name].unbounded(self.fixed[name])
        unit = np.eye(COUNT + self.blocks)
        self.design = unit[None][..., [NAMES.index(name) for name in self.free]]
        self.prior_mean = np.array([self.terms[name].mean for name in self.free])
        self.prior_sd = np.array([self.terms[name].sd for name in self.free])
        if groups is not None:
            member = np.eye(groups.max() + 1)[groups]
            offsets = np.kron(member[:, None], unit[:, [NAMES.index(name) for name in self.pooled]])
            self.design = np.concatenate([self.design.repeat(self.listeners, axis=0), offsets], axis=2)
            offset_sd = np.tile(self.spread_scale[: len(self.pooled)], member.shape[1])
            self.prior_mean = np.r_[self.prior_mean, 0 * offset_sd]
            self.prior_sd = np.r_[self.prior_sd, offset_sd]

    def scale(self, spreads: NDArray) -> NDArray:
        """The standard deviation of each varying coordinate."""
        return np.sqrt(spreads**2 @ self.shares + self._held_variance)

    def points(self, centres: NDArray, spreads: NDArray, deviations: NDArray) -> NDArray:
        """By any leading axes, then listener and coordinate."""
        points = np.empty((*deviations.shape[:-1], len(self._held)))
        points[:] = self._held + (self.design @ centres[..., None, :, None])[..., 0]
        points[..., self.varying] += self.scale(spreads)[..., None, :] * deviations
        return points

    def log_prior(self, centres: NDArray, spreads: NDArray) -> NDArray:
        """Up to a constant."""
        standard = np.concatenate(
            [(centres - self.prior_mean) / self.prior_sd, spreads / self.spread_scale], axis=-1
        )
        return -(standard**2).sum(axis=-1) / 2

    def log_likelihood(self, points: NDArray) -> NDArray:
        """By batch and listener, from points by batch, listener and coordinate."""
        own, biases = self._natural(points)
        total = _binomial(self._pretest(own), *self.pretest).sum(axis=1)
        for _, part in self.cells.parts(len(points)):
            probability = self._tests(own, biases, part, np.float32)  # ample, and its logs are far quicker
            by_series = _binomial(probability, part.answers, part.firsts).sum(axis=(1, 2)).astype(float)
            np.add.at(total.T, part.listener, by_series.T)
        return total

    def mean_probability(self, points: NDArray, cells: Cells) -> NDArray:
        """P(first category) in any cells of these listeners, averaged over a batch of points."""
        total = np.zeros(cells.answers.shape)
        for batch in np.array_split(points, -(-len(points) // 16)):
            own, biases = self._natural(batch.astype(float))
            for span, part in cells.parts(len(batch)):
                total[..., span] += self._tests(own, biases, part, np.float32).sum(axis=0)
        return total / len(points)

    def quadratic(self, points: NDArray) -> Quadratic:
        """Near one point a listener, by the score and the Fisher information."""
        free = [NAMES.index(name) for name in self.free]
        nudged = points[None].repeat(len(free) + 2, axis=0)
        nudged[np.arange(len(free)) + 1, :, free] += NUDGE
        nudged[-1, :, COUNT:] += NUDGE * self.basis.sum(axis=0)  # every block's bias at once
        own, biases = self._natural(nudged)

        # By listener and block, for the free terms and then that block's bias.
        score = np.zeros((self.listeners, self.blocks, len(free) + 1))
        information = np.zeros((*score.shape, len(free) + 1))
        score[:, 0], information[:, 0] = _score_and_information(self._pretest(own), *self.pretest)
        for _, part in self.cells.parts(len(nudged)):
            found = _score_and_information(self._tests(own, biases, part), part.answers, part.firsts)
            np.add.at(score, (part.listener, part.place), found[0])
            np.add.at(information, (part.listener, part.place), found[1])

        onto = np.zeros((self.blocks, len(free) + 1, points.shape[1]))
        onto[:, np.arange(len(free)), free], onto[:, -1, COUNT:] = 1, self.basis
        flat = onto.reshape(-1, points.shape[1])
        whole = flat.T @ (information @ onto).reshape(self.listeners, *flat.shape)
        return Quadratic(
            score.reshape(self.listeners, -1) @ flat + (whole @ points[..., None])[..., 0], whole
        )

    def _natural(self, points: NDArray) -> tuple[NDArray, NDArray]:
        """Natural values by term, batch and listener; and biases by batch, listener and block."""
        own = np.array([term.natural(points[..., index]) for index, term in enumerate(TERMS.values())])
        return own, points[..., COUNT:] @ self.basis.T

    def _pretest(self, own: NDArray) -> NDArray:
        needed = {name: own[NAMES.index(name), :, None] for name in (*FROM_PRETEST, "lapse")}
        return pretest_probability(needed, np.arange(1, self.steps + 1)[:, None])

    def _tests(self, own: NDArray, biases: NDArray, cells: Cells, precision: type = float) -> NDArray:
        by_series = dict(zip(NAMES, own.take(cells.listener, axis=2)[:, :, None, None], strict=True))
        bias = np.ascontiguousarray(biases[:, cells.listener, cells.place])[:, None, None]
        return block_probability(by_series, bias, cells.trials, self.steps, precision)


def _binomial(probability: NDArray, answers: NDArray, firsts: NDArray) -> NDArray:
    return firsts * np.log(probability) + (answers - firsts) * np.log(1 - probability)


def _score_and_information(nudged: NDArray, answers: NDArray, firsts: NDArray) -> tuple[NDArray, NDArray]:
    """By the last axis, from probabilities at a point and then at each nudge of it."""
    nudged = nudged.reshape(len(nudged), -1, nudged.shape[-1]).transpose(2, 0, 1)
    answers, firsts = (counts.reshape(-1, len(nudged)).T[:, None] for counts in (answers, firsts))
    probability = nudged[:, :1]
    slopes = np.ascontiguousarray(nudged[:, 1:] - probability) / NUDGE
    weighted = slopes / (probability * (1 - probability))
    return (weighted * (firsts - answers * probability)).sum(axis=2), (weighted * answers) @ slopes.mT
