"""What the telemetry says of an edge that an answer claims. `telemetry/` makes these, and the store keeps them."""

from dataclasses import dataclass
from enum import StrEnum


class Finding(StrEnum):
    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    NOT_OBSERVABLE = "not observable"


@dataclass(frozen=True, slots=True)
class Call:
    seconds: float  # that the caller waited
    failed: bool
    during: bool  # False for one of the baseline


@dataclass(frozen=True, slots=True)
class EdgeCheck:
    cause: str  # this and the next as the answer names them
    effect: str
    finding: Finding
    reason: str
    period: str = ""  # that was looked at, and where it comes from
    calls: tuple[Call, ...] = ()  # an even sample of those from the effect to the cause, for a plot
