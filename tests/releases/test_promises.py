import json
import re

import duckdb
import pytest

from pitfalls.runs_db.store import Store
from pitfalls.runs_db.views import VIEWS
from tests.releases.record import HERE, RELEASED_STORES, RUBRIC, columns, rubric, shown, surface, unpack

ROOT = HERE.parents[1]


@pytest.mark.parametrize("archive", RELEASED_STORES, ids=lambda archive: archive.name)
def test_a_released_store_opens_whole(store, tmp_path, archive):
    db = unpack(archive, tmp_path / "released.duckdb")
    assert columns(Store(db)) == columns(store), "a change to the tables needs a migration"
    recorded = json.loads(archive.with_suffix(".json").read_text("utf-8"))
    for name, rows in recorded.items():
        released_columns = list(rows[0])
        found = []
        for row in shown(db, name):
            found.append({column: row[column] for column in released_columns})
        assert found == rows, name


def test_a_migration_keeps_the_rows_that_no_view_shows(tmp_path):
    db = unpack(HERE / "format-1-full.duckdb.gz", tmp_path / "released.duckdb")
    released = {}
    with duckdb.connect(db, read_only=True) as old:
        tables = {name for (name,) in old.execute("SHOW TABLES").fetchall()}
        for table in tables - set(VIEWS):
            names = [f'"{column[0]}"' for column in old.execute(f"DESCRIBE {table}").fetchall()]
            query = f"SELECT {', '.join(names)} FROM {table}"
            if table == "settings":  # these two are the store's own bookkeeping
                query += " WHERE key NOT IN ('pitfalls_format', 'imports')"
            released[query] = set(old.execute(query).fetchall())
    assert len(released) == 14
    with Store(db).reading() as migrated:
        for query, rows in released.items():
            assert rows, query
            assert rows <= set(migrated.rows(query)), query


def test_nothing_public_has_gone_and_nothing_new_is_unlisted(tmp_path):
    found = surface(unpack(HERE / "format-1.duckdb.gz", tmp_path / "released.duckdb"))
    listed = set((HERE / "surface.txt").read_text().splitlines())
    assert sorted(listed - found) == [], "released, and now gone"
    assert sorted(found - listed) == [], "run: python -m tests.releases.record"


def test_the_manuals_rubric_is_the_catalogues():
    assert RUBRIC.read_text("utf-8") == rubric(), "run: python -m tests.releases.record"


def test_the_manuals_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            file = page.parent / target if target else page
            assert file.exists(), (page.name, target)
            if anchor:
                assert anchor in anchors(file), (page.name, anchor)


def anchors(file):
    headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_manuals_python_examples_run_in_turn(capsys):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL)
    exec("\n".join(examples), {})
    assert "my-model" in capsys.readouterr().out
