"""Simulated studies on the presets' own schedules."""

from phonadapt.planning.cohort import Scenario, trial_table
from phonadapt.study.design import Design
from phonadapt.study.folder import SHIPPED, StudyFile
from phonadapt.study.settings import read_settings
from phonadapt_analysis.hierarchical.population import Population

VROOMEN = Population.like_vroomen(9)
MODEST = VROOMEN.changed(
    {"kappa": 3, "nu": 300, "block_noise": 0.4, "drift": 0.2, "block_trend": 0.1},
    {"kappa": 0.6, "nu": 0.5, "visual_weight": 0.4},
)


def design_of(preset):
    file = read_settings(SHIPPED / "presets" / f"{preset}.toml", StudyFile)
    return Design(**{name: getattr(file, name) for name in Design.model_fields})


def simulated(preset, listeners, population=VROOMEN, seed=0):
    return trial_table(Scenario(design_of(preset), population), listeners, seed)
