"""How long a session takes."""

from collections.abc import Iterable

from phonadapt.protocol.kinds import KINDS
from phonadapt.protocol.schedule import Item, typical_schedule
from phonadapt.study.version import Version


def played_ms(version: Version, items: Iterable[Item]) -> float:
    return sum(KINDS[item.kind].played_ms(version, item) for item in items)


def expected_minutes(version: Version, until: str | None = None) -> float:
    """For a whole session, or up to the start of a part."""
    schedule = typical_schedule(version.design)
    items = schedule.items[: schedule.parts[until] if until else None]
    human = sum(KINDS[item.kind].human_ms(version.design) for item in items)
    return (played_ms(version, items) + human) / 60_000
