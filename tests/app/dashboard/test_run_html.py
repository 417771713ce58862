"""What the HTML of a run shows and folds, and the address of a view."""

import html
import re
from urllib.parse import parse_qs, urlsplit

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as some

from pitfalls.app.dashboard.folding import Ends, stretches
from pitfalls.app.dashboard.run_html import steps_html
from pitfalls.app.dashboard.short_names import short_names
from pitfalls.app.dashboard.view_state import View
from pitfalls.app.results.story import pins_of
from pitfalls.app.results.trail import trails
from pitfalls.taxonomy.catalogue import PITFALLS
from pitfalls.taxonomy.label import Occurrence
from tests.app.dashboard.browsed_study import a_diagnosis
from tests.builders import a_label, a_run, step

TABLE = "host  load\n" + "\n".join(f"h{number}  0.{number}" for number in range(100))


def cards(run, **label):
    """Each step's HTML, without what is folded."""
    whole = steps_html(run.steps, pins_of(run, PITFALLS[0], a_label(**label)))
    return re.sub(r"<details>.*?</details>", "…", str(whole), flags=re.DOTALL).split("data-section=")[1:]


def marks(card):
    return [html.unescape(text) for text in re.findall(r"<mark[^>]*>(.*?)</mark>", card, flags=re.DOTALL)]


def test_a_long_table_keeps_its_head_and_its_columns_and_folds_around_the_quote():
    (card,) = cards(a_run(step(output=TABLE)), occurrences=(Occurrence(step=1, quote="h50 0.50"),))
    assert marks(card) == ["h50  0.50"]
    assert re.findall(r"h(?:ost|\d+)(?=  )", card) == ["host", "h0", "h48", "h49", "h50", "h51", "h52"]
    assert "pf-table" in card


def test_the_head_of_a_stripped_pandas_table_stands_over_its_columns_again():
    table = str(pd.DataFrame({"host": ["web", "db"], "load": [0.9, 0.75]}, index=[1000, 1001]))
    (card,) = cards(a_run(step(output=table.strip())))
    assert table in card


def test_code_is_coloured_within_a_quote_too():
    run = a_run(step(tool="python", code='for row in load("a.csv"): pass'))
    (card,) = cards(run, occurrences=(Occurrence(step=1, quote='load("a.csv")'),))
    assert '<span class="pf-keyword">for</span>' in card
    assert marks(card) == ["load(", '"a.csv"', ")"]
    assert "pf-quote pf-string" in card


def test_every_quote_is_shown_wherever_it_lies():
    run = a_run(step(output="cart is at 20%"), step(analysis="The cart is full."), step(analysis="So, the cart."))
    places = (Occurrence(step=3, quote="cart is full"), Occurrence(step=3, quote="never said"))
    first, second, third = cards(run, occurrences=places, against=(Occurrence(step=1, quote="at 20%"),))
    assert (marks(first), marks(second), marks(third)) == (["at 20%"], ["cart is full"], [])
    said = " ".join(re.sub(r"<[^>]+>", " ", third).split())
    assert "In step 2, analysis cart is full Not found in the run never said Held against step 1, output at 20%" in said


def test_an_output_is_held_only_against_the_statement_that_follows_it():
    run = a_run(step(output="cart is at 20%"), step(analysis="The cart is full."), step(analysis="So, the cart."))
    places = (Occurrence(step=3, quote="So, the cart"), Occurrence(step=2, quote="cart is full"))
    shown = cards(run, occurrences=places, against=(Occurrence(step=1, quote="at 20%"),))
    assert ["Held against" in card for card in shown] == [False, True, False]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    some.lists(some.sampled_from(["\n", " ", "word", "x" * 300]), max_size=60), some.integers(0, 3000), some.booleans()
)
def test_folding_loses_no_text_and_hides_no_mark(words, at, is_table):
    text = "".join(words)
    parts = stretches(text, [(at, at + 1)] if at < len(text) else [], Ends(1), is_table=is_table)
    assert "".join(text[part.start : part.end] for part in parts) == text
    assert not any(part.folded_rows and part.start <= at < part.end for part in parts)


def test_the_trail_finds_whole_names_only():
    run = a_diagnosis("r", 1, step(output="mongodb is up"), step(output="DB-0 is slow"), step(analysis="Blame web."))
    assert [(trail.name, trail.shown, trail.said) for trail in trails(run)] == [("db", [2], []), ("web", [], [3])]


def test_a_view_comes_back_from_its_address():
    view = View(page="runs").changed(model=["a&b", ""], text='"no data"', list_page=3, **{"as": "skill"})
    assert View.from_query("runs", parse_qs(urlsplit(view.address).query, keep_blank_values=True)) == view
    assert view.on("overview").address == "./?model=a%26b&model="


def test_long_names_that_differ_at_the_end_look_different():
    names = [f"anthropic/claude-3-5-sonnet-{date}" for date in ("20240620", "20241022")]
    assert [short[-8:] for short in short_names(names).values()] == ["20240620", "20241022"]
    assert max(map(len, short_names(names).values())) < 25
