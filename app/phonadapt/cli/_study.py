"""Arguments that several commands share."""

from pathlib import Path

import click

folder_argument = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
include_tests_option = click.option("--include-tests", is_flag=True, help="Count test runs too.")
