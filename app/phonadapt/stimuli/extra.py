"""PyAV and Praat come with the `stimuli` extra, since both carry GPL code that a study does not need."""

import importlib
from types import ModuleType

from phonadapt_analysis.errors import InputError


def need(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs the stimuli extra ({module} is not installed). "
            "In the phonadapt checkout, run: pip install '.[stimuli]'"
        ) from error
