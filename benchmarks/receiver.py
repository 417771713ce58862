"""How many spans a second `ui --listen` takes while someone uses the dashboard, and what a kill loses.

    python -m benchmarks.receiver [--rate 2000] [--seconds 30] [--store COPY_OF_THIS]

The spans are synthetic, made by the OpenTelemetry SDK beforehand, and sent as its exporter sends them.
"""

import argparse
import shutil
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx

import pitfalls
from tests.browsing import free_port, launch_browser, settle, wait_for_port
from tests.traced_agent import PROTOBUF, eventually, listening, request_of, spans_of

LOOKS = 4
SPANS_IN_A_TRACE = 2 * LOOKS + 2
SPANS_IN_A_REQUEST = 512  # the SDK's default, so most requests end in the middle of a trace
SENDERS = 4
PAGES = {"": ".pf-heat", "runs": ".pf-runs"}  # each with what shows that it has been drawn


def requests_for(spans: int, prefix: str) -> list[bytes]:
    output = "\n".join(f"cache-{n} cpu 9{n}% mem {n}12Mi evictions {n * 977}" for n in range(10))
    made = spans_of(*(f"{prefix}-{n}" for n in range(spans // SPANS_IN_A_TRACE)), looks=LOOKS, output=output)
    return [request_of(made[start : start + SPANS_IN_A_REQUEST]) for start in range(0, len(made), SPANS_IN_A_REQUEST)]


def send(url: str, requests: list[bytes], rate: float) -> dict[int, float]:
    """How long each acknowledged request took, by its position. None is sent before it is due."""
    began = time.monotonic()
    seconds = {}

    def post(position: int) -> None:
        time.sleep(max(0, began + position * SPANS_IN_A_REQUEST / rate - time.monotonic()))
        sent = time.monotonic()
        with suppress(httpx.TransportError):
            if http.post(url, content=requests[position], headers=PROTOBUF).status_code == 200:
                seconds[position] = time.monotonic() - sent

    with httpx.Client(timeout=10) as http, ThreadPoolExecutor(SENDERS) as senders:  # the exporter's time-out
        list(senders.map(post, range(len(requests))))
    return seconds


def whole_runs(store: Path, prefix: str) -> int:
    query = f"SELECT count(*) AS n FROM runs WHERE case_id LIKE '{prefix}-%' AND tokens_in = {10 * (LOOKS + 1)}"
    return int(pitfalls.open(store).sql(query)["n"][0])


def browse(page, port: int, name: str) -> float:
    began = time.monotonic()
    page.goto(f"http://127.0.0.1:{port}/{name}")
    page.locator(PAGES[name]).first.wait_for()
    settle(page)
    return time.monotonic() - began


def under_use(store: Path, rate: int, seconds: int) -> None:
    spans, port = rate * seconds, free_port()
    requests = requests_for(spans, "load")
    with listening(store, "ui", "--port", port) as (server, url), launch_browser() as browser:
        wait_for_port(port, server)
        send(url, requests_for(500, "first"), rate)
        eventually(lambda: whole_runs(store, "first") == 50)
        page = browser.new_page()
        idle = [browse(page, port, name) for name in [*PAGES] * 3][len(PAGES) :]
        loaded = []
        with ThreadPoolExecutor(1) as background:
            began = time.monotonic()
            sending = background.submit(lambda: (send(url, requests, rate), time.monotonic()))
            while not sending.done():
                loaded.append(browse(page, port, list(PAGES)[len(loaded) % len(PAGES)]))
        answers, sent = sending.result()
        assert len(answers) == len(requests), f"only {len(answers)} of {len(requests)} requests were acknowledged"
        while whole_runs(store, "load") < spans // SPANS_IN_A_TRACE:
            time.sleep(1)
        stored = time.monotonic()
    print(f"{spans:,} spans of {sum(map(len, requests)) / spans:,.0f} bytes, offered at {rate:,} a second")
    print(
        f"acknowledged: {spans / (sent - began):,.0f} a second; the slowest answer took {max(answers.values()):.2f} s"
    )
    print(f"all were runs in the store {stored - sent:.1f} s after the last")
    print(f"opening a page, median: {statistics.median(loaded):.1f} s, and {statistics.median(idle):.1f} s when idle")


def under_kills(store: Path, rate: int, kills: int) -> None:
    """Only what was not acknowledged is sent again, so a lost span would leave a run short."""
    spans = rate * (2 * kills + 1)
    waiting = requests_for(spans, "kill")
    for kill in range(kills + 1):
        with listening(store) as (server, url):
            if kill < kills:
                threading.Timer(1.2 + kill * 0.13, server.kill).start()
            acknowledged = send(url, waiting[:12] if kill < kills else waiting, rate)
            waiting = [request for position, request in enumerate(waiting) if position not in acknowledged]
            if kill == kills:
                server.terminate()
            server.wait()
    whole = whole_runs(store, "kill")
    print(f"after {kills} kills under load: {whole:,} of {spans // SPANS_IN_A_TRACE:,} runs are whole")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=2000)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--kills", type=int, default=8)
    parser.add_argument("--store", type=Path, help="start from a copy of this store")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "pitfalls.duckdb")
        if given.store:
            shutil.copy(given.store, store)
        under_use(store, given.rate, given.seconds)
        if given.kills:
            under_kills(store, given.rate, given.kills)


if __name__ == "__main__":
    main()
