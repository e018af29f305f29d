"""How often two groups that do not differ are said to, in simulated runs of Experiment 1.

python -m benchmarks.hierarchical.groups [STUDIES]
"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from phonadapt_analysis import read
from phonadapt_analysis.hierarchical import laplace
from phonadapt_analysis.hierarchical.fitting import group_differences
from phonadapt_analysis.hierarchical.panel import Panel
from tests.planning.simulated import simulated

LISTENERS = 48


def differences(seed):
    data = read(simulated("experiment1", LISTENERS, seed=seed))
    answers, kept = data.tests().chose_first, data.listeners.index.difference(list(data.exclusions))
    panel = Panel(data, kept)
    groups = pd.Series(np.random.default_rng(seed).permutation(len(kept)) % 2, kept)
    return group_differences(panel, answers, laplace.find_peaks(panel.model(answers, {}))[0], groups)


def main(studies=100):
    table = pd.concat(Parallel(-1)(delayed(differences)(seed) for seed in range(int(studies))))
    clear = table.low * table.high > 0
    print(clear.groupby(table.parameter, sort=False).mean().to_string())
    print(f"{clear.sum()} of {len(clear)} 95% intervals leave out zero.")


if __name__ == "__main__":
    main(*sys.argv[1:])
