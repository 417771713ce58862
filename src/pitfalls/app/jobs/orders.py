"""What a background job is to do, and who may ask for what."""

import re
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any
from urllib.parse import urlsplit

from pitfalls.llm.model_facts import is_listed
from pitfalls.taxonomy.errors import PitfallsError

# With this provider the name goes into the request's body alone. Others build the address from it.
_OPENAI_NAME = re.compile(r"openai/\w[\w.:-]*")


class Kind(StrEnum):
    """One job of each kind can run on a store at a time."""

    IMPORT = "import"
    JUDGE = "judge"
    LESSONS = "lessons"
    DISCOVERY = "discovery"


@dataclass(frozen=True, slots=True)
class Order:
    """It is kept in a file beside the store, so that the job can be resumed."""

    kind: Kind
    models: tuple[str, ...] = ()  # none for an import
    options: dict[str, Any] = field(default_factory=dict)  # the keywords of the job's method on `Workbench`
    paths: tuple[str, ...] = ()  # this and the next only for an import
    uploads: str = ""  # a temporary folder, which the job deletes when it ends

    def after_spending(self, dollars: float) -> "Order":
        """The same order with what is left of its budget."""
        budget = self.options.get("budget")
        if budget is None:
            return self
        return replace(self, options=self.options | {"budget": max(budget - dollars, 0.0)})


def check_order(order: Order, *, trusted: bool) -> None:
    """Someone who is not `trusted` has no say in where the server's keys go."""
    api_base = order.options.get("api_base") or ""
    if order.kind is not Kind.IMPORT and not order.models:
        raise PitfallsError("Name the model first, such as openai/gpt-4o.")
    if trusted:
        if "@" in api_base or urlsplit(api_base).query:
            raise PitfallsError("The API base is kept with the job, so put a key in the provider's variable instead.")
        return
    if api_base:
        raise PitfallsError("On a shared dashboard, only the server's own settings choose the API base.")
    for model in order.models:
        if not (is_listed(model) or _OPENAI_NAME.fullmatch(model)):
            raise PitfallsError(f'A shared dashboard takes a model that litellm lists, or openai/NAME, not "{model}".')
