"""Telling receivers that a camera is down, blind or poor, and that it is back, without a flood."""

import uuid
from collections import defaultdict
from typing import Any

from kgwatch.edge.ingest.feed import Condition
from kgwatch.video.blindness import BLIND_AFTER_S

type Notice = dict[str, Any]

_FIRST_WAIT_S, _LONGEST_WAIT_S, _WAIT_GROWTH = 5.0, 3600.0, 4
_MEMORY_S = 12 * 3600.0


class CameraNotices:
    """Trouble is told at once. Any change after that must last, and longer each time of late.

    So a camera that keeps coming and going stays reported as in trouble until it has settled.
    """

    def __init__(self, latest: dict[str, Notice]) -> None:
        self.latest = latest
        """What receivers were last told of each camera, by an earlier run too."""
        self._states: dict[str, tuple[str, float]] = {}
        self._changes_s: defaultdict[str, list[float]] = defaultdict(list)
        self._unproven = {name for name, notice in latest.items() if notice["state"] == "blind"}

    def due(self, name: str, condition: Condition, now_s: float) -> Notice | None:
        """Call it every second or so. A camera that is well from the start is no news."""
        if condition.state == "connecting":
            return None
        state = "down" if condition.state == "stalled" else condition.state
        if self._states.get(name, ("", 0))[0] != state:
            self._states[name] = state, now_s
        told = self.latest[name]["state"] if name in self.latest else None
        if state == told:
            self._unproven.discard(name)
            return None
        if told not in (None, "streaming"):
            changes = [at for at in self._changes_s[name] if now_s - at < _MEMORY_S]
            wait_s = min(_FIRST_WAIT_S * _WAIT_GROWTH ** len(changes), _LONGEST_WAIT_S)
            if name in self._unproven:  # After a restart, it takes this long to find it blind.
                wait_s += 1.5 * BLIND_AFTER_S
            if now_s - self._states[name][1] < wait_s:
                return None
            self._changes_s[name] = [*changes, now_s]
            self._unproven.discard(name)
        notice_id = uuid.uuid4().hex[:16]
        self.latest[name] = {
            "message_id": f"{notice_id}-1",
            "id": notice_id,
            "sequence": 1,
            "type": "camera",
            "camera": name,
            "time": condition.since,
            "state": state,
            "problem": condition.problem,
        }
        return self.latest[name] if told or state != "streaming" else None
