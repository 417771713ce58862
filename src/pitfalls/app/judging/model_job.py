"""A job of many model calls: made now, only counted, or handed over and taken back as files.

`classify`, `lessons` and `discover` each run as one.
"""

import hashlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Self, TextIO, TypeVar

from pitfalls.app.user_files import read_text, replacing
from pitfalls.llm.asking import Asker, Pending, Request
from pitfalls.llm.batches import Responses, goes_without_temperature, read_responses, request_line
from pitfalls.llm.budget import Budget, BudgetReached
from pitfalls.llm.chat import FatalModelError, Message, ModelError, Reply, Schema, Stopped, prompt_tokens
from pitfalls.llm.client import ModelClient
from pitfalls.llm.model_facts import facts_of
from pitfalls.llm.workers import in_threads
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError, UnreadableFile
from pitfalls.taxonomy.plurals import counted

Item = TypeVar("Item")
Result = TypeVar("Result")
_SAVE_EVERY = 2.0  # seconds; replies are on disk at once, so a kill in between costs nothing
_BATCH_REQUESTS, _BATCH_BYTES = 50_000, 200_000_000  # the most that OpenAI takes in one batch


@dataclass(frozen=True, slots=True, kw_only=True)
class CallOptions:
    """How a job's requests get their answers."""

    api_base: str | None = None  # the address of a server to ask in place of the provider's own
    concurrency: int = 8  # calls at a time
    timeout: float = 300.0  # seconds for the whole of one call
    budget: float | None = None  # US dollars
    dry_run: bool = False  # only count and price the requests
    write_requests: Path | None = None  # put them in this batch file
    read_responses: Path | None = None  # take their answers from this one

    @property
    def live(self) -> bool:
        """Whether a model is called."""
        return not (self.dry_run or self.write_requests or self.read_responses)


@dataclass(slots=True)
class JobReport:
    """What has become of a job's items so far."""

    total: int = 0  # items that had work left
    done: int = 0
    skipped: int = 0  # items that had none
    prepared: int = 0  # items that wait for replies to their open requests
    failed: dict[str, str] = field(default_factory=dict)  # the cause, by topic
    stopped: str = ""  # why the job ended early
    interrupted: bool = False  # and that was the user's doing, not the budget's
    cost: float = 0.0  # US dollars spent; or, for the open requests, estimated
    unpriced: set[str] = field(default_factory=set)  # the models that `cost` leaves out
    open_requests: dict[str, str] = field(default_factory=dict)  # the topic, by id; only when no model is called
    tokens_in: int = 0  # these two are estimates for the open requests
    tokens_out: int = 0
    left_out: dict[str, set[str]] = field(default_factory=dict)  # by model: "schema" or "temperature", if not sent
    warnings: list[str] = field(default_factory=list)
    waiting: str = ""  # what holds the job up right now, as a sentence

    @property
    def left(self) -> int:
        return self.total - self.done - len(self.failed)

    def progress_text(self) -> str:
        """How far the job is, and then what it waits for, if anything."""
        return ". ".join(filter(None, [self.count_text(), self.waiting]))

    def count_text(self) -> str:
        failed = f", {len(self.failed):,} failed" if self.failed else ""
        cost = "price unknown" if self.unpriced else self.cost_text()
        return f"{self.done + self.prepared:,} of {self.total:,}{failed}, {cost}"

    def estimate_text(self, thing: str) -> str:
        calls = counted(len(self.open_requests), "call")
        return (
            f"{counted(self.total, thing)}, {calls}, about {self.tokens_in:,} tokens in and "
            f"{self.tokens_out:,} out.\nEstimated cost: {self.cost_text()}. Repair calls and a reasoning model's "
            "thinking come on top."
        )

    def cost_text(self) -> str:
        """Never a zero for a price that is not known."""
        dollars = _dollars(self.cost)
        if not self.unpriced:
            return dollars
        unknown = f"no known price for {', '.join(sorted(self.unpriced))}"
        return f"{dollars}, and {unknown}" if self.cost else f"unknown ({unknown})"


class ModelJob:
    """Use it in a `with` block, and call `run` once for each stage of the work.

    The work is a plain function that puts `Request`s to an `Asker`. It must ask the same again when it is
    run again: that is how saved replies and files of responses find their place.
    """

    def __init__(
        self,
        store: Store,
        options: CallOptions,
        progress: Callable[[JobReport], None] = lambda _: None,
        stop: threading.Event | None = None,
        context: int | None = None,
    ) -> None:
        """`context` is the tokens that the user says a model can read."""
        _check(options)
        self.options = options
        self.report = JobReport()
        self.responses = _read(options.read_responses) if options.read_responses else Responses({}, [])
        self._folder = Path(f"{store.path}.replies")
        self._progress = progress
        self._stop = stop or threading.Event()
        self._context = context
        self._budget = Budget(options.budget)
        self._fatal: FatalModelError | None = None
        self._written_for: set[str] = set()  # the models in the file of requests
        self._clients: dict[str, ModelClient] = {}
        self._connecting = threading.Lock()
        self._file: TextIO | None = None
        self._held = ExitStack()
        self._claimed: set[str] = set()
        call = self._call if options.live else None
        self._asker = Asker(
            self._folder,
            call=call,
            responses=self.responses.by_request,
            on_open=self._count,
            on_response=self._note_batched,
        )

    def __enter__(self) -> Self:
        if self.options.write_requests and not self.options.dry_run:
            self._file = self._held.enter_context(self._requests_file(self.options.write_requests))
        return self

    def __exit__(self, *error: object) -> None:
        self._held.__exit__(*error)  # type: ignore[arg-type]
        self.report.warnings += self._warnings_about_calls()
        if lines := self.responses.bad_lines:
            self.report.warnings.append(f"Lines that are no response: {len(lines)}, the first being line {lines[0]}.")
        if unused := len(self.responses.by_request.keys() - self._asker.matched):
            self.report.warnings.append(
                f"Responses that were not needed: {unused}. They were read before, or are for other runs or "
                "options, or their run or its rubric has changed."
            )

    def _warnings_about_calls(self) -> Iterator[str]:
        for model, names in self.report.left_out.items():
            yield f"{model} was asked without the {' and the '.join(sorted(names))}."
        for model, client in self._clients.items():
            if client.undercounts:
                yield f"{model} counted far fewer tokens than it was sent. Check that its server does not cut prompts."
        if lost := self._budget.lost_calls:
            estimate = self._budget.lost_cost
            counted = f" The cost includes an estimate of {_dollars(estimate)} for them." if estimate else ""
            yield f"Calls that broke off, timed out or were given up, and may have been billed: {lost:,}.{counted}"

    def claim(self, name: str) -> None:
        """Keeps a second job of this name out until this one ends, since both would pay for the same calls."""
        import filelock

        if self.options.dry_run or name in self._claimed:
            return
        self._claimed.add(name)
        self._folder.mkdir(exist_ok=True)
        digest = hashlib.sha256(name.encode()).hexdigest()[:12]
        try:
            self._held.enter_context(filelock.FileLock(self._folder / f"{digest}.lock", timeout=0))
        except filelock.Timeout:
            raise PitfallsError(f"Another job is already running {name} on this store.") from None

    def run(
        self,
        items: Iterable[tuple[str, Item]],
        total: int,
        work: Callable[[Item, Asker], Result],
        save: Callable[[list[Result]], None],
    ) -> None:
        """Does the work for each (topic, item), and hands the results to `save` in batches.

        An item's requests must carry its topic. Its saved replies are deleted once its result is saved.
        """
        self.report.total += total
        unsaved: dict[str, Result] = {}
        due = time.monotonic() + _SAVE_EVERY
        concurrency = self.options.concurrency if self.options.live else 1
        # Going on with cheaper runs once the budget is reached would spoil the random sample.
        items = takewhile(lambda _: not self.report.stopped, items)
        try:
            self._progress(self.report)
            for outcomes in in_threads(lambda pair: work(pair[1], self._asker), items, concurrency, self._stop):
                by_topic = [(topic, result) for (topic, _), result in outcomes]
                # All results are kept before any is recorded, since recording an unforeseen error raises it.
                unsaved |= {topic: result for topic, result in by_topic if not isinstance(result, Exception)}
                for topic, result in by_topic:
                    self._record(topic, result)
                if time.monotonic() >= due:
                    self._save(unsaved, save)
                    due = time.monotonic() + _SAVE_EVERY
                self._look_at_calls()
                self._progress(self.report)
        except BaseException:
            self._stop.set()
            raise
        finally:
            self.report.waiting = ""
            self._save(unsaved, save)
        if self._fatal:
            raise self._fatal
        if self._stop.is_set() and self.report.left and not self.report.stopped:
            self.report.stopped = "Stopped."
            self.report.interrupted = True

    def _look_at_calls(self) -> None:
        """Brings the cost up to date, and what the job waits for."""
        if not self.options.live:
            return
        clients = list(self._clients.values())
        self.report.cost = self._budget.spent
        self.report.unpriced = {client.model for client in clients if not client.is_priced}
        waits = filter(None, [client.traffic.waiting() for client in clients])
        self.report.waiting = next(waits, "")

    def _record(self, topic: str, result: object) -> None:
        """Puts one item's outcome in the report, or raises an error that nobody foresaw."""
        if isinstance(result, FatalModelError):
            self._stop.set()  # the calls in flight are paid for, and get their few seconds
            self._fatal = self._fatal or result
        elif isinstance(result, ModelError):
            self.report.failed[topic] = str(result)
        elif not isinstance(result, Exception):
            self.report.done += 1
        elif isinstance(result, Pending):
            self.report.prepared += 1
        elif not isinstance(result, Stopped):
            raise result

    def _save(self, unsaved: dict[str, Result], save: Callable[[list[Result]], None]) -> None:
        batch = dict(unsaved)
        unsaved.clear()
        if batch and not self.options.dry_run:
            save(list(batch.values()))
            for topic in batch:
                self._asker.forget(topic)

    def _call(self, model: str, messages: Sequence[Message], schema: Schema, temperature: float | None) -> Reply:
        if self.report.stopped:
            raise Stopped(self.report.stopped)
        with self._connecting:
            if model not in self._clients:
                self._clients[model] = ModelClient(
                    model,
                    api_base=self.options.api_base,
                    timeout=self.options.timeout,
                    budget=self._budget,
                    stop=self._stop,
                    context=self._context,
                )
        try:
            reply = self._clients[model].complete(messages, schema=schema, temperature=temperature)
        except BudgetReached as reached:
            self.report.stopped = self.report.stopped or str(reached)  # at once, before this thread takes another item
            raise
        if reply.left_out:
            self.report.left_out.setdefault(model, set()).update(reply.left_out)
        return reply

    def _count(self, request: Request) -> None:
        """Adds a request that has no answer yet to the estimate, and to the file of requests."""
        tokens = prompt_tokens(request.messages)
        self.report.open_requests[request.id] = request.topic
        self.report.tokens_in += tokens
        self.report.tokens_out += request.reply_tokens
        cost = facts_of(request.model).cost(tokens, request.reply_tokens)
        self.report.cost += cost or 0.0
        if cost is None:
            self.report.unpriced.add(request.model)
        if self._file:
            self._file.write(request_line(request))
            self._written_for.add(request.model)
            self._note_batched(request)

    def _note_batched(self, request: Request) -> None:
        if goes_without_temperature(request):
            self.report.left_out.setdefault(request.model, set()).add("temperature")

    @contextmanager
    def _requests_file(self, path: Path) -> Iterator[TextIO]:
        """The file appears whole or not at all, and takes the place of nothing but earlier requests."""
        if path.is_dir() or not path.parent.is_dir():
            raise PitfallsError(f"{path} cannot be written: give a file's name, in a folder that exists.")
        if _holds_something_else(path):
            raise PitfallsError(f"{path} exists and is no file of requests. Choose another name.")
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
            yield file
        if len(self.report.open_requests) > _BATCH_REQUESTS or path.stat().st_size > _BATCH_BYTES:
            self.report.warnings.append("OpenAI takes 50,000 requests or 200 MB a batch. Split the file by lines.")
        if len(self._written_for) > 1:
            self.report.warnings.append(
                f"The file holds requests to {' and '.join(sorted(self._written_for))}, and OpenAI takes one model a "
                'batch. Split its lines by "model", and read each file of responses.'
            )


def _dollars(cost: float) -> str:
    is_small = 0 < cost < 0.1
    return f"${cost:.4f}" if is_small else f"${cost:,.2f}"


def _check(options: CallOptions) -> None:
    in_range = options.concurrency >= 1 and options.timeout > 0 and (options.budget or 0) >= 0
    if not in_range:
        raise PitfallsError("The concurrency and the time-out must be above zero, and the budget not below.")
    if options.budget is not None and (options.write_requests or options.read_responses):
        raise PitfallsError("A budget cannot be kept for requests in a file. Use --dry-run and --limit instead.")


def _holds_something_else(path: Path) -> bool:
    """Whether there is a file here that is neither empty nor one of requests."""
    if not path.exists():
        return False
    with path.open("rb") as file:
        start = file.read(200)
    return bool(start.strip()) and b'"method"' not in start


def _read(path: Path) -> Responses:
    try:
        return read_responses(read_text(path))
    except UnreadableFile as error:
        raise PitfallsError(f"{path}: {error}") from None
