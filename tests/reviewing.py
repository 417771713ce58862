"""A small judged study, for the tests of review and its statistics."""

from pitfalls.app.importing.storing import add_runs
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.taxonomy.diagnosis import Fault, Truth
from pitfalls.taxonomy.label import Occurrence
from tests.builders import a_label, a_run, step

PITFALL = "symptom_as_cause"
TRUTH = Truth(faults=(Fault(component="cache"),))
REASON = "the judge's secret reason"


def judged_runs(store, count, verdict=lambda n: "present", pitfalls=(PITFALL,), **fields):
    """Adds runs that the judge `j@p1` has labelled, and gives their ids."""
    name = "".join(value for value in fields.values() if isinstance(value, str))
    steps = (
        step(analysis="Look at the load.", tool="python", code="load()", output="db 99%"),
        step(analysis="It is db."),
    )
    runs = [
        a_run(*steps, id=f"{name}{n}", case_id=f"{name}{n}", source=f"/study/x{name}/{n}.log", truth=TRUTH, **fields)
        for n in range(count)
    ]
    ids = add_runs(store, runs).ids
    evidence = {"author": "j@p1", "reason": REASON, "occurrences": (Occurrence(step=2, quote="It is db"),)}
    add_labels(store, [a_label(id_, p, verdict(n), **evidence) for n, id_ in enumerate(ids) for p in pitfalls])
    return ids


def human(run_id, verdict, author="ann", **fields):
    return a_label(run_id, PITFALL, verdict, "human", author, **fields)


def open_review(browser, url, reviewer, query=""):
    """The Review page in a browser of this reviewer's own."""
    context = browser.new_context(viewport={"width": 1366, "height": 850})
    context.set_default_timeout(90_000)
    context.add_cookies([{"name": "pitfalls_reviewer", "value": reviewer, "url": url}])
    page = context.new_page()
    page.goto(f"{url}/review?{query}")
    return page


def item_on(page):
    """(run id, pitfall) of the item on the screen."""
    return tuple(page.locator(".pf-ask").get_attribute("data-item").split())


def await_next(page, item):
    page.wait_for_function("old => document.querySelector('.pf-ask')?.dataset.item !== old", arg=" ".join(item))
