"""What running feeds tell the user: a line when runs come, and each problem once and not in every round."""

import re
import threading
import time
from collections.abc import Callable

from pitfalls.app.importing.import_report import ImportReport
from pitfalls.taxonomy.plurals import counted

_REPEAT_AFTER_SECONDS = 3600
_MOST_REMEMBERED = 10_000
_WHICH_TRACES = re.compile(r" (?:otlp|phoenix|langfuse)/[\w-]+\.jsonl(?: and [\d,]+ more \w+)?")


class FeedLog:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._said_at: dict[str, float] = {}
        self._lock = threading.Lock()

    def report(self, report: ImportReport) -> None:
        *remarks, _ = str(report).splitlines()
        for remark in remarks:
            self.warn(remark)
        if report.added or report.completed or report.with_truth is not None:
            news = _news_in(report)
            with self._lock:
                self._say(f"{time.strftime('%H:%M:%S')} {news}")

    def warn(self, message: str) -> None:
        """The same remark on another trace is no news."""
        gist = _WHICH_TRACES.sub("", message)
        now = time.monotonic()
        with self._lock:
            if gist in self._said_at and now < self._said_at[gist] + _REPEAT_AFTER_SECONDS:
                return
            if len(self._said_at) == _MOST_REMEMBERED:
                self._said_at.clear()
            self._said_at[gist] = now
            self._say(message)


def _news_in(report: ImportReport) -> str:
    if report.with_truth is not None:
        return report.headline
    return f"{counted(report.added, 'run')} added, {report.completed:,} completed."
