"""Local times without a zone, as epoch seconds."""

from __future__ import annotations

from datetime import date, datetime, timedelta

DAY = timedelta(days=1)
# How far a line may lag behind the one before it without the clocks having gone back.
_DISORDER = 180


def midnight(day: date) -> int:
    return int(datetime(day.year, day.month, day.day).timestamp())


class Clock:
    """Follows one log, whose order tells the two passes of autumn's repeated hour apart."""

    def __init__(self) -> None:
        self._last = 0

    def minute(self, day: date, hour: int, minute: int) -> int:
        local = datetime(day.year, day.month, day.day, hour, minute)
        seconds = int(local.timestamp())
        if seconds < self._last - _DISORDER:
            seconds = max(seconds, int(local.replace(fold=1).timestamp()))
        self._last = seconds
        return seconds
