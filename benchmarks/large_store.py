"""How quickly a store of 100,000 runs answers, in commands and in a real browser.

    python benchmarks/large_store.py FOLDER_OF_RUNS STORE [--runs 100000]

A missing STORE is filled through the Python API with the real runs, each copy with its own letters and digits so that
copies do not compress into each other, and with twelve random verdicts and a decisive step a run from a judge named
`synthetic`. Times are medians. Each is of a question that has not been asked before, so none comes from a cache.
"""

import argparse
import json
import os
import random
import statistics
import string
import sys
import tempfile
import time
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pitfalls
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.runs_db.runs.run_queries import list_runs, run_ids
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.catalogue import PITFALLS
from pitfalls.taxonomy.decisive import DECISIVE_QUESTION
from pitfalls.taxonomy.label import Occurrence, Verdict
from tests.browsing import launch_browser, serving, settle
from tests.builders import a_label

MODELS = 5
CONFIGS = 4
RUNS_LABELLED_AT_ONCE = 5000
FINDING_AND_RATES = '.pf-finding, [class*="st-key-chart-rates"] .js-plotly-plot'


def copies(real):
    """The real runs again and again without end, so that each case is run by every model under every config."""
    for copy in count():
        chance = random.Random(copy)
        letters = shuffled(string.ascii_lowercase, chance)
        digits = shuffled(string.digits, chance)
        for run in real:
            yield replace(
                run,
                id="",
                steps=[scrambled(step, letters, digits) for step in run.steps],
                model=f"model-{copy % MODELS}",
                config=f"config-{copy // MODELS % CONFIGS}",
                case_id=f"{run.case_id}-{copy // (MODELS * CONFIGS)}",
                synthetic=True,
            )


def shuffled(characters, chance):
    """A table for str.translate that swaps these characters among themselves."""
    return str.maketrans(characters, "".join(chance.sample(characters, len(characters))))


def scrambled(step, letters, digits):
    """Code and output keep their letters, so that the rules still find what they look for."""
    return replace(
        step,
        analysis=step.analysis.translate(letters),
        instruction=step.instruction.translate(letters),
        summary=step.summary.translate(letters),
        code=step.code.translate(digits),
        output=step.output.translate(digits),
    )


def real_runs(data):
    with tempfile.TemporaryDirectory() as scratch:
        source = pitfalls.open(Path(scratch, "real.duckdb"))
        source.import_paths(data)
        with_steps = source.runs().query("steps > 0")
        return [source.run(run_id) for run_id in with_steps["run_id"]]


def random_label(run_id, pitfall, chance):
    return a_label(
        run_id,
        pitfall.id,
        chance.choice(["present", "absent", "absent"]),
        author="synthetic",
        reason=f"Reason {chance.random()}",
        confidence=chance.uniform(0.5, 1),
        occurrences=(Occurrence(step=1, quote="pandas"),),
    )


def random_decisive_step(run_id, chance):
    label = random_label(run_id, DECISIVE_QUESTION, chance)
    return replace(label, verdict=Verdict.PRESENT, cause=chance.choice(PITFALLS).id)


def fill(real, path, size):
    runs = islice(copies(real), size)
    ids = pitfalls.open(path).add_runs(runs)
    chance = random.Random(0)
    for start in range(0, len(ids), RUNS_LABELLED_AT_ONCE):
        labels = []
        for run_id in ids[start : start + RUNS_LABELLED_AT_ONCE]:
            labels += [random_label(run_id, pitfall, chance) for pitfall in PITFALLS]
            labels.append(random_decisive_step(run_id, chance))
        add_labels(Store(path), labels)


def median_seconds(action, inputs):
    times = []
    for each in inputs:
        start = time.perf_counter()
        action(each)
        times.append(time.perf_counter() - start)
    return summary(times)


def summary(times):
    return {"median": round(statistics.median(times), 2), "most": round(max(times), 2)}


# Timed in the page, since Playwright looks only twice a second once it has waited a little.
STOPWATCH = """([selector, untilIdle]) => {
    const shown = element => element.textContent + [...element.querySelectorAll("[title]")].map(each => each.title);
    const texts = () => [...document.querySelectorAll(selector)].map(shown);
    const before = texts();
    const finished = now => before.every((text, n) => now[n] && now[n] !== text)
        && (!untilIdle || document.querySelector('[data-testid="stApp"][data-test-script-state="notRunning"]'));
    window.seconds = new Promise((resolve, reject) => addEventListener("pointerdown", ({timeStamp}) => {
        setTimeout(reject, 30000, `${selector} did not change`);
        const painted = () => resolve((performance.now() - timeStamp) / 1000);
        const look = () => finished(texts()) ? requestAnimationFrame(() => setTimeout(painted)) : setTimeout(look, 20);
        look();
    }, {once: true, capture: true}));
}"""


def until_redrawn(page, selector, control, until_idle=True):
    """Seconds from a click on `control` until all that `selector` finds shows something new, and the page is idle."""
    control.hover()
    page.evaluate(STOPWATCH, [selector, until_idle])
    control.click()
    seconds = page.evaluate("window.seconds")
    settle(page)
    return seconds


def time_filter_change(page, field, value, whole):
    page.get_by_role("combobox", name=field).click()
    settle(page)
    selector = f"{FINDING_AND_RATES}, .pf-heat" if whole else FINDING_AND_RATES
    seconds = until_redrawn(page, selector, page.get_by_role("option", name=value), until_idle=whole)
    page.keyboard.press("Escape")
    return seconds


def time_overview(page, url, *, whole):
    """Until the `whole` page is drawn, or its finding and rates.

    Adds each model and config to the filters but one. The two passes go opposite ways, so no question is asked twice.
    """
    page.goto(url)
    page.locator(".pf-heat").nth(1).wait_for()
    settle(page)
    times = []
    for field, names in (("Model", MODELS), ("Config", CONFIGS)):
        numbers = range(names - 1) if whole else range(names - 1, 0, -1)
        times += [time_filter_change(page, field, f"{field.lower()}-{number}", whole) for number in numbers]
    return summary(times)


def time_the_list(page, url):
    page.goto(f"{url}/runs")
    page.locator(".pf-runs").wait_for()
    settle(page)
    controls = [page.locator(".pf-runs th a").nth(column) for column in (2, 4, 5, 6, 7, 8)]
    controls.append(page.locator(".pf-pager a").last)
    return summary([until_redrawn(page, ".pf-runs", control) for control in controls])


def time_opening_runs(page):
    """From the list that is open."""
    page.locator(".pf-runs tbody a").first.click()
    page.locator(".pf-reader").wait_for()
    settle(page)
    previous = page.get_by_role("link", name="Previous")
    return summary([until_redrawn(page, ".pf-reader", previous) for _ in range(7)])


def time_other_pages(page):
    """One visit each."""
    seconds = {}
    for name in ("Compare", "Quality"):
        link = page.get_by_test_id("stTopNavLink").filter(has_text=name)
        seconds[name.lower()] = round(until_redrawn(page, '[data-testid="stMain"]', link), 2)
    return seconds


def in_browser(path):
    with serving(path) as url, launch_browser() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 850})
        page.set_default_timeout(120_000)
        return {
            "overview_filter_change": time_overview(page, url, whole=True),
            "its_finding_and_rates": time_overview(page, url, whole=False),
            "sort_or_turn_the_list": time_the_list(page, url),
            "open_a_run": time_opening_runs(page),
            **time_other_pages(page),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("--runs", type=int, default=100_000)
    arguments = parser.parse_args()
    if not arguments.store.exists():
        fill(real_runs(arguments.data), arguments.store, arguments.runs)
    workbench = pitfalls.open(arguments.store)
    store = Store(arguments.store)
    workbench.scores()  # start-up: loads pandas
    searches = ["KeyError", "checkout error_rate", "Tomcat01", "no-such-word", "1615104000"]
    phrases = ['"token length exceeds"', '"no data available"', '"import pandas"']
    figures = {
        "runs": len(run_ids(store)),
        "store_mb": round(arguments.store.stat().st_size / 1e6),
        "load": os.getloadavg()[0],
        "stats": median_seconds(workbench.rates, ["", "model", "domain", "model,domain", "config"]),
        "text_search": median_seconds(lambda text: list_runs(store, Filters(text=text)), searches),
        "phrase_search": median_seconds(lambda text: list_runs(store, Filters(text=text)), phrases),
    }
    print(json.dumps(figures), flush=True)
    print(json.dumps(in_browser(arguments.store)))


if __name__ == "__main__":
    main()
