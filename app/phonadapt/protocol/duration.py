"""How long a session takes."""

from collections.abc import Iterable

from phonadapt.protocol.schedule import Item, typical_schedule
from phonadapt.study.version import Version

INTERVAL_GAP_MS = 500
# Guesses at the time that a person adds to each kind of item.
HUMAN_MS = {"page": 6000, "volume": 8000, "keys": 4000, "headphones": 1500, "sound": 600, "exposure": 0}
QUESTION_MS = 12_000


def played_ms(version: Version, items: Iterable[Item]) -> float:
    """The least time that these items can take, since nobody can hurry the sounds and the gaps."""
    timing, total = version.design.timing, 0.0
    for item in items:
        total += sum(version.check_sounds[name].ms + INTERVAL_GAP_MS for name in item.intervals)
        if item.stimulus is None:
            continue
        length = version.sounds[item.stimulus - 1].ms
        if item.kind == "exposure" and version.clips and item.category is not None:
            clip = version.clips[item.category]
            length = max(length, 1000 * len(clip.frame_bytes) / clip.fps)
        total += length + (timing.gap_ms if item.kind == "sound" else timing.after_exposure_ms)
    return total


def expected_minutes(version: Version, until: str | None = None) -> float:
    """For a whole session, or up to the start of a part."""
    schedule = typical_schedule(version.design)
    items = schedule.items[: schedule.parts[until] if until else None]
    human_ms = HUMAN_MS | {"questionnaire": QUESTION_MS * len(version.design.questions)}
    human = sum(human_ms[item.kind] for item in items)
    return (played_ms(version, items) + human) / 60_000
