from pathlib import Path

import click

from phonadapt.cli._progress import progress_bar
from phonadapt.cli._study import folder_argument


@click.command("pause")
@folder_argument
def command(folder: Path) -> None:
    """Stop recruiting, here and at the recruiter. `launch` carries on."""
    from phonadapt.cli._spending import spending_line
    from phonadapt.recruiters import desk
    from phonadapt.store.migrate import open_database
    from phonadapt.study.folder import load_study

    study = load_study(folder)
    with open_database(study) as database:
        with progress_bar("Pausing"):
            said = desk.pause(study, database)
        click.echo(said)
        if study.recruitment.reward:
            click.echo(spending_line(study, database))
