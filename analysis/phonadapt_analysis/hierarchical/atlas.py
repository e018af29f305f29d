"""A map of each listener's posterior, from which the sampler proposes jumps between its modes.

A listener's answers can often be told as shifting means or as widening variances, and one normal cannot
cover both. So overlapping windows cut kappa and the visual weight into patches, and each patch gets a normal.
"""

from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from phonadapt_analysis.hierarchical.laplace import LENGTHS, inverse_lower, log_determinant, times
from phonadapt_analysis.hierarchical.model import CURVED, Model

# The windows' centres and width, in standard deviations of the population.
WINDOWS = {"kappa": ((-2.3, -1.4, -0.7, 0, 0.7, 1.5), 0.45), "visual_weight": ((-1.6, -0.4, 0.8, 2), 0.65)}
WIDER = 1.3  # than the population, since a chain sticks wherever it is proposed too seldom
STEPS = 4
FLATTEN = 0.8  # a patch's mass is only approximate, so unlikely ones are proposed more than their share


class Atlas:
    """Arrays are by listener and patch. Places are the varying coordinates of points."""

    def __init__(self, model: Model, centres: NDArray, spreads: NDArray, deviations: NDArray) -> None:
        wider = np.array([WIDER if name in CURVED else 1 for name in model.spreads])
        deviations = deviations * model.scale(spreads) / model.scale(spreads * wider)
        spreads = spreads * wider
        self.scale, self.fresh = model.scale(spreads), slice(len(model.varying) - model.curved, None)
        self.origin = model.points(centres, spreads, 0 * deviations)[:, model.varying]
        windows = {
            model.varying_names.index(name): each for name, each in WINDOWS.items() if name in model.pooled
        }
        stiffness, aim = np.zeros((2, len(model.varying)))
        stiffness[list(windows)] = [width**-2 for _, width in windows.values()]
        patches = []
        for middle in product(*(places for places, _ in windows.values())):
            aim[list(windows)] = middle
            patches.append(_patch(model, centres, spreads, deviations, aim, stiffness))
        self.peaks, self.factors, heights = (np.stack(part, axis=1) for part in zip(*patches, strict=True))
        self.roots = inverse_lower(self.factors).mT
        self.log_weights = log_softmax(FLATTEN * (heights - log_determinant(self.factors)), axis=1)
        self._log_heights = self.log_weights + log_determinant(self.factors)
        self._whitened_peaks = times(self.factors.mT, self.peaks)

    def jump(self, places: NDArray, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
        """From places by batch and listener to others, with the log ratio of the densities, old to new.

        The patch and the curved terms are drawn afresh. The rest keep their standing within a patch, so
        that whatever the atlas has wrong about them cancels.
        """
        batch, listener = np.indices(places.shape[:2])
        heights, noise = self._by_patch(places)
        now = (heights + rng.gumbel(size=heights.shape)).argmax(axis=2)
        noise = noise[listener, now, batch]
        noise[..., self.fresh] = rng.normal(size=noise[..., self.fresh].shape)
        then = (self.log_weights + rng.gumbel(size=heights.shape)).argmax(axis=2)
        new = self.origin + self.scale * (
            self.peaks[listener, then] + times(self.roots[listener, then], noise)
        )
        return new, _log_sum(heights) - _log_sum(self._by_patch(new)[0])

    def _by_patch(self, places: NDArray) -> tuple[NDArray, NDArray]:
        """Weighted log densities by batch, listener and patch; and the noise that each would have needed."""
        deviations = ((places - self.origin) / self.scale).swapaxes(0, 1)[:, None]
        noise = deviations @ self.factors - self._whitened_peaks[:, :, None]
        return self._log_heights - np.vecdot(noise, noise).transpose(2, 0, 1) / 2, noise


def _log_sum(logs: NDArray) -> NDArray:
    top = logs.max(axis=-1)
    return top + np.log(np.exp(logs - top[..., None]).sum(axis=-1))


def _patch(
    model: Model, centres: NDArray, spreads: NDArray, deviations: NDArray, aim: NDArray, stiffness: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """Each listener's peak within one window, the Cholesky factor of its curvature, and its height."""
    scale, varying = model.scale(spreads), model.varying
    deviations = np.where(stiffness > 0, aim, deviations)
    for _ in range(STEPS):
        points = model.points(centres, spreads, deviations)
        linear, information = model.quadratic(points)
        slope = (
            scale * (linear - times(information, points))[:, varying]
            - deviations
            - stiffness * (deviations - aim)
        )
        curvature = information[:, varying][:, :, varying] * np.outer(scale, scale) + np.diag(1 + stiffness)
        tried = deviations + LENGTHS[:, None, None] * np.linalg.solve(curvature, slope[..., None])[..., 0]
        heights = model.log_likelihood(model.points(centres, spreads, tried))
        heights -= (tried**2 + stiffness * (tried - aim) ** 2).sum(axis=2) / 2
        deviations = tried[heights.argmax(axis=0), np.arange(model.listeners)]
    return deviations, np.linalg.cholesky(curvature), heights.max(axis=0)
