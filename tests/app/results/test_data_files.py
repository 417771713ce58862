import csv
import io
import json
import re
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pitfalls
from pitfalls.app.cli import printing
from pitfalls.app.importing.storing import add_runs
from pitfalls.app.listing_workbench import ListingWorkbench
from pitfalls.app.results.data_files import csv_file, json_file, to_csv
from pitfalls.app.results.table_formats import printable
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.runs_db.store import Store
from tests.builders import a_label, a_run, csv_rows, step

MANUAL = Path(__file__).parents[3] / "docs" / "tables.md"
PITFALL = "no_cross_validation"
AWKWARD = "a根,\"'=+-@\\ \t\r\n\x00\x08\x1b\x1c\x7f\x85\xa0\u2028\u3000\u202e"
texts = st.lists(st.none() | st.text(AWKWARD, max_size=4), min_size=1, max_size=30)


def in_two_parts(values, dtype):
    table = pd.DataFrame({"text": pd.Series(values, dtype=dtype)})
    return [table[:0], table[:2], table[2:]]


def defused(text):
    return "'" * bool(re.match(r"'*(\s*[=+\-@]|\t)", text)) + printable(text)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(texts, st.sampled_from(["str", object]))
def test_csv_in_parts_is_what_pythons_own_writer_makes_of_defused_text(values, dtype):
    expected = io.StringIO()
    csv.writer(expected, lineterminator="\n").writerows([defused(value or "")] for value in ["text", *values])
    encoding = "utf-8" if expected.getvalue().isascii() else "utf-8-sig"
    with csv_file(in_two_parts(values, dtype)) as file:
        assert file.read() == expected.getvalue().encode(encoding)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(texts, st.sampled_from(["str", object]))
def test_json_in_parts_keeps_every_text_and_cannot_steer_a_terminal(values, dtype):
    with json_file(in_two_parts(values, dtype)) as file:
        written = file.read().decode()
    assert json.loads(written) == [{"text": value} for value in values]
    assert printable(written) == written


def test_json_is_laid_out_as_pythons_own_with_values_of_any_kind():
    records = [{"a": [1, {"b": "x\n"}], "n": 0.0, "yes": True}, {"a": "x", "n": -0.0, "yes": False}]
    with json_file([pd.DataFrame(records)]) as file:
        assert file.read().decode() == json.dumps(records, indent=1) + "\n"


@pytest.fixture
def labelled(store):
    runs = [a_run(step(code="x"), id=f"r{n}", case_id=f"c{n}", model=f"m{n % 2}") for n in range(12)]
    ids = add_runs(store, runs).ids
    verdicts = ["present", "absent", "absent", "absent", "not_assessable", "present"]
    labels = [a_label(run_id, PITFALL, verdict, reason="=1") for run_id, verdict in zip(ids, verdicts, strict=False)]
    labels += [a_label(ids[n], PITFALL, origin="rule", certain=True, presence_only=True) for n in (1, 6, 7)]
    add_labels(store, [*labels, a_label(ids[8], PITFALL, "absent", "human", reason="根因")])
    return pitfalls.open(store.path)


@pytest.mark.parametrize("listing", ["runs", "labels"])
def test_a_listing_of_several_parts_is_the_table_that_a_notebook_gets(labelled, cli, monkeypatch, listing):
    monkeypatch.setattr("pitfalls.runs_db.connection._ROWS_IN_A_FRAME", 5)
    monkeypatch.setattr("pitfalls.runs_db.portions._RUNS_IN_A_PORTION", 7)
    table = getattr(labelled, listing)()
    assert f"Wrote {len(table)} rows" in cli(listing, "--output", "listed.csv").stderr
    assert Path("listed.csv").read_bytes() == to_csv(table)
    assert len(cli(listing).stdout.splitlines()) == 1 + len(table)


def test_the_store_is_free_while_a_listing_waits_for_its_reader(labelled, cli, monkeypatch):
    def write_meanwhile(data, target):
        add_labels(Store(labelled.path), [a_label("r11", PITFALL, "absent", "human", author="Meanwhile")])

    monkeypatch.setattr(printing.shutil, "copyfileobj", write_meanwhile)
    cli("labels", "--format", "csv")
    assert "Meanwhile" in set(labelled.labels().author)


def test_the_manuals_recipe_for_spark_gives_the_rates_of_stats(labelled, cli):
    recipe = re.search(r'spark\.sql\("""(.*?)"""', MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]
    cli("export", "study")
    with duckdb.connect() as engine:
        for view in ("runs", "verdicts"):
            engine.read_parquet(f"study/{view}.parquet").create_view(view)
        rows = engine.sql(recipe).fetchall()
    stats = [row for row in csv_rows(cli("stats", "--by", "model", "--format", "csv")) if row["rate"]]
    assert any(row["rule_only"] != "0" for row in stats)
    expected = [(row["model"], row["pitfall"], int(row["assessed"]), float(row["rate"])) for row in stats]
    assert [(*names, round(rate, 12)) for *names, rate in sorted(rows)] == sorted(expected)


def test_the_download_of_steps_has_a_row_for_each_step_of_the_chosen_runs(labelled):
    written = to_csv(ListingWorkbench(labelled.path).steps_in_parts(model="m0"))
    query = "FROM steps WHERE run_id IN (SELECT run_id FROM runs WHERE model = 'm0') ORDER BY 1"
    assert written == to_csv(labelled.sql(query))
    assert len(written.splitlines()) == 1 + 6
