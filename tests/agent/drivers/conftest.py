import json
import shlex
import textwrap

import pytest

from pitfalls.app.improving.study_dataset import read_dataset
from pitfalls.runs_db.runs.run_queries import load_runs, run_ids
from tests.agent.stage import HAS_SANDBOX


class Desk:
    """`pitfalls run` with an outside agent, and what the store got."""

    def __init__(self, dataset, cli, store):
        self.dataset, self.cli, self.store = dataset, cli, store
        self.first_case = read_dataset(dataset, describing=False).cases[0]
        fault = self.first_case.truth.faults[0]
        fields = {"occurrence datetime": str(fault.time), "component": fault.component, "reason": fault.reason}
        self.right_answer = json.dumps({"1": {f"root cause {name}": value for name, value in fields.items()}})

    def run(self, *options, cases=(0,), status=0):
        chosen = [word for row in cases for word in ("--case", row)] + ([] if HAS_SANDBOX else ["--no-sandbox"])
        return self.cli("run", self.dataset, *chosen, *options, status=status).stderr

    def shell(self, command, *options, **more):
        return self.run("--agent-command", command, *options, **more)

    def python(self, code, *options, **more):
        return self.shell(f"python -c {shlex.quote(textwrap.dedent(code))}", *options, **more)

    def printing(self, value):
        """A command that prints the text, or the value as JSON."""
        return f"printf '%s\\n' {shlex.quote(value if isinstance(value, str) else json.dumps(value))}"

    def runs(self):
        return load_runs(self.store, run_ids(self.store))

    def only_run(self):
        (run,) = self.runs()
        return run


@pytest.fixture
def desk(shop, cli, store):
    return Desk(shop, cli, store)


@pytest.fixture
def harness(tmp_path):
    folder = tmp_path / "harness"
    (folder / "cards").mkdir(parents=True)
    (folder / "AGENTS.md").write_text("Look before you answer.")
    (folder / "cards/count.py").write_text(
        "import duckdb, pitfalls.taxonomy.run\n"
        "print('files:', len(duckdb.sql(\"FROM glob('telemetry/*/*/*')\").fetchall()))\n"
    )
    return folder
