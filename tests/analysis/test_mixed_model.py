import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from phonadapt_analysis import read
from phonadapt_analysis.errors import NotApplicable
from phonadapt_analysis.mixed_model import compare_pretests
from tests.analysis.studies import PRETEST
from tests.support.programs import program, require

# By default lme4 stops its inner search early, which moves its figures in the third digit.
GLMER = """
if (!requireNamespace("lme4", quietly = TRUE)) quit(status = 3)
trials <- read.csv(file("stdin"))
model <- lme4::glmer(chose_first ~ I(stimulus - 5) * group + (1 + I(stimulus - 5) | participant), trials,
                     binomial, lme4::glmerControl("bobyqa", tolPwrss = 1e-12))
spread <- lme4::VarCorr(model)$participant
fixed <- coef(summary(model))[c(1, 2, 3, 4), 1:2]
cat(fixed, attr(spread, "stddev"), attr(spread, "correlation")[1, 2], logLik(model))
"""


def pretests(seed, group, listeners, boundary, slope=1.8):
    rng = np.random.default_rng(seed)
    boundaries, slopes = rng.normal(boundary, 0.5, (listeners, 1)), rng.normal(slope, 0.4, (listeners, 1))
    first = rng.random((listeners, len(PRETEST))) < expit(slopes * (boundaries - PRETEST))
    table = {
        "participant": np.repeat([f"{group}{i}" for i in range(listeners)], len(PRETEST)),
        "stimulus": np.tile(PRETEST, listeners),
        "response": np.where(first.ravel(), "b", "d"),
    }
    empty = dict.fromkeys(["block", "visual", "adaptor", "exposures"], "")
    return pd.DataFrame(table).assign(phase="pretest", group=group, **empty)


def test_agrees_with_lme4_on_vroomens_listeners_against_simulated_ones(vroomen):
    sets = {"lab": vroomen, "web": read(pretests(1, "web", 24, 4.7))}
    trials = pd.concat(data.trials.assign(group=name) for name, data in sets.items())
    trials = trials.query("phase == 'pretest'").dropna(subset="chose_first")
    columns = ["participant", "group", "stimulus", "chose_first"]
    ran = subprocess.run(
        [program("Rscript"), "-e", "; ".join(GLMER.replace(",\n", ",").strip().splitlines())],
        input=trials[columns].to_csv(index=False),
        capture_output=True,
        text=True,
    )
    require(ran.returncode != 3, "R's lme4")
    assert ran.returncode == 0, ran.stderr

    model = compare_pretests(sets, keep_all=True)
    ours = [*model.fixed.estimate, *model.fixed.se, model.intercept_sd, model.slope_sd, model.correlation]
    assert [*ours, model.log_likelihood] == pytest.approx([*map(float, ran.stdout.split())], abs=0.001)


def test_the_boundaries_of_three_groups_in_one_table_are_recovered():
    truth = {"a": 5.5, "b": 4.5, "c": 5.5}
    table = pd.concat(pretests(seed, name, 40, truth[name]) for seed, name in enumerate(truth))
    model = compare_pretests(table, keep_all=True)
    found, expected = model.boundaries, [5.5, 4.5, 5.5, -1, 0]
    assert ((found.low < expected) & (found.high > expected) & (found.high - found.low < 0.6)).all()
    p = model.fixed.set_index("term").p
    assert p["b"] < 1e-6 < 0.05 < min(p["c"], p["step × b"])


def test_listeners_who_do_not_differ_give_a_singular_fit():
    one = pretests(2, "a", 1, 5)
    table = pd.concat(one.assign(participant=f"p{i}", group="ab"[i % 2]) for i in range(8))
    model = compare_pretests(table, keep_all=True)
    assert model.singular
    assert list(model.fixed.estimate[2:]) == pytest.approx([0, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (lambda web: web[web.participant < "web2"], "web has 2"),
        (lambda web: web[web.stimulus < 8], "9 steps against 7"),
        (lambda web: web.assign(stimulus=10 - web.stimulus), "opposite directions"),
        (lambda web: web.assign(response=np.where(web.stimulus < 5, "b", "d")), "no finite estimate"),
    ],
)
def test_what_cannot_be_compared_is_said(other, reason):
    with pytest.raises(NotApplicable, match=reason):
        compare_pretests(
            {"lab": pretests(3, "lab", 6, 5), "web": other(pretests(4, "web", 6, 5))}, keep_all=True
        )
