"""Hours of the week, such as `mon-fri 18:00-07:00`."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Self

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_MINUTES = 24 * 60
_SPAN = re.compile(r"([a-z][a-z, -]*)?(?:(\d\d?):([0-5]\d) ?- ?(\d\d?):([0-5]\d))?")
_EXAMPLE = "write days, times or both, such as mon-fri 18:00-07:00, sat,sun or 09:00-24:00"


@dataclass(frozen=True)
class Hours:
    """A span that begins on each of `days`, Monday being 0. It may run on into the next."""

    days: frozenset[int]
    start_minute: int
    minutes: int

    @classmethod
    def parse(cls, text: str) -> Self:
        text = " ".join(text.lower().replace("\N{EN DASH}", "-").split())
        if not text or not (found := _SPAN.fullmatch(text)):
            raise ValueError(_EXAMPLE)
        start, end = 0, _DAY_MINUTES
        if found[2]:
            start, end = (60 * int(found[at]) + int(found[at + 1]) for at in (2, 4))
        if start >= _DAY_MINUTES or end > _DAY_MINUTES or start == end:
            raise ValueError("the times must differ, and lie from 00:00 to 24:00")
        days = frozenset(day for part in (found[1] or "mon-sun").split(",") for day in _days(part))
        return cls(days, start, (end - start) % _DAY_MINUTES or _DAY_MINUTES)

    def __contains__(self, local: datetime) -> bool:
        """By the clock on the wall, so a span keeps its times when summer time begins or ends."""
        minute = local.weekday() * _DAY_MINUTES + 60 * local.hour + local.minute
        starts = (day * _DAY_MINUTES + self.start_minute for day in self.days)
        return any((minute - start) % (7 * _DAY_MINUTES) < self.minutes for start in starts)


def _days(text: str) -> list[int]:
    first, dash, last = text.partition("-")
    start, end = _day(first), _day(last if dash else first)
    return [(start + step) % 7 for step in range((end - start) % 7 + 1)]


def _day(text: str) -> int:
    for number, name in enumerate(_DAYS):
        if len(text.strip()) >= 3 and name.startswith(text.strip()):
            return number
    raise ValueError(f"{text.strip()!r} is not a day: {_EXAMPLE}")
