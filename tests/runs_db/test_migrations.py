import os
import signal
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

import pitfalls
from pitfalls.runs_db.runs.run_queries import run_ids
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.tables import migrations, schema
from pitfalls.taxonomy.errors import PitfallsError
from tests.children import child, run_child
from tests.releases.record import HERE, columns, unpack


@pytest.fixture
def old_store(tmp_path):
    (tmp_path / "old").mkdir()
    return unpack(HERE / "format-1.duckdb.gz", tmp_path / "old" / "old.duckdb")


def test_only_making_or_migrating_a_store_loads_sqlmodel(store):
    script = """import sys
from pitfalls.app.cli.main import app
from pitfalls.runs_db.store import Store
Store(sys.argv[1])
app(["stats", "--format", "csv"], standalone_mode=False)
print("after stats", "sqlmodel" in sys.modules, "sqlalchemy" in sys.modules)
Store("new.duckdb")
print("after making one", "sqlmodel" in sys.modules)"""
    printed = run_child([sys.executable, "-c", script, store.path]).stdout
    assert printed.splitlines()[-2:] == ["after stats False False", "after making one True"]


def test_steps_make_tables_and_columns_as_a_new_store_has_them(store, old_store, monkeypatch):
    def take_away(db):
        db.execute("DROP TABLE contrasts")
        for column in ("steps", "cost", "question"):
            db.execute(f"ALTER TABLE runs DROP COLUMN {column}")

    def put_back(db):
        schema.create_table(db, "contrasts")
        schema.add_column(db, "contrasts", "author", fill="''")
        schema.add_column(db, "runs", "steps", fill="sample + 7")
        schema.add_column(db, "runs", "cost")
        schema.add_column(db, "runs", "question", fill="'Why?'")

    declared = columns(store)
    monkeypatch.setitem(migrations.STEPS, migrations.current_format() + 1, [take_away, put_back])
    migrated = Store(old_store)
    assert columns(migrated) == declared
    with migrated.reading() as db:
        assert db.rows("SELECT DISTINCT steps - sample, cost, question FROM runs") == [(7, None, "Why?")]


def test_a_migration_keeps_the_old_file_and_its_permissions(old_store):
    old_store.chmod(0o640)
    before = old_store.read_bytes()
    with Store(old_store).reading() as db:
        assert db.setting("pitfalls_format") == migrations.current_format()
    assert old_store.with_name("old.duckdb.format-1.bak").read_bytes() == before
    assert old_store.stat().st_mode & 0o777 == 0o640


def test_a_migration_that_fails_leaves_the_store_as_it_was(old_store, monkeypatch):
    def fail_halfway(db):
        db.execute("DELETE FROM runs")
        raise OSError("No space left on device")

    before = old_store.read_bytes()
    monkeypatch.setitem(migrations.STEPS, migrations.current_format() + 1, [fail_halfway])
    with pytest.raises(PitfallsError, match="No space left on the disk"):
        Store(old_store)
    assert old_store.read_bytes() == before
    assert list(old_store.parent.glob("*.new*")) == []


def test_a_backup_that_finds_no_room_is_not_left_half_written(old_store):
    script = """import resource, sys
from pitfalls.runs_db.store import Store
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
Store(sys.argv[1])"""
    assert "File too large" in run_child([sys.executable, "-B", "-c", script, old_store], status=1).stderr
    assert list(old_store.parent.glob("*.bak*")) == []


def test_a_migration_that_is_killed_loses_nothing(old_store):
    script = """import os, signal, sys
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.tables import migrations
def die_halfway(db):
    db.execute("DELETE FROM runs")
    os.kill(os.getpid(), signal.SIGKILL)
migrations.STEPS[migrations.current_format()].append(die_halfway)
Store(sys.argv[1])"""
    run_child([sys.executable, "-c", script, old_store], status=-signal.SIGKILL)
    assert len(run_ids(Store(old_store))) == 8


def test_work_that_a_killed_writer_left_in_the_log_is_migrated_too(old_store):
    script = """import duckdb, os, sys
db = duckdb.connect(sys.argv[1])
db.execute("INSERT INTO contrasts VALUES ('run-1', 'last words')")
os._exit(0)"""
    run_child([sys.executable, "-c", script, old_store])
    assert old_store.with_name("old.duckdb.wal").stat().st_size > 0
    with Store(old_store).reading() as db:
        assert db.column("SELECT author FROM contrasts") == ["last words"]


def test_two_processes_that_open_an_old_store_at_once_migrate_it_once(old_store):
    # Each waits, once it has seen that the store is old, until the other has seen that too.
    script = """import sys
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.tables import migrations
migrations.STEPS[migrations.current_format()].append(lambda db: print("migrating"))
class Waiting(Store):
    def _migrate(self):
        print("ready", flush=True)
        sys.stdin.read()
        super()._migrate()
with Waiting(sys.argv[1]).reading() as db:
    print(db.value("SELECT count(*) FROM runs"))"""
    before = old_store.read_bytes()
    command = [sys.executable, "-c", script, old_store]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with child(command, **pipes) as first, child(command, **pipes) as second:
        ready = [first.stdout.readline(), second.stdout.readline()]
        first.stdin.close()
        second.stdin.close()
        printed = [first.stdout.read(), second.stdout.read()]
    assert ready == ["ready\n", "ready\n"]
    assert sorted(printed) == ["8\n", "migrating\n8\n"]
    assert old_store.with_name("old.duckdb.format-1.bak").read_bytes() == before


@pytest.mark.parametrize("read_only", ["file", "folder"])
def test_an_old_store_that_cannot_be_written_gets_one_clear_line(old_store, cli, monkeypatch, read_only):
    # Permissions do not bind root, so this stands in for the answer that another user gets.
    protected = old_store if read_only == "file" else old_store.parent
    monkeypatch.setattr(os, "access", lambda path, mode: (path, mode) != (protected, os.W_OK))
    before = old_store.read_bytes()
    (line,) = cli("stats", "--db", old_store, status=1).stderr.splitlines()
    assert str(old_store) in line
    assert "read-only" in line
    assert old_store.read_bytes() == before


def test_states_that_were_sentences_become_columns(tmp_path):
    store = Store(unpack(HERE / "format-1-full.duckdb.gz", tmp_path / "full.duckdb"))
    with store.reading() as db:
        assert db.column("SELECT run_id FROM runs WHERE needs_review") == ["needs-review"]
        assert db.column("SELECT DISTINCT (origin, unverified) FROM labels WHERE awaits_repair") == [("judge", True)]
        loaded = db.column("SELECT DISTINCT remarks FROM labels WHERE from_file")
        assert loaded == ["Loaded from a file."]


def test_a_store_gets_the_steps_that_its_own_format_has_gained(store, monkeypatch):
    applied = []

    def added_later(db):
        applied.append("once")

    newest = migrations.current_format()
    monkeypatch.setitem(migrations.STEPS, newest, [*migrations.STEPS[newest], added_later])
    Store(store.path)
    Store(store.path)
    assert applied == ["once"]


def test_a_released_run_keeps_its_score_when_its_truth_comes_again_with_a_zone(old_store):
    """The release had moved every time into UTC+8."""
    study = pitfalls.open(old_store)
    timed = [study.run(run_id) for run_id in study.runs().run_id]
    timed = [run for run in timed if run.truth.faults[0].time]
    assert {run.zone for run in timed} == {"UTC+8"}
    before = study.runs().score
    rows = [f"{run.id},{run.truth.faults[0].time - timedelta(hours=8)}Z" for run in timed]
    Path("truth.csv").write_text("\n".join(["run_id,time", *rows]))
    study.import_paths(truth="truth.csv")
    assert study.runs().score.equals(before)
