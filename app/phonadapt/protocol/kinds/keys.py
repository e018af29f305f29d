"""Trying each key once."""

from phonadapt.protocol.kinds.base import Kind
from phonadapt.study.design import Design


class Keys(Kind):
    def human_ms(self, design: Design) -> float:
        return 4000
