from pathlib import Path

import click

from phonadapt.cli._study import folder_argument, include_tests_option


@click.command("export")
@folder_argument
@click.option("--out", required=True, metavar="FOLDER", type=click.Path(file_okay=False, path_type=Path))
@include_tests_option
def command(folder: Path, out: Path, include_tests: bool) -> None:
    """Write the study's data as tables, with a codebook."""
    from phonadapt.store.export import export_study

    people = export_study(folder, out, include_tests)
    click.echo(
        f"Wrote {len(people)} participants, {sum(each['usable'] for each in people)} usable, to {out}."
    )
