"""The calls to one model that are in flight or held back: how many may fly at once, and what they wait for."""

import math
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

WAITING = "Waiting"  # the first word of every sentence about a wait
SLOW_REPLY = 20.0  # seconds without any reply, after which a job says that it waits for one
_ANSWERS_TO_WIDEN = 20


class Traffic:
    """Safe across threads, each of which makes one call at a time."""

    def __init__(self) -> None:
        self.answers = 0  # calls that have succeeded
        self._last_answer = 0.0
        self._width = math.inf  # calls that may be in flight
        self._answers_at_this_width = 0
        self._draining = 0  # threads that wait for every call to end
        self._flying: dict[int, float] = {}  # the call's start, by thread
        self._pauses: dict[int, tuple[float, str]] = {}  # the pause's end and its cause, by thread
        self._changed = threading.Condition()

    @property
    def in_flight(self) -> int:
        return len(self._flying)

    @contextmanager
    def slot(self) -> Iterator[None]:
        """Waits for room, and holds it for one call."""
        thread = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: self.in_flight < self._width and not self._draining)
            self._flying[thread] = time.monotonic()
        try:
            yield
        finally:
            with self._changed:
                del self._flying[thread]
                self._changed.notify_all()

    @contextmanager
    def drained(self) -> Iterator[None]:
        """Waits for the calls in flight to end, and lets none start until the block has."""
        with self._changed:
            self._draining += 1
            self._changed.wait_for(lambda: not self._flying)
            self._draining -= 1
            self._changed.notify_all()
            yield

    def narrow(self) -> None:
        """From within a slot: this call was one too many. As its fellows fail too, the width falls to one."""
        with self._changed:
            self._width = min(self._width, max(self.in_flight // 2, 1))
            self._answers_at_this_width = 0

    def count_answer(self) -> None:
        """After a stretch of answers one more call may fly, since it may have been a few long requests that crowded."""
        with self._changed:
            self.answers += 1
            self._last_answer = time.monotonic()
            self._answers_at_this_width += 1
            if self._answers_at_this_width >= _ANSWERS_TO_WIDEN:
                self._answers_at_this_width = 0
                self._width += 1

    def pause(self, seconds: float, cause: str, stop: threading.Event) -> None:
        """Sleeps, in plain view of `waiting`."""
        thread = threading.get_ident()
        with self._changed:
            self._pauses[thread] = (time.monotonic() + seconds, cause)
        stop.wait(seconds)
        with self._changed:
            del self._pauses[thread]

    def waiting(self) -> str:
        """What holds the calls up, as a sentence; or nothing, while replies come as they should."""
        now = time.monotonic()
        with self._changed:
            if self._pauses:
                end, cause = min(self._pauses.values())
                return f"{WAITING} {_duration(end - now)} to ask again: {cause}"
            quiet_since = max(self._last_answer, min(self._flying.values(), default=now))
        if now - quiet_since >= SLOW_REPLY:
            return f"{WAITING} for a reply: none has come for {_duration(now - quiet_since)}."
        return ""


def kind_of_wait(sentence: str) -> str:
    """What stays the same while a wait lasts or recurs: the sentence without its time and the provider's words."""
    return re.sub(r"\d+ \w+|\(.*", "", sentence)


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(round(seconds), 1)} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.0f} h"
