"""Starting a plan's feeds, keeping them going, and stopping them with nothing left behind. `Workbench` calls it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pitfalls.app.feeding.feed_log import FeedLog
from pitfalls.app.feeding.feed_plan import FeedPlan
from pitfalls.app.feeding.feeds import Feed, PulledSpans, ReceivedSpans, WatchedFiles, WatchedTruth
from pitfalls.app.feeding.inbox import Inbox
from pitfalls.app.importing.import_job import Progress, check_options
from pitfalls.app.importing.import_options import ImportOptions
from pitfalls.app.listening import url_of
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError, describe

_SECONDS_AFTER_A_FAILURE = 5
_IDLE_SHARE = 10  # a feed that finds nothing rests this many times as long as it took to look


@contextmanager
def feeding(
    store: Store, plan: FeedPlan, options: ImportOptions, say: Callable[[str], None], progress: Progress | None
) -> Iterator[None]:
    """Take in what there is, and then what comes for as long as the block lasts. Only a failure at first raises."""
    has_runs = bool(plan.paths or plan.tracer or plan.listen)
    check_options(options, has_runs=has_runs)
    for path in plan.paths:
        if not path.expanduser().exists():
            raise PitfallsError(f"{path}: No such file or directory.")
    stopping = threading.Event()
    log = FeedLog(say)
    with ExitStack() as stack:

        def start(feed: Feed) -> None:
            if plan.watch:
                for report in feed.round(progress):
                    log.report(report)
                stack.enter_context(_going_on(feed, stopping, log))
            else:
                _once(feed, say, progress)

        if plan.paths:
            start(WatchedFiles(store, plan.paths, options))
        if plan.tracer:
            inbox = Inbox(store.path, plan.tracer)
            stack.enter_context(inbox.held())
            start(PulledSpans(store, inbox, options, plan.tracer, stopping))
        if options.truth:
            about_truth = ImportOptions(encoding=options.encoding) if has_runs else options
            start(WatchedTruth(store, Path(options.truth), about_truth))
        if plan.listen:
            stack.enter_context(_listening(store, plan, options, stopping, log))
        if plan.watch:
            watched = filter(None, [*plan.paths, plan.tracer, options.truth])
            say(f"Watching {', '.join(map(str, watched))}")
        yield


def _once(feed: Feed, say: Callable[[str], None], progress: Progress | None) -> None:
    found_any = False
    for report in feed.round(progress):
        say(str(report))
        found_any = True
    if not found_any:
        say("Nothing is new.")


@contextmanager
def _listening(
    store: Store, plan: FeedPlan, options: ImportOptions, stopping: threading.Event, log: FeedLog
) -> Iterator[None]:
    """The port opens at once, and what an earlier receiver left is imported meanwhile."""
    from pitfalls.app.feeding.receiver import PATH, receiving

    assert plan.listen is not None
    inbox = Inbox(store.path, "otlp")
    feed = ReceivedSpans(store, inbox, options)
    with inbox.held():
        with receiving(inbox, plan.host, plan.listen, plan.token, log.warn), _going_on(feed, stopping, log):
            log.warn(f"Receiving spans at {url_of(plan.host, plan.listen)}{PATH}")
            yield
        _round(feed, log)  # for the spans that were acknowledged last


@contextmanager
def _going_on(feed: Feed, stopping: threading.Event, log: FeedLog) -> Iterator[None]:
    """Run the feed's rounds in a thread. When the block ends, the round under way is finished."""

    def run() -> None:
        pause = feed.pause
        while not stopping.wait(pause):
            pause = _round(feed, log)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _round(feed: Feed, log: FeedLog) -> float:
    """Gives the seconds to wait before the next. No failure ends a feed: a disk or a server can come back."""
    began = time.thread_time()
    found_any = False
    try:
        for report in feed.round():
            log.report(report)
            found_any = True
    except Exception as error:
        log.warn(f"Error, will try again: {describe(error)}")
        return max(feed.pause, _SECONDS_AFTER_A_FAILURE)
    return feed.pause if found_any else max(feed.pause, _IDLE_SHARE * (time.thread_time() - began))
