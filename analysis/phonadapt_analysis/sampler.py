"""Independence Metropolis-Hastings, from a mixture that is first fitted to the posterior.

Proposals do not depend on the chain's state, so their likelihoods are computed in batches, and any step
can cross between modes.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from phonadapt_analysis.convergence import Convergence
from phonadapt_analysis.mixture import Mixture
from phonadapt_analysis.posterior import Posterior
from phonadapt_analysis.progress import Progress, silent

CHAINS = 4
EFFECTIVE_DRAWS = 2000
R_HAT = 1.01
PILOT = 600  # proposals in the first round of fitting the mixture
ATTEMPTS = 4
MOST_DRAWS = 30  # for each effective draw, in one attempt


@dataclass(frozen=True)
class Sample:
    """`chains` is chain by draw by parameter. `proposals` with `weights` are an importance sample."""

    chains: NDArray
    convergence: Convergence
    converged: bool
    proposals: NDArray
    weights: NDArray


class Pilot:
    """Every proposal so far, weighted as draws from the blend of all the mixtures that made them."""

    def __init__(self, posterior: Posterior, peaks: NDArray, rng: np.random.Generator) -> None:
        self.posterior, self.rng = posterior, rng
        shape = posterior.shape(peaks)
        scales = np.linalg.inv(shape.curvature)
        mass = softmax(shape.height + np.linalg.slogdet(scales)[1] / 2)
        shares = 0.9 * mass + 0.1 / len(peaks)
        prior = Mixture(np.ones(1), posterior.prior_mean[None], np.diag(posterior.prior_sd**2)[None])
        # Part of every proposal is this, so that no region is ever out of the chains' reach.
        self.safety = Mixture(shares, peaks, 6 * scales).blended(prior, 0.3)
        self.mixture = Mixture(0.99 * mass + 0.01 / len(peaks), peaks, scales).blended(self.safety, 0.12)
        self.used = self.mixture
        self.points, self.heights = np.empty((0, peaks.shape[1])), np.empty(0)

    def propose(self, count: int) -> tuple[NDArray, NDArray]:
        """New points from the current mixture, and their log importance weights."""
        points = self.mixture.draw(self.rng, count)
        heights = self.posterior.log_density(points)
        if len(self.points):
            self.used = self.used.blended(self.mixture, count / (count + len(self.points)))
        self.points, self.heights = np.vstack([self.points, points]), np.append(self.heights, heights)
        return points, heights - self.mixture.log_density(points)

    def refit(self) -> None:
        log_weights = self.heights - self.used.log_density(self.points)
        while _effective(weights := softmax(log_weights)) < 40:
            log_weights *= 0.7  # too few points carry the weight to show a shape, so aim wider first
        components = int(np.clip(_effective(weights) / 60, 2, 14))
        self.mixture = Mixture.fitted(self.points, weights, components, self.rng).blended(self.safety, 0.06)


def sample(
    posterior: Posterior,
    peaks: NDArray,
    rng: np.random.Generator,
    effective_draws: int = EFFECTIVE_DRAWS,
    progress: Progress = silent,
) -> Sample:
    pilot = Pilot(posterior, peaks, rng)
    for attempt in range(ATTEMPTS):
        for turn in range(6):
            progress("Shaping the proposal", turn / 6)
            points, log_weights = pilot.propose(PILOT * (1 + attempt + turn // 2))
            if attempt == 0 and _effective(softmax(log_weights)) > (0.7 - 0.07 * turn) * len(points):
                break
            pilot.refit()
        patience = MOST_DRAWS if attempt == ATTEMPTS - 1 else 6 * (attempt + 1)
        result = _run_chains(pilot, effective_draws, patience * effective_draws, progress)
        if result.converged:
            break
        pilot.refit()
    return result


def _run_chains(pilot: Pilot, wanted: int, most: int, progress: Progress) -> Sample:
    """The mixture stays as it is from here on, so these are ordinary Markov chains."""
    rng = pilot.rng
    # Each chain starts at a point resampled by importance weight, which is near enough a posterior draw.
    points, log_weights = pilot.propose(200)
    states = rng.choice(len(points), CHAINS, p=softmax(log_weights)).tolist()
    paths: list[list[int]] = [[] for _ in range(CHAINS)]
    effective, more = 0.0, 1.5 * wanted
    while True:
        for chain, path in enumerate(paths):
            progress("Sampling", min(1, (effective + (wanted - effective) * chain / CHAINS) / wanted))
            new_points, new_weights = pilot.propose(int(more / CHAINS))
            start, state = len(points), states[chain]
            points, log_weights = np.vstack([points, new_points]), np.append(log_weights, new_weights)
            for proposal, limit in enumerate(new_weights + rng.exponential(size=len(new_weights)), start):
                state = proposal if limit > log_weights[state] else state
                path.append(state)
            states[chain] = state
        chains, drawn = points[paths], CHAINS * len(paths[0])
        convergence = Convergence.of(chains)
        effective = convergence.effective_draws
        converged = effective >= wanted and convergence.r_hat < R_HAT
        if converged or drawn >= most:
            return Sample(chains, convergence, converged, points, softmax(log_weights))
        more = float(np.clip(drawn * (1.05 * wanted / max(effective, 1) - 1), wanted / 4, drawn))


def _effective(weights: NDArray) -> float:
    return float(1 / (weights**2).sum())
