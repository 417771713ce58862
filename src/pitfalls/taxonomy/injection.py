"""A fault that was injected on purpose, and what its kind can do. `telemetry/` verifies its path."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class Effect(StrEnum):
    """How a fault shows in a call."""

    SLOW = "slow"
    FAILED = "failed"


# Words in the name of a kind. One that has neither sort, such as packet loss or a killed pod, can do both.
_ONLY_SLOWS = re.compile(r"delay|latency|slow|cpu|bandwidth")
_ONLY_FAILS = re.compile(r"exception|return|abort|status|error|corrupted")


@dataclass(frozen=True, slots=True, kw_only=True)
class Injection:
    case_id: str
    service: str  # or one of its pods
    kind: str  # in the record's own words
    start: datetime  # with its zone, as is the end
    end: datetime | None = None
    other_end: str = ""  # the second service of a fault on one link

    @property
    def effects(self) -> tuple[Effect, ...]:
        """What it can do to the calls of its own service. A slow call can still time out further up."""
        kind = self.kind.lower()
        if _ONLY_SLOWS.search(kind):
            return (Effect.SLOW,)
        if _ONLY_FAILS.search(kind):
            return (Effect.FAILED,)
        return tuple(Effect)
