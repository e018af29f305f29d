"""Arguments that several commands share."""

from pathlib import Path

import click

folder_argument = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
include_tests_option = click.option("--include-tests", is_flag=True, help="Count test runs too.")
workers_option = click.option(
    "--workers", default=1, show_default=True, type=click.IntRange(1, 64), help="Server processes."
)
