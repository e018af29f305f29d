"""Exact posterior draws: Metropolis steps in coordinates that the normal approximation makes independent.

When a centre or a spread moves, every listener moves with it as the approximation says they should, so the
chains mix whether listeners are well or poorly measured. A poor approximation costs time, never accuracy.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonadapt_analysis.hierarchical.atlas import Atlas
from phonadapt_analysis.hierarchical.laplace import Normal, Peak
from phonadapt_analysis.hierarchical.model import CURVED, Model, Quadratic
from phonadapt_analysis.progress import Progress, silent

CHAINS = 4
WARM_UP = 200
FEWEST_SWEEPS = 100
KEPT_POINTS = 250  # of each chain
TAIL = 4  # degrees of freedom of the proposals


class Draws(NamedTuple):
    """`centres` and `spreads` are by chain and sweep; `points` is a thinned batch of listeners' points."""

    centres: NDArray
    spreads: NDArray
    points: NDArray


def usual_sweeps(model: Model) -> int:
    """A small study has cheap sweeps and a vaguer posterior, so it gets more of them."""
    return int(np.clip(5_000_000 // (model.cells.answers.size + 1000) // 250 * 250, 750, 3000))


def sample(starts: list[Peak], rng: np.random.Generator, sweeps: int, progress: Progress = silent) -> Draws:
    """Chains start around each of the peaks in turn, so R-hat shows if they fail to cross between them."""
    chains = Chains(starts, rng)
    history = []
    for sweep in range(WARM_UP):
        progress("Warming up", sweep / WARM_UP)
        chains.sweep(sweep, tuning=2 / (10 + sweep) ** 0.6)
        history.append(
            (chains.centres.copy(), chains.spreads.copy(), chains.deviations.mean(axis=0, keepdims=True))
        )
        if sweep % 3 == 2 and sweep < WARM_UP * 3 // 4:
            chains.refresh_approximation(sweep % CHAINS, weight=max(0.04, 3 / (sweep + 20)))
        if (sweep + 1) % (WARM_UP // 4) == 0:
            visited = (np.concatenate(part) for part in zip(*history[sweep // 4 :], strict=True))
            chains.learn_from(sweep + 1 == WARM_UP * 3 // 4, *visited)
    centres, spreads, points = [], [], []
    for sweep in range(sweeps):
        progress("Sampling", sweep / sweeps)
        chains.sweep(sweep)
        centres.append(chains.centres.copy())
        spreads.append(chains.spreads.copy())
        if sweep % max(1, sweeps // KEPT_POINTS) == 0:
            points.append(chains.points().astype(np.float32))
    return Draws(np.stack(centres, axis=1), np.stack(spreads, axis=1), np.concatenate(points))


class Chains:
    """Every array has the chain first."""

    def __init__(self, starts: list[Peak], rng: np.random.Generator) -> None:
        self.model, self.quadratic, self.rng = starts[0].model, starts[0].quadratic, rng
        own = [starts[chain % len(starts)] for chain in range(CHAINS)]
        self.centres = np.array([peak.normal.centres(rng.normal(size=len(peak.centres))) for peak in own])
        self.spreads = np.array([peak.spreads for peak in own])
        self.deviations = np.array(
            [peak.normal.deviations(centres, 0) for peak, centres in zip(own, self.centres, strict=True)]
        )
        self.spreads *= np.exp(0.1 * rng.normal(size=self.spreads.shape))
        self.likelihood = self.model.log_likelihood(self.points())
        self.root_spreads = np.sqrt(starts[0].spreads), np.sqrt(starts[0].spreads) / 3
        self.atlas = Atlas(self.model, starts[0].centres, starts[0].spreads, starts[0].deviations)
        self.centre_noise: tuple[NDArray, NDArray] = (
            np.zeros(len(self.model.free)),
            np.eye(len(self.model.free)),
        )
        often = np.array([4 if name in CURVED else 1 for name in self.model.free])
        self.plateaus = often / often.sum()
        listeners = self.model.listeners
        self.log_steps = {
            "straight": np.full(listeners, -0.7),
            "curved": np.full(listeners, -0.7),
            "centres": np.full(1, -0.7),
            "spreads": np.full(1, -0.7),
            "one": np.full(1, -1.5),
        }

    def points(self) -> NDArray:
        return self.model.points(self.centres, self.spreads, self.deviations)

    def refresh_approximation(self, chain: int, weight: float) -> None:
        """Averaged over where the chains go, it fits the posterior better than it does from the peak."""
        here = self.model.quadratic(self.points()[chain])
        mixed = (old + weight * (new - old) for old, new in zip(self.quadratic, here, strict=True))
        self.quadratic = Quadratic(*mixed)

    def learn_from(self, remap: bool, centres: NDArray, spreads: NDArray, deviations: NDArray) -> None:
        """Aim the population's proposals at where the chains have been."""
        self.root_spreads = np.sqrt(spreads).mean(axis=0), 1.1 * np.sqrt(spreads).std(axis=0) + 1e-3
        typical = spreads.mean(axis=0)
        normal = Normal(self.model, self.quadratic, typical)
        noise = (centres - normal.centre) @ normal.centre_factor
        self.centre_noise = (
            noise.mean(axis=0),
            np.linalg.cholesky(0.6 * np.cov(noise.T) + 0.4 * np.eye(noise.shape[1])),
        )
        if remap:
            self.atlas = Atlas(self.model, centres.mean(axis=0), typical, deviations.mean(axis=0))

    def sweep(self, number: int, tuning: float = 0) -> None:
        """A new approximation costs more than a likelihood, so the moves that need one take turns."""
        self.tuning = tuning
        if number % 3 == 0:
            self._given_listeners()
            self.normal = Normal(self.model, self.quadratic, self.spreads)
        else:
            self._move_spreads()
        self._jump_listeners()
        self._move_listeners(curved=bool(self.model.curved and number % 2))
        self._move_centres()
        if number % 2:
            self._move_centres()
        else:
            self._move_one_centre()

    def _propose(self, move: str, old: NDArray) -> tuple[NDArray, NDArray]:
        """A Crank-Nicolson step along the last axis that keeps Student's t, and its log Hastings ratio.

        The heavy tails and the random length free a chain from places where the approximation is poor.
        """
        size, before = old.shape[-1], (old**2).sum(axis=-1)
        step = np.exp(np.minimum(self.log_steps[move] + self.rng.uniform(-1, 0.5, before.shape), 0))[
            ..., None
        ]
        width = np.sqrt((TAIL + before) / self.rng.chisquare(TAIL + size, before.shape))[..., None]
        new = np.sqrt(1 - step**2) * old + step * width * self.rng.normal(size=old.shape)
        return new, (TAIL + size) / 2 * np.log((TAIL + (new**2).sum(axis=-1)) / (TAIL + before))

    def _accept(self, move: str, log_ratio: NDArray, target: float = 0.35) -> NDArray:
        chance = np.exp(np.minimum(np.nan_to_num(log_ratio, nan=-np.inf), 0))
        steps = self.log_steps[move]
        steps[:] = np.minimum(steps + self.tuning * (chance.mean(axis=0) - target), 0.3)
        return self.rng.random(chance.shape) < chance

    def _move_listeners(self, curved: bool) -> None:
        """The curved terms come last, so the others follow them but not the reverse."""
        move, first_curved = "curved" if curved else "straight", len(self.model.varying) - self.model.curved
        part = slice(first_curved, None) if curved else slice(first_curved)
        _, noise = self.normal.noise(self.centres, self.deviations)
        noise[..., part], correction = self._propose(move, noise[..., part])
        deviations = self.normal.deviations(self.centres, noise)
        likelihood = self.model.log_likelihood(self.model.points(self.centres, self.spreads, deviations))
        prior = (self.deviations**2 - deviations**2).sum(axis=-1)
        taken = self._accept(move, likelihood - self.likelihood + prior / 2 + correction)
        self.deviations[taken], self.likelihood[taken] = deviations[taken], likelihood[taken]

    def _jump_listeners(self) -> None:
        old = self.points()[..., self.model.varying]
        new, correction = self.atlas.jump(old, self.rng)
        deviations = self.deviations + (new - old) / self.model.scale(self.spreads)[:, None]
        likelihood = self.model.log_likelihood(self.model.points(self.centres, self.spreads, deviations))
        change = likelihood - self.likelihood + (self.deviations**2 - deviations**2).sum(axis=-1) / 2
        taken = np.log(self.rng.random(change.shape)) < change + correction
        self.deviations[taken], self.likelihood[taken] = deviations[taken], likelihood[taken]

    def _move_centres(self) -> None:
        old, own = self.normal.noise(self.centres, self.deviations)
        mean, root = self.centre_noise
        new, correction = self._propose("centres", np.linalg.solve(root, (old - mean).T).T)
        centres = self.normal.centres(mean + new @ root.T)
        self._move_all("centres", centres, self.spreads, self.normal.deviations(centres, own), correction)

    def _move_one_centre(self) -> None:
        """Up to the prior's width, with listeners carried along: this crosses plateaus."""
        chain, term = np.arange(CHAINS), self.rng.choice(len(self.model.free), CHAINS, p=self.plateaus)
        centres = self.centres.copy()
        width = self.model.prior_sd[term] * np.exp(self.log_steps["one"] + self.rng.uniform(-1, 0.5, CHAINS))
        centres[chain, term] += width * self.rng.normal(size=CHAINS)
        self._move_all("one", centres, self.spreads, self.deviations, np.zeros(CHAINS))

    def _move_spreads(self) -> None:
        """Toward the normal that their square roots followed in warm-up."""
        centre, width = self.root_spreads
        new, correction = self._propose("spreads", (np.sqrt(self.spreads) - centre) / width)
        roots = centre + width * new
        normal = Normal(self.model, self.quadratic, spreads := roots**2)
        correction += np.log(spreads / self.spreads).sum(axis=1) / 2
        correction += np.where((roots > 0).all(axis=1), normal.log_volume - self.normal.log_volume, -np.inf)
        noise, own = self.normal.noise(self.centres, self.deviations)
        centres = normal.centres(noise)
        taken = self._move_all("spreads", centres, spreads, normal.deviations(centres, own), correction)
        self.normal.take(normal, taken)

    def _move_all(
        self, move: str, centres: NDArray, spreads: NDArray, deviations: NDArray, correction: NDArray
    ) -> NDArray:
        likelihood = self.model.log_likelihood(self.model.points(centres, spreads, deviations))
        change = (likelihood - self.likelihood).sum(axis=1)
        change += (self.deviations**2 - deviations**2).sum(axis=(1, 2)) / 2
        change += self.model.log_prior(centres, spreads) - self.model.log_prior(self.centres, self.spreads)
        taken = self._accept(move, change + correction, 0.3)
        self.centres[taken], self.spreads[taken] = centres[taken], spreads[taken]
        self.deviations[taken], self.likelihood[taken] = deviations[taken], likelihood[taken]
        return taken

    def _given_listeners(self) -> None:
        """With every listener's point held still, the population moves at no cost in likelihood."""
        model, rng = self.model, self.rng
        offsets = model.scale(self.spreads)[:, None] * self.deviations
        centre = [model.free.index(name) for name in model.pooled]
        own = [model.varying_names.index(name) for name in model.pooled]
        each, prior = self.spreads[:, : len(own)] ** -2, model.prior_sd[centre] ** -2
        precision = model.listeners * each + prior
        pull = each * offsets[..., own].sum(axis=1) + prior * (model.prior_mean - self.centres)[:, centre]
        shift = pull / precision + rng.normal(size=pull.shape) / np.sqrt(precision)
        self.centres[:, centre] += shift
        offsets[..., own] -= shift[:, None]

        squares = (offsets**2).sum(axis=1)
        touches = (model.shares > 0).T

        def height(spreads: NDArray) -> NDArray:
            scale = model.scale(spreads)
            fit = -(model.listeners * np.log(scale) + squares / (2 * scale**2)) @ touches
            return fit - (spreads / model.spread_scale) ** 2 / 2 + np.log(spreads)

        step = 1.7 / np.sqrt(model.listeners * np.maximum(1, touches.sum(axis=0) / 3))
        # The two block spreads share coordinates, so the last spread takes its turn alone.
        last = np.arange(len(step)) == len(step) - 1
        for moving in [~last, last] * 4:
            tried = self.spreads * np.exp(moving * step * rng.normal(size=self.spreads.shape))
            taken = np.log(rng.random(tried.shape)) < height(tried) - height(self.spreads)
            self.spreads = np.where(taken, tried, self.spreads)
        self.deviations = offsets / model.scale(self.spreads)[:, None]
