"""What a store is to be fed from. Commands make one, so it is quick to import."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Tracer(StrEnum):
    """A tracing server that can be pulled from. Its client is the extra of the same name."""

    PHOENIX = "phoenix"
    LANGFUSE = "langfuse"


@dataclass(frozen=True, kw_only=True)
class FeedPlan:
    paths: Sequence[Path] = ()
    tracer: Tracer | None = None
    watch: bool = False  # go on taking what is new in the paths, in the truth's file and on the tracer
    listen: int | None = None  # the port for OTLP
    host: str = "127.0.0.1"
    token: str | None = None

    @property
    def goes_on(self) -> bool:
        return self.watch or self.listen is not None
