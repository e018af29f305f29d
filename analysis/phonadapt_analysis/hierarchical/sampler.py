"""Exact posterior draws: Metropolis steps in coordinates that the normal approximation makes independent.

When a centre or a spread moves, every listener moves with it as the approximation says they should, so the
chains mix whether listeners are well or poorly measured. A poor approximation costs time, never accuracy.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonadapt_analysis.convergence import Convergence
from phonadapt_analysis.hierarchical.laplace import Normal, Peak
from phonadapt_analysis.hierarchical.model import Quadratic
from phonadapt_analysis.progress import Progress, silent

CHAINS = 4
WARM_UP = 200
SWEEPS = 900
FEWEST_SWEEPS = 100
KEPT_POINTS = 225  # of each chain
JUMPS = {"kappa": 3, "visual_weight": 3, "nu": 1, "lapse": 1}  # how often each term is drawn afresh
TAIL = 4  # degrees of freedom of the proposals for curved terms


class Draws(NamedTuple):
    """`centres` and `spreads` are by chain and sweep; `points` is a thinned batch of listeners' points."""

    centres: NDArray
    spreads: NDArray
    points: NDArray

    @property
    def convergence(self) -> Convergence:
        return Convergence.of(np.concatenate([self.centres, self.spreads], axis=2))


def sample(
    starts: list[Peak], rng: np.random.Generator, sweeps: int = SWEEPS, progress: Progress = silent
) -> Draws:
    """Chains start around each of the peaks in turn, so R-hat shows if they fail to cross between them."""
    chains = Chains(starts, rng)
    history = []
    for sweep in range(WARM_UP):
        progress("Warming up", sweep / WARM_UP)
        chains.sweep(sweep, tuning=2 / (10 + sweep) ** 0.6)
        history.append(chains.spreads.copy())
        if sweep % 4 == 0 and sweep > 10:
            chains.refresh_approximation(sweep // 4 % CHAINS, weight=max(0.04, 4 / (sweep + 20)))
        if (sweep + 1) % (WARM_UP // 4) == 0:
            roots = np.sqrt(history[sweep // 4 :])
            chains.root_spreads = roots.mean(axis=(0, 1)), 1.2 * roots.std(axis=(0, 1))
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
        self.jumping = np.repeat(
            np.arange(len(self.model.varying)), [JUMPS.get(name, 0) for name in self.model.varying_names]
        )
        listeners = self.model.listeners
        self.log_steps = {
            "straight": np.full(listeners, -0.7),
            "curved": np.full(listeners, -0.7),
            "centres": np.full(1, -0.7),
            "spreads": np.full(1, -0.7),
        }

    def points(self) -> NDArray:
        return self.model.points(self.centres, self.spreads, self.deviations)

    def refresh_approximation(self, chain: int, weight: float) -> None:
        """Averaged over where the chains go, it fits the posterior better than it does from the peak."""
        here = self.model.quadratic(self.points()[chain])
        mixed = (old + weight * (new - old) for old, new in zip(self.quadratic, here, strict=True))
        self.quadratic = Quadratic(*mixed)

    def sweep(self, number: int, tuning: float = 0) -> None:
        """A new approximation costs more than a likelihood, so the moves that need one take turns."""
        self.tuning = tuning
        if number % 3 == 0:
            self._given_listeners()
            self.normal = Normal(self.model, self.quadratic, self.spreads)
        else:
            self._move_spreads()
        self._move_listeners(curved=False)
        if self.model.curved:
            self._move_listeners(curved=True)
            self._move_one_term()
        self._move_centres()

    def _step(self, move: str) -> NDArray:
        """Of random length: short steps get a chain out of places where the approximation is poor."""
        steps = self.log_steps[move]
        return np.exp(np.minimum(steps + self.rng.uniform(-1, 0.5, (CHAINS, len(steps))), 0))

    def _accept(self, move: str, log_ratio: NDArray, target: float = 0.35) -> NDArray:
        chance = np.exp(np.minimum(np.nan_to_num(log_ratio, nan=-np.inf), 0))
        steps = self.log_steps[move]
        steps[:] = np.minimum(steps + self.tuning * (chance.mean(axis=0) - target), 0.3)
        return self.rng.random(chance.shape) < chance

    def _move_listeners(self, curved: bool) -> None:
        """Crank-Nicolson steps. The curved terms come last, so the others follow them but not the reverse."""
        move, first_curved = "curved" if curved else "straight", len(self.model.varying) - self.model.curved
        part = slice(first_curved, None) if curved else slice(first_curved)
        _, noise = self.normal.noise(self.centres, self.deviations)
        old, step = noise[..., part].copy(), self._step(move)[..., None]
        kick, size, before = self.rng.normal(size=old.shape), old.shape[-1], (old**2).sum(axis=-1)
        if curved:
            kick *= np.sqrt((TAIL + before) / self.rng.chisquare(TAIL + size, before.shape))[..., None]
        noise[..., part] = np.sqrt(1 - step**2) * old + step * kick
        after = (noise[..., part] ** 2).sum(axis=-1)
        reverse = (TAIL + size) * np.log((TAIL + after) / (TAIL + before)) if curved else after - before
        deviations = self.normal.deviations(self.centres, noise)
        likelihood = self.model.log_likelihood(self.model.points(self.centres, self.spreads, deviations))
        prior = (self.deviations**2 - deviations**2).sum(axis=-1)
        taken = self._accept(move, likelihood - self.likelihood + (prior + reverse) / 2)
        self.deviations[taken], self.likelihood[taken] = deviations[taken], likelihood[taken]

    def _move_one_term(self) -> None:
        """A fresh draw of one curved term from the population, to cross plateaus and find other modes."""
        deviations = self.deviations.copy()
        chain, listener = np.indices(self.likelihood.shape)
        term = self.rng.choice(self.jumping, chain.shape)
        deviations[chain, listener, term] = self.rng.normal(size=chain.shape)
        likelihood = self.model.log_likelihood(self.model.points(self.centres, self.spreads, deviations))
        taken = np.log(self.rng.random(chain.shape)) < likelihood - self.likelihood
        self.deviations[taken], self.likelihood[taken] = deviations[taken], likelihood[taken]

    def _move_centres(self) -> None:
        old, own = self.normal.noise(self.centres, self.deviations)
        step = self._step("centres")
        new = np.sqrt(1 - step**2) * old + step * self.rng.normal(size=old.shape)
        self._move_all("centres", self.normal, self.spreads, new, own, (new**2 - old**2).sum(axis=1) / 2)

    def _move_spreads(self) -> None:
        """Toward the normal that their square roots followed in warm-up."""
        centre, width = self.root_spreads
        old, step = (np.sqrt(self.spreads) - centre) / width, self._step("spreads")
        new = np.sqrt(1 - step**2) * old + step * self.rng.normal(size=old.shape)
        roots = centre + width * new
        normal = Normal(self.model, self.quadratic, roots**2)
        correction = ((new**2 - old**2) / 2 + np.log(roots**2 / self.spreads) / 2).sum(axis=1)
        correction += np.where((roots > 0).all(axis=1), normal.log_volume - self.normal.log_volume, -np.inf)
        noise = self.normal.noise(self.centres, self.deviations)
        self.normal.take(normal, self._move_all("spreads", normal, roots**2, *noise, correction))

    def _move_all(
        self, move: str, normal: Normal, spreads: NDArray, noise: NDArray, own: NDArray, correction: NDArray
    ) -> NDArray:
        centres = normal.centres(noise)
        deviations = normal.deviations(centres, own)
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
