"""What a release promises: its public surface, and that its stores open whole. `test_promises.py` holds us to it.

    python -m tests.releases.record             # add what is new to surface.txt, and write docs/pitfalls.md
    python -m tests.releases.record --release   # also keep a store of the current format; only when releasing it

Each `format-*.duckdb.gz` was written by the release that had its format, from synthetic runs, and is never written
again. The JSON beside it is what that release showed of it. `format-1-full` has rows in every table.
"""

import contextlib
import dataclasses
import gzip
import inspect
import io
import json
import sys
import tempfile
from pathlib import Path

import pandas as pd
import typer
from typer.testing import CliRunner

import pitfalls
from pitfalls.app.cli.main import app
from pitfalls.app.dashboard.frame import PAGES
from pitfalls.app.importing.import_job import import_paths
from pitfalls.app.judging.job_calls import Calls
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.tables.migrations import current_format
from pitfalls.runs_db.views import VIEWS
from pitfalls.taxonomy.catalogue import PAPER, PITFALLS
from pitfalls.taxonomy.pitfall import Category
from tests.judge_replies import quoting_reply
from tests.model_server import ModelServer
from tests.openrca_files import RAISED, Attempt, write, write_tree

HERE = Path(__file__).parent
RUBRIC = HERE.parents[1] / "docs" / "pitfalls.md"
RELEASED_STORES = sorted(HERE.glob("format-*.duckdb.gz"))
# The commands that print a table, whose columns are promised.
TABLES = [
    "runs",
    "labels",
    "scores",
    "stats",
    "stats --corrected",
    "agreement rule judge",
    "audit --size 4 --seed 1",
    "judges",
    "leaks",
    "compare before after",
    "compare before after --cases",
    "gate before after",
    "baseline",
    "process",
    "ranks",
    "findings models",
    "findings outcomes",
    "findings together",
    "findings steps",
    "findings priorities",
    "findings harness",
    "definitions",
    "discover",
    "lessons",
    "lessons versions",
]
# The commands whose rows are recorded with a released store, beside the views'.
LISTINGS = ["audit --size 4 --seed 1", "lessons", "lessons versions", "judges", "definitions"]


def run(db, *arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), env={"PITFALLS_DB": str(db)})
    assert result.exit_code not in (1, 2), (arguments, result.stderr)
    return result.stdout


def surface(db):
    """One line for each public thing. `db` is a store with something in every table."""
    lines = {f"page {name}" for name in PAGES}
    lines.update(commands(typer.main.get_command(app), "command"))
    for command in TABLES:
        header = run(db, *command.split(), "--format", "csv").lstrip("\ufeff").partition("\n")[0]
        lines |= {f"column {command}: {column}" for column in header.split(",")}
    for view in VIEWS:
        lines |= {f"view {view}: {column}" for column in pitfalls.open(db).sql(f"FROM {view} LIMIT 0")}
    for name in pitfalls.__all__:
        lines.add(f"python {name}")
        lines |= {f"python {name}.{member}" for member in members(getattr(pitfalls, name))}
    return lines | {f"pitfall {pitfall.id}" for pitfall in PITFALLS}


def commands(command, path):
    """The command, its flags, and the same for its subcommands."""
    yield path
    for param in command.params:
        for flag in (*param.opts, *param.secondary_opts):
            yield f"{path} {flag}"
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from commands(subcommand, f"{path} {name}")


def members(thing):
    """A record's fields, the workbench's methods with each of their arguments, or an enum's members."""
    if dataclasses.is_dataclass(thing):
        return [field.name for field in dataclasses.fields(thing)]
    if thing is pitfalls.Workbench:
        return [*workbench_members(), *(f"keyword {name}" for name in Calls.__annotations__)]
    return list(getattr(thing, "__members__", ()))


def workbench_members():
    for name, member in inspect.getmembers(pitfalls.Workbench):
        if not name.startswith("_"):
            yield name
            arguments = inspect.signature(member).parameters if callable(member) else ()
            yield from (f"{name}({argument})" for argument in arguments)


def columns(store):
    with store.reading() as db:
        query = "SELECT table_name, column_name, data_type, is_nullable FROM duckdb_columns()"
        return set(db.rows(f"{query} WHERE database_name = 'store'"))


def shown(db, name):
    """The rows that a user sees of a view, or from a command."""
    arguments = ["sql", f"FROM {name} ORDER BY ALL"] if name in VIEWS else name.split()
    return json.loads(run(db, *arguments, "--format", "json"))


def write_store(db):
    """A small synthetic study: two configs, an own pitfall, a judge, an audit, a lesson and a rename."""
    for sample, config in enumerate(("before", "after")):
        fields = {"sample": sample, "agent": f"agent-{config}-synthetic-model"}
        attempts = [
            Attempt(row=1, component="web", trouble=(RAISED,), **fields),
            Attempt(row=2, component="db", **fields),
            Attempt(row=3, component="web", **fields),
            Attempt(row=4, component="db", **fields),
        ]
        import_paths(Store(db), [write_tree(config, *attempts)], shown_from=Path.cwd())
    run(db, "definitions", "import", write("own.toml", '[loud]\nquestion = "Was the loudest signal blamed?"\n'))
    with ModelServer(quoting_reply) as server:
        run(db, "classify", "--judge", "openai/synthetic", "--api-base", server.url)
    review_three_audit_items(db)
    run(db, "lessons", "add", "Print one row for every candidate before you drop any.", "--tier", "K2")
    run(db, "rename", "domain", "Shop", "Synthetic shop")


def review_three_audit_items(db):
    sheet = pd.read_csv(io.StringIO(run(db, "audit", "--size", 4, "--seed", 1, "--format", "csv")))
    sheet.head(3).assign(human_verdict="absent").to_csv("sheet.csv", index=False)
    run(db, "labels", "import", "sheet.csv", "--reviewer", "fixture-script")


def unpack(archive, db):
    db.write_bytes(gzip.decompress(archive.read_bytes()))
    return db


def rubric():
    lines = [
        "# The pitfalls",
        "A run can have any number of pitfalls, even with a right answer. The *controller* reasons and gives "
        "instructions. The *executor* writes code, runs it and reports. A single agent is its own controller.",
        f"Names, categories and published rates are from {PAPER}. The questions and their boundaries are "
        "this project's. This page is made from `taxonomy/catalogue.py`, which the judge and the dashboard read too.",
    ]
    for category in Category:
        lines.append(f"## {category.capitalize()}")
        for pitfall in PITFALLS:
            if pitfall.category is category:
                lines += [f"### {pitfall.name}", f"`{pitfall.id}`: {pitfall.question}", rubric_facts(pitfall)]
    return "\n\n".join(lines) + "\n"


def rubric_facts(pitfall):
    facts = dict(pitfall.guidance)
    if pitfall.needs:
        facts["Needs"] = ", ".join(pitfall.needs).replace("_", " ")
    if pitfall.paper_note:
        facts["In the paper"] = pitfall.paper_note
    elif pitfall.paper_rate:
        facts["In the paper"] = f"{pitfall.paper_rate:.1%} of runs"
    return "\n".join(f"- **{name}:** {text}" for name, text in facts.items())


def record_store(archive):
    if archive.exists():
        sys.exit(f"{archive.name} has been released, and is never written again.")
    db = Path("new.duckdb").resolve()
    write_store(db)
    archive.write_bytes(gzip.compress(db.read_bytes(), mtime=0))
    contents = {name: shown(db, name) for name in [*VIEWS, *LISTINGS]}
    archive.with_suffix(".json").write_text(json.dumps(contents, ensure_ascii=False) + "\n", "utf-8")


def record_surface():
    """Only adds lines: what has been promised stays promised."""
    listed = HERE / "surface.txt"
    db = unpack(HERE / "format-1.duckdb.gz", Path("released.duckdb").resolve())
    lines = surface(db) | set(listed.read_text().splitlines())
    listed.write_text("\n".join(sorted(lines)) + "\n")


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if "--release" in sys.argv:
            record_store(HERE / f"format-{current_format()}.duckdb.gz")
        record_surface()
    RUBRIC.write_text(rubric(), "utf-8")


if __name__ == "__main__":
    main()
