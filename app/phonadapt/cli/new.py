import shlex
from pathlib import Path

import click

from phonadapt.cli._study import folder_argument


@click.command("new")
@folder_argument
@click.option(
    "--from",
    "preset",
    default="experiment1",
    show_default=True,
    metavar="PRESET",
    help="experiment1, experiment2, vroomen2007, fricatives or demo.",
)
def command(folder: Path, preset: str) -> None:
    """Make a study folder that runs as it is."""
    from phonadapt.study.folder import create_study

    create_study(folder, preset)
    click.echo(f"Made {folder}: settings in study.toml, words in text/, stimuli in media/.")
    click.echo(f"Try it with: phonadapt serve {shlex.quote(str(folder))}")
