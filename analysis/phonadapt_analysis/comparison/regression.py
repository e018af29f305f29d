"""A ridge logistic regression with no theory: the mark that a theory should reach.

It is told all that the hierarchical model is told: the listener, the pre-test, the type of block, the
exposures, the block before and the place in the session.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.special import expit

from phonadapt_analysis.comparison.folds import Splitter

PENALTIES = (1e4, 100.0, 25.0, 6.0, 1.5)  # tried for the listener terms
COMMON_PENALTY = 1.0
INNER_FOLDS, ENOUGH_ANSWERS = 4, 15_000
CELL = ["listener", "place", "seen", "adaptor", "exposures", "stimulus"]


def predict(
    train: pd.DataFrame, wanted: pd.DataFrame, splitter: Splitter, rng: np.random.Generator
) -> NDArray:
    """The penalty is chosen on parts of `train`, held out in the same way as `wanted` was."""
    rows = pd.concat([train, wanted])
    cell = rows.groupby(CELL, sort=False).ngroup().to_numpy()
    features, own = _features(rows.drop_duplicates(CELL))
    cell, asked = cell[: len(train)], cell[len(train) :]

    def counts(which: NDArray) -> tuple[sparse.csr_array, NDArray, NDArray]:
        cells, position = np.unique(cell[which], return_inverse=True)
        return features[cells], np.bincount(position), np.bincount(position, train.chose_first[which])

    fold, losses = splitter(train, INNER_FOLDS, rng), np.zeros(len(PENALTIES))
    penalties = [np.where(own, penalty, COMMON_PENALTY) for penalty in PENALTIES]
    weights = np.zeros((len(PENALTIES), len(own)))
    # A large study chooses well enough from fewer of the folds.
    for number in np.unique(fold)[: -(-ENOUGH_ANSWERS * INNER_FOLDS // len(train))]:
        inner, check = counts(fold != number), counts(fold == number)
        for index, penalty in enumerate(penalties):
            weights[index] = _fit(*inner, penalty, weights[max(0, index - 1)])
            losses[index] += _loss(*check, weights[index])
    best = losses.argmin()
    chosen = _fit(*counts(np.ones(len(train), bool)), penalties[best], weights[best])
    return expit(features @ chosen)[asked]


def _features(cells: pd.DataFrame) -> tuple[sparse.csr_array, NDArray]:
    """The design, and which of its columns are a listener's own."""

    def by(keys: list[str], values: pd.Series | float = 1.0) -> sparse.csr_array:
        column = cells.groupby(keys, observed=True).ngroup().to_numpy()
        return sparse.csr_array((np.broadcast_to(values, len(cells)), (np.arange(len(cells)), column)))

    def centred(values: pd.Series) -> pd.Series:
        return (values - values.mean()) / (values.std(ddof=0) or 1)

    cells = cells.assign(all=0, count=np.round(2 * np.log2(1 + cells.exposures)))
    step = cells.stimulus - cells.groupby("listener").stimulus.transform("mean")
    time, place, kind = centred(cells["count"]), centred(cells.place), ["condition", "seen"]
    own = [by(["listener"], values) for values in (1.0, step, time, place, cells.seen, cells.seen * time)]
    own += [by(["listener", *kind], values) for values in (1.0, time)]
    odds = cells.slope * (cells.boundary - cells.stimulus)
    common = [
        by(["all"], values) for values in (1.0, odds, cells.boundary - cells.stimulus, step, step**2, place)
    ]
    common += [by([*kind, "count"]), *(by(kind, values) for values in (1.0, time, step))]
    common += [by(["all"], cells.previous), by(["all"], cells.previous * time)]
    design = sparse.hstack(own + common, format="csr")
    return design, np.arange(design.shape[1]) < sum(part.shape[1] for part in own)


def _loss(features: sparse.csr_array, answers: NDArray, firsts: NDArray, weights: NDArray) -> float:
    odds = features @ weights
    return float(answers @ np.logaddexp(0, odds) - firsts @ odds)


def _fit(
    features: sparse.csr_array, answers: NDArray, firsts: NDArray, penalty: NDArray, weights: NDArray
) -> NDArray:
    """Newton's method, halving any step that overshoots."""

    def cost(weights: NDArray) -> float:
        return _loss(features, answers, firsts, weights) + penalty @ weights**2 / 2

    for _ in range(50):
        p = expit(features @ weights)
        gradient = features.T @ (firsts - answers * p) - penalty * weights
        curvature = features.T @ features.multiply((answers * p * (1 - p))[:, None]) + sparse.diags_array(
            penalty
        )
        # Listeners' own columns come first and touch no other listener's, so this order fills in nothing.
        factors = splu(curvature.tocsc(), permc_spec="NATURAL", diag_pivot_thresh=0)
        step, before = factors.solve(gradient), cost(weights)
        while cost(weights + step) > before + 1e-9:
            step /= 2
        weights = weights + step
        if step @ gradient < 1e-4 * answers.sum():
            break
    return weights
