import json
from dataclasses import asdict
from pathlib import Path

import click

from phonadapt.cli._study import folder_argument, include_tests_option


@click.command("status")
@folder_argument
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@include_tests_option
def command(folder: Path, as_json: bool, include_tests: bool) -> None:
    """Show how full each cell is."""
    from rich.console import Console
    from rich.table import Column, Table

    from phonadapt.store.migrate import open_database
    from phonadapt.store.places import by_cell, modes, tally
    from phonadapt.study.folder import load_study

    study, counted = load_study(folder), modes(include_tests)
    with open_database(study) as database, database.read() as connection:
        everyone = tally(connection, study.recruitment, counted)
        test_runs = tally(connection, study.recruitment, ["sandbox", "test"]).total()
    cells = [asdict(cell) for cell in by_cell(everyone, study.design, study.recruitment)]
    unassigned = {
        each: everyone[None, each, False] + everyone[None, each, True] for each in ("active", "excluded")
    }
    if as_json:
        click.echo(json.dumps({"cells": cells, "unassigned": unassigned, "test_runs": test_runs}))
        return
    table = Table("cell", *(Column(name, justify="right") for name in list(cells[0])[1:]), box=None)
    for cell in cells:
        table.add_row(*map(str, cell.values()))
    table.add_row("(no cell: in or out at the pre-test)", "", "", *map(str, unassigned.values()))
    Console(markup=False, emoji=False).print(table)
    if test_runs:
        click.echo(
            f"{test_runs} test runs are {'counted' if include_tests else 'left out; see --include-tests'}."
        )
