"""Getting the answer to a request: from a saved reply, from the model, or from a file of responses.

The judge and the proposals put their requests to an `Asker`, which `ModelJob` makes.
"""

import hashlib
import json
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pitfalls.llm.chat import ContextOverflow, FatalModelError, Message, ModelError, Reply, Schema
from pitfalls.llm.cut_prompts import CutPrompt, was_cut
from pitfalls.llm.replies import Unusable

Answer = TypeVar("Answer")
TRIES = 5  # replies to one request that may be unusable
_NUDGE = "\n\nAn earlier reply to this could not be read. Give the JSON object alone, whole, with short texts."


@dataclass(frozen=True, kw_only=True)
class Request:
    topic: str  # what it is about, such as a run's id
    model: str
    messages: tuple[Message, ...]
    schema: Schema
    sample: int = 0  # tells requests apart that are otherwise the same
    temperature: float | None = 0.0
    reply_tokens: int = 1000  # the expected length of the reply, for estimates

    @cached_property
    def id(self) -> str:
        """The same for the same question on any machine. It is a batch's `custom_id`, and names a saved reply."""
        settings = json.dumps([self.topic, self.model, self.sample, self.temperature])
        digest = hashlib.sha256(settings.encode())
        for message in self.messages:
            digest.update(b"\0" + message.content.encode("utf-8", "replace"))
        safe_topic = re.sub(r"[^A-Za-z0-9_-]", "", self.topic)
        return f"{safe_topic[:32]}-{digest.hexdigest()[:16]}"


class Pending(Exception):
    """The request has to be answered elsewhere first."""


class Asker:
    """Asks nothing twice: a usable reply is on disk before anything is made of it, until `forget`.

    With `call`, it asks the model. Without, it looks in `responses`, hands the requests that are still
    open to `on_open`, and raises `Pending`. Those that have a response go to `on_response`.
    """

    def __init__(
        self,
        folder: Path,
        *,
        call: Callable[[str, Sequence[Message], Schema, float | None], Reply] | None = None,
        responses: Mapping[str, Sequence[Reply | ModelError]] | None = None,
        on_open: Callable[[Request], None] = lambda _: None,
        on_response: Callable[[Request], None] = lambda _: None,
    ) -> None:
        self._folder = folder
        self._call = call
        self.live = call is not None
        self._responses = responses or {}
        self._on_open = on_open
        self._on_response = on_response
        self._used: defaultdict[str, set[str]] = defaultdict(set)  # the files of saved replies, by topic
        self.matched: set[str] = set()  # the ids in `responses` that something asked for

    def ask(self, request: Request, read: Callable[[str], Answer]) -> Answer:
        """What `read` makes of the reply's text. It raises `Unusable` to have the request asked again."""
        path = self._folder / f"{request.id}.txt"
        self._used[request.topic].add(path.name)
        if request.id in self._responses:
            self.matched.add(request.id)
            self._on_response(request)
        with suppress(FileNotFoundError, UnicodeDecodeError, Unusable):
            return read(path.read_text("utf-8"))
        failure = None
        for reply in self._replies(request):
            if isinstance(reply, ModelError):
                failure = reply
                continue
            try:
                answer = read(reply.text)
            except Unusable as error:
                failure = Unusable("The reply was cut off before it gave an answer.") if reply.cut_off else error
            else:
                self._save(path, reply.text)
                return answer
        if not self.live:
            self._on_open(request)
        raise failure or Pending()

    def forget(self, topic: str) -> None:
        """Deletes the saved replies on a topic, once what was made of them is in the store."""
        for name in self._used.pop(topic, ()):
            (self._folder / name).unlink(missing_ok=True)

    def _replies(self, request: Request) -> Iterable[Reply | ModelError]:
        """The replies to try in turn. A call is made only when the one before it was of no use."""
        for response in self._responses.get(request.id, ()):
            if isinstance(response, Reply) and was_cut(response.tokens_in, request.messages):
                yield CutPrompt(response.tokens_in, request.messages)
            else:
                yield response
        if not self._call:
            return
        yield self._call(request.model, request.messages, request.schema, request.temperature)
        *earlier, last = request.messages
        nudged = [*earlier, Message("user", last.content + _NUDGE)]
        for _ in range(TRIES - 1):
            yield self._call(request.model, nudged, request.schema, None)

    def _save(self, path: Path, text: str) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{threading.get_ident()}.part")
        unfinished.write_text(text, "utf-8", "replace")
        unfinished.replace(path)


def together(questions: Iterable[Callable[[], Answer]]) -> list[Answer]:
    """The answers to questions that do not depend on each other, all tried before any failure is raised.

    So one batch holds them all, and each reply that did come is saved.
    """
    answers: list[Answer] = []
    problems: list[Exception] = []
    for question in questions:
        try:
            answers.append(question())
        except (ContextOverflow, FatalModelError):
            raise
        except (Pending, ModelError) as problem:
            problems.append(problem)
    if problems:
        failures = [problem for problem in problems if not isinstance(problem, Pending)]
        raise (failures or problems)[0]
    return answers
