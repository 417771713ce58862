import html
import re
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pitfalls.app.results.document_tables import to_latex, to_markdown
from tests.builders import csv_rows
from tests.reviewing import PITFALL, judged_runs

MARKUP = st.text("ab1 _*`[]()!<>&;#|\\~$:/", min_size=1).map(lambda text: " ".join(text.split())).filter(bool)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(MARKUP)
def test_text_in_a_markdown_table_is_rendered_as_that_text(text):
    table = to_markdown(pd.DataFrame({"text": [text], "n": [1]})).decode()
    page = MarkdownIt().enable(["table", "strikethrough"]).render(table)
    first, second = re.findall("<td[^>]*>(.*?)</td>", page)
    assert "<" not in first and (html.unescape(first), second) == (text, "1")


def test_text_in_a_latex_table_is_no_command():
    table = pd.DataFrame({"a_b": ["[1] \\input{x} & 5%\n--y", None], "rate": [0.25, None]})
    lines = [" ".join(line.split()) for line in to_latex(table, ["rate"]).decode().splitlines()]
    assert lines == [
        r"\begin{tabular}{lr}",
        r"\hline",
        r"a\_b & rate \\",
        r"\hline",
        r"{[}1{]} \textbackslash{}input\{x\} \& 5\% -{}-y & 25.0\% \\",
        r"-- & -- \\",
        r"\hline",
        r"\end{tabular}",
    ]


def test_the_ending_chooses_the_format(store, cli):
    judged_runs(store, 4, lambda n: "present" if n else "absent", model="=1+1\x1b")
    for name in ("rates.tex", "rates.md", "rates.XLSX"):
        cli("stats", "--by", "model", "-o", name)
    assert re.search(r"symptom\\_as\\_cause +& +4 & +3 & 75.0\\%", Path("rates.tex").read_text("utf-8"))
    assert re.search(r"symptom_as_cause +\| +4 \| +3 \| 75.0%", Path("rates.md").read_text("utf-8"))
    heading, *rows = openpyxl.load_workbook("rates.XLSX").active.rows
    cells = [dict(zip([cell.value for cell in heading], row, strict=True)) for row in rows]
    (row,) = [row for row in cells if row["pitfall"].value == PITFALL]
    assert (row["model"].value[:4], row["model"].data_type, row["rate"].value) == ("=1+1", "s", 0.75)


@pytest.mark.parametrize(
    "command",
    [
        "stats -o r.pdf",
        "stats -o r.html",
        "stats --format csv -o r.xlsx",
        "stats --format csv -o r.parquet",
        "stats --format xlsx",
        "report r.pdf",
    ],
)
def test_an_ending_that_is_not_written_is_refused(store, cli, command):
    cli(*command.split(), status=2)
    assert not list(Path().glob("r.*"))


def test_an_audit_is_filled_in_as_a_workbook_which_is_then_not_overwritten(store, cli):
    judged_runs(store, 3)
    cli("audit", "--size", 2, "-o", "sheet.xlsx")
    book = openpyxl.load_workbook("sheet.xlsx")
    book.active["D2"] = "present"
    book.save("sheet.xlsx")
    assert "would be lost" in cli("audit", "--size", 2, "-o", "sheet.xlsx", status=1).stderr
    assert "for the audit: 1." in cli("labels", "import", "sheet.xlsx", "--reviewer", "ann").stderr
    cli("stats", "--format", "csv", "-o", "rates.dat")
    assert Path("rates.dat").read_text().count("\n") == 1 + len(csv_rows(cli("stats", "--format", "csv")))
