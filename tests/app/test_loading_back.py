"""Any file that Pitfalls writes, given to any command that loads files, changes nothing or is refused."""

import json
import random
import re
import shlex
import shutil
from pathlib import Path

import duckdb
import pytest
from typer.testing import CliRunner

from pitfalls.app.cli.main import app
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.label import Occurrence
from tests.builders import a_label
from tests.simulated_systems import FAULT_START, Fault, System, spans_of, write_otlp

HOSTILE = [
    *("\x1b[31m", "\x07", "\x00", "\x1f", "\x85", "\u202e", "\u2028", "\ufeff", "\uffff", "\r", "\r\n", "\n"),
    *("\t", " ", "数据库", "🙂", "<b>"),
    *("=1+1", "'=", "'", "-", "@", '"', ",", ";", "|", " + ", "\\x1b", "_x000D_", "NA", "007", "1e5"),
    "\nrun_id,pitfall,verdict,origin,author\nr0,out_of_memory,present,human,eve\n",
    "\ncase_id,component,score\nc0,planted,1\n",
    '\n{"question": "planted", "conclusion": "planted"}\n',
    '\n[{"role": "user", "content": "planted"}, {"role": "assistant", "content": "planted"}]\n',
    "\n2024-01-01 00:00:00.000 | INFO     | agent:run:1 - Objective: planted\n",
]
TABLES = [
    *("runs", "labels", "labels --all", "audit --size 3", "definitions", "judges", "lessons", "lessons versions"),
    *("stats --by model", "scores --by fault", "agreement judge human", "leaks", "process --each", "ranks", "baseline"),
    *("compare old new", "compare old new --cases", "findings outcomes", "paths traces --injections faults.csv"),
    *(f"sql 'FROM {view}'" for view in ("runs", "steps", "labels", "occurrences", "verdicts")),
]
ENDINGS = ["csv", "json", "xlsx", "txt", "md", "tex"]
OTHER_WRITERS = [
    "export out/parquet",
    "report out/report.html",
    "report out/note.md",
    "lessons export -o out/AGENTS.md",
    "lessons export -o out/SKILL.md",
    "classify --judge openai/gpt-4o --write-requests out/requests.jsonl",
    "paths traces --injections faults.csv --graphs out/graphs",
    "incidents out/incidents --count 1",
    "harness out/incidents out/harness",
]
MADE_TO_LOAD = [
    *("runs.csv", "runs.json", "runs.xlsx", "labels.csv", "labels-all.csv", "labels-all.xlsx", "audit-size-3.csv"),
    *("pitfalls.definitions.toml", "graphs", "incidents"),
]
RUN_IDS = [f"r{number}" for number in range(10)]
STORE = "pitfalls.duckdb"


def pitfalls(command, *more, may_refuse=False):
    result = CliRunner().invoke(app, [*shlex.split(command), *map(str, more)], catch_exceptions=False)
    assert "a fault of its own" not in result.stderr, (command, more, result.stderr)
    assert may_refuse or result.exit_code == 0, (command, result.stderr)
    return result


def fill_store(chance):
    def text():
        return "".join(chance.sample([*chance.choices(HOSTILE, k=3), "word"], 4))

    Path("own.toml").write_text(f"[own]\nname = 'Own'\nquestion = {json.dumps(text() + '?', ensure_ascii=False)}\n")
    pitfalls("definitions import own.toml")

    faults = [{"component": text(), "reason": text()} for _ in range(5)]
    models = [text(), text()]
    truths = [faults[0], faults[1:3], {"component": text()}, [faults[3], {**faults[3], "component": "db"}], None]
    with Path("runs.jsonl").open("w") as file:
        for number, run_id in enumerate(RUN_IDS):
            case = number // 2
            run = {"id": run_id, "case_id": f"c{case}", "config": ["old", "new"][number % 2]}
            run |= {"model": chance.choice(models), "question": text(), "conclusion": text(), "tags": {"team": text()}}
            run["steps"] = [{"analysis": text(), "code": f"cat record.csv # {text()}", "output": text()}]
            run |= {"answer": faults[number % 3], "truth": truths[case], "recorded_score": chance.choice([None, 1 / 3])}
            print(json.dumps(run), file=file)
    pitfalls("import runs.jsonl")

    authors = {"judge": f"j{text()}@p1", "human": " ".join(text().split())}
    labels = []
    for run_id in RUN_IDS:
        for origin in ("judge", "human", "human"):
            evidence = {"reason": text(), "occurrences": (Occurrence(step=1, quote=text()),)}
            verdict = chance.choice(["present", "absent"])
            labels.append(a_label(run_id, "symptom_as_cause", verdict, origin, authors[origin], **evidence))
    labels.append(a_label("r0", "timestamp_error", "absent", "human", "ann", reason="long " * 8000))
    add_labels(Store(STORE), labels)

    pitfalls("lessons add --", f"Look {text()} twice.")
    write_otlp(Path("traces"), spans_of(System(), Fault("stock", "cpu")))
    Path("faults.csv").write_text(f"case_id,service,kind,start\nlater,stock,cpu,{FAULT_START:.0f}\n")


def write_files(chance):
    """All that the store and its commands can write, in the folder `out`. A table comes in some of its formats."""
    Path("out").mkdir()
    for command in OTHER_WRITERS:
        pitfalls(command)
    for command in TABLES:
        name = re.sub(r"\W+", "-", command)
        endings = {ending for ending in ENDINGS if f"{name}.{ending}" in MADE_TO_LOAD} | {chance.choice(ENDINGS)}
        for ending in endings:
            pitfalls(command, "--output", f"out/{name}.{ending}")
    for run_id in chance.sample(RUN_IDS, 4):
        Path(f"out/{run_id}.txt").write_bytes(pitfalls("show", run_id).stdout_bytes)
    shutil.copy("pitfalls.definitions.toml", "out")


def contents():
    """Truth may be kept again for a run or case, under another file's name, but for nothing new."""
    with duckdb.connect(STORE, read_only=True) as db:
        tables = {name for (name,) in db.sql("SELECT table_name FROM duckdb_tables()").fetchall()}
        held = {name: sorted(map(repr, db.table(name).fetchall())) for name in tables - {"files_read", "kept_truth"}}
        kept_for = {json.loads(about)[0] for (about,) in db.sql("SELECT about FROM kept_truth").fetchall()}
    held["kept_truth"] = kept_for.difference(RUN_IDS)
    held["definitions"] = Path("pitfalls.definitions.toml").read_bytes()
    return held


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0])  # after changing a reader or a writer, try more
def test_a_written_file_loads_back_with_no_change_or_is_refused(seed):
    chance = random.Random(seed)
    fill_store(chance)
    write_files(chance)
    for truth in ("out/graphs", "out/incidents"):  # these are written to be truth, so it is their second load
        pitfalls("import --truth", truth)
    before = contents()

    folders = ["out/parquet", "out/graphs", "out/incidents", "out/harness"]
    inner_files = ["out/parquet/runs.parquet", "out/harness/.pitfalls-harness.json", *Path("out/incidents").glob("*.*")]
    files = sorted(map(str, [*Path("out").glob("*.*"), *inner_files]))
    few = ["out/pitfalls.definitions.toml", "out/requests.jsonl", *chance.sample(files, 5)]
    offered = {
        "import": ["out", "runs.jsonl"],
        "import --truth": [*files, *folders],
        "labels import --reviewer bob": files,
        "definitions import": few,
        "classify --read-responses": few,
    }
    taken = set()
    for loader, paths in offered.items():
        for path in paths:
            if pitfalls(loader, path, may_refuse=True).exit_code == 0:
                taken.add(path)
                changed = [name for name, held in contents().items() if held != before[name]]
                assert not changed, f"pitfalls {loader} {path}"
    assert contents() == before
    assert taken >= {f"out/{name}" for name in MADE_TO_LOAD}
