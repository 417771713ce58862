"""The one shape that the adapters bring spans into, and the names of the attributes that they fill."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from pitfalls.importers.files.json_values import Object

# The reader knows the GenAI and OpenInference conventions. An adapter puts what its format says under these names.
KIND = "openinference.span.kind"
INPUT = "input.value"  # text, JSON in a string, or a decoded value
OUTPUT = "output.value"
MODEL = "llm.model_name"
TOKENS_IN = "llm.token_count.prompt"
TOKENS_OUT = "llm.token_count.completion"
COST = "llm.cost.total"
TOOL_NAME = "tool.name"
CALL_ID = "tool.id"
METADATA = "metadata"  # the user's own fields
TAGS = "tag.tags"  # a list of the user's words


class Event(NamedTuple):
    """Something that was logged during a span, such as a message or an exception."""

    name: str
    fields: Object


@dataclass(eq=False, slots=True)
class Span:
    """One stretch of work in a trace."""

    id: str
    parent: str = ""  # the id of the span around it; empty for a root
    name: str = ""
    start: datetime | None = None
    end: datetime | None = None  # None while it is still running
    attributes: Object = field(default_factory=dict)
    error: str | None = None  # None unless it failed, which it can do without a message
    events: list[Event] = field(default_factory=list)
    resource: Object = field(default_factory=dict)  # the attributes of the process that it ran in

    @property
    def order(self) -> datetime:
        """Sorts spans by their start, and those without one first."""
        return self.start or datetime.min

    def fill(self, attributes: Object) -> None:
        """Take those of the attributes that have a value, and that the span lacks."""
        for key, value in attributes.items():
            if value is not None and value != "":
                self.attributes.setdefault(key, value)


class LogRecord(NamedTuple):
    """An event that was exported apart from its span."""

    span_id: str
    event: Event


class Entry(NamedTuple):
    """A span that was found in a file. It is read only on request, since sorting files needs just its trace."""

    trace: str  # the trace's id; empty if the record does not give it
    read: Callable[[], Span | LogRecord]
