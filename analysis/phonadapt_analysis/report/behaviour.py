"""What listeners did, before any model."""

import pandas as pd

from phonadapt_analysis import measures
from phonadapt_analysis.errors import NotApplicable
from phonadapt_analysis.figures.aftereffects import observed_aftereffects
from phonadapt_analysis.figures.rates import observed_rates
from phonadapt_analysis.report.parts import Figure, Parts, Skipped, Table, counted, number
from phonadapt_analysis.report.study import Study


def rates(study: Study) -> Parts:
    sets = {study.names[0]: study.cells}
    if study.beside is not None:
        try:
            sets[study.names[1]] = measures.cells_of(study.beside, keep_all=study.keep_all)
        except NotApplicable as reason:
            yield Skipped(f"{study.names[1]}: {reason}")
    first, second = study.data.categories
    sizes = "; ".join(
        (f"{name}: " if len(sets) > 1 else "")
        + counted(len(cells.listeners), "listener")
        + ("" if cells.categories == (first, second) else f", with /{cells.categories[0]}/ for /{first}/")
        for name, cells in sets.items()
    )
    yield Figure(
        "rates",
        f"The share of /{first}/ answers after exposure to /{first}/ (solid) and to /{second}/ (dashed), "
        f"over all blocks. Points are means of listeners ({sizes}), and bars are 95% intervals over them. "
        "As Figure 2 of the 2012 paper.",
        observed_rates(sets),
    )
    tables = pd.concat(
        {name: measures.rate_table(cells) for name, cells in sets.items()}, names=["data", None]
    )
    yield Table("rates", "The rates and their intervals.", tables.reset_index("data"))


def aftereffects(study: Study) -> Parts:
    table = measures.aftereffect_table(study.cells)
    first, second = study.data.categories
    yield Figure(
        "aftereffects",
        f"The aftereffect: the share of /{first}/ answers after /{first}/ exposure less that after "
        f"/{second}/ exposure, with 95% intervals over listeners. Above zero is recalibration, and below it "
        "selective adaptation. As Figure 3 of the 2011 paper.",
        observed_aftereffects(study.cells),
    )
    wide = table.pivot(index="condition", columns="exposures", values="aftereffect")
    shown = wide.loc[table.condition.unique()].map(number).reset_index() if wide.shape[1] <= 12 else None
    yield Table("aftereffects", "Mean aftereffects, by exposures.", table, shown)
