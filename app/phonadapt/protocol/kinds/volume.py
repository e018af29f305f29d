"""Setting the volume on the two ends of the continuum."""

from phonadapt.protocol.kinds.base import Fields, Kind, Served
from phonadapt.protocol.schedule import Item
from phonadapt.study.design import Design


class Volume(Kind):
    def shown(self, served: Served, item: Item, keys_swapped: bool) -> Fields:
        return {"sounds": [served.public_ids[served.version.sounds[step].digest] for step in (0, -1)]}

    def human_ms(self, design: Design) -> float:
        return 8000
