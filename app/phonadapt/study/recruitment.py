"""How many listeners are wanted, and from where. Changing these makes no new design version."""

from pydantic import Field

from phonadapt.study.settings import Settings


class Recruitment(Settings):
    usable_per_cell: int = Field(default=6, ge=1, le=100_000)
    """How many usable listeners each cell needs."""
    silence_minutes: float = Field(default=30, gt=0, le=525_600)
    """After this long without a trial, a session gives up its place. It may still be finished."""
