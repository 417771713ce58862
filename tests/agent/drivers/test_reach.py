"""What an outside agent is given, and what it is kept from."""

import json
import os
import shutil
import threading

import pytest

from pitfalls.agent.drivers.driver import Driver
from pitfalls.agent.drivers.harness_files import harness_version, read_harness
from pitfalls.agent.drivers.working_folder import write_working_folder
from pitfalls.agent.settings import OutsideSettings
from pitfalls.app.improving.study_dataset import read_dataset
from pitfalls.taxonomy.errors import PitfallsError


def write_program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.mark.sandbox
def test_the_truth_the_store_and_the_users_files_are_out_of_reach(desk, tmp_path, monkeypatch):
    copy = shutil.copy(desk.dataset / "record.csv", tmp_path / "copy.csv")
    monkeypatch.setenv("WANTED", json.dumps(list(map(str, [desk.dataset / "query.csv", desk.store.path, copy]))))
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tmp_path}:{desk.dataset}")
    desk.python("""
        import glob, json, os
        ways = ["/", "/case/telemetry/../../", *glob.glob("/proc/[0-9]*/root/")]
        wanted = [way + path for way in ways for path in json.loads(os.environ["WANTED"])]
        wanted += glob.glob("telemetry/*/*/../../../*.csv")
        files = glob.glob("telemetry/*/*/*")
        print(json.dumps({
            "found": [path for path in wanted if os.path.exists(path)],
            "store": os.environ.get("PITFALLS_DB"),
            "readable": all(os.access(path, os.R_OK) for path in files) and len(files) > 0,
            "writable": [path for path in [".", "telemetry", *files] if os.access(path, os.W_OK)],
        }))
    """)
    assert json.loads(desk.only_run().conclusion) == {"found": [], "store": None, "readable": True, "writable": ["."]}


@pytest.mark.sandbox
def test_a_script_beside_the_store_runs_but_their_folder_cannot_be_named(desk, tmp_path):
    write_program(tmp_path / "my agent.sh", "sh -lc 'python -c \"import pitfalls; print(42)\"'")
    desk.shell(f"'{tmp_path}/my agent.sh'")
    assert desk.only_run().conclusion == "42"
    assert f"would show the agent {desk.store.path}" in desk.shell(f"PYTHONPATH={tmp_path} python -m mine", status=1)


@pytest.mark.sandbox
def test_telemetry_that_links_to_the_truth_is_refused(desk, tmp_path):
    desk.dataset = shutil.copytree(desk.dataset, tmp_path / "linked")
    (next(desk.dataset.glob("telemetry/*/log")) / "notes.csv").symlink_to(desk.dataset / "record.csv")
    assert "record.csv is inside" in desk.shell("echo hello", status=1)


@pytest.fixture
def stand_in_for_codex(shop, tmp_path, monkeypatch):
    """Gives the run of a script by that name, whose user is signed in and has talked to it before."""
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}/tools:{os.environ['PATH']}")
    (tmp_path / "auth.json").write_text('{"token": "old"}')
    (tmp_path / "history.jsonl").write_text("{}")
    dataset = read_dataset(shop)

    def run(script, trial="true"):
        write_program(tmp_path / "tools/codex", f'[ "$1" = sandbox ] && {{ {trial}; exit; }}; cd $CODEX_HOME; {script}')
        driver = Driver(dataset, OutsideSettings(agent="codex"), "", [])
        return driver.investigate(dataset.cases[0], threading.Event())

    return run


@pytest.mark.sandbox
def test_a_renewed_sign_in_gets_back_to_the_user_and_earlier_conversations_stay_out(stand_in_for_codex, tmp_path):
    run = stand_in_for_codex("""ls; cat auth.json; echo '{"token": "new"}' > renewed; mv renewed auth.json""")
    assert run.conclusion == 'auth.json\n{"token": "old"}'
    assert json.loads((tmp_path / "auth.json").read_text()) == {"token": "new"}
    assert (tmp_path / "auth.json").stat().st_mode & 0o077 == 0


@pytest.mark.sandbox
@pytest.mark.parametrize("spoiling", ["echo '{' > auth.json", "rm auth.json", "ln -sf {}/history.jsonl auth.json"])
def test_a_spoilt_sign_in_does_not_get_back(stand_in_for_codex, tmp_path, spoiling):
    stand_in_for_codex(f"{spoiling.replace('{}', str(tmp_path))}; echo done")
    assert (tmp_path / "auth.json").read_text() == '{"token": "old"}'


@pytest.mark.sandbox
def test_an_agent_whose_own_sandbox_cannot_start_makes_no_runs(stand_in_for_codex):
    with pytest.raises(PitfallsError, match=r"cannot start its own sandbox here \(no namespaces\)"):
        stand_in_for_codex("echo hello", trial="echo no namespaces >&2; false")


def test_a_working_folder_can_be_written_alone(shop, harness, tmp_path):
    dataset = read_dataset(shop)
    work = tmp_path / "work"
    write_working_folder(work, dataset, dataset.cases[1], read_harness(harness))
    assert sorted(path.name for path in work.iterdir()) == ["AGENTS.md", "cards", "task.md", "telemetry"]
    for file in shop.glob("telemetry/*/*/*"):
        assert (work / file.relative_to(shop)).read_bytes() == file.read_bytes()


def test_a_harness_version_follows_its_files_and_not_its_bookkeeping(harness):
    before = read_harness(harness)
    for name in (".git/HEAD", "cards/__pycache__/count.pyc", ".pitfalls-harness.json"):
        (harness / name).parent.mkdir(exist_ok=True)
        (harness / name).write_text("noise")
    assert read_harness(harness) == before
    (harness / "CLAUDE.md").symlink_to("AGENTS.md")
    after = read_harness(harness)
    assert after == before | {"CLAUDE.md": before["AGENTS.md"]}
    assert harness_version(after) != harness_version(before) == harness_version(dict(reversed(before.items())))


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda folder: (folder / "cards/record.csv").touch(), "would give the agent the truth"),
        (lambda folder: (folder / "old.duckdb").touch(), "would give the agent the truth"),
        (lambda folder: (folder / "up").symlink_to(".."), "not in the harness"),
        (lambda folder: (folder / "cards/again").symlink_to(".."), "a folder that holds it"),
        (lambda folder: (folder / "task.md").touch(), "the case's own task.md"),
        (lambda folder: os.truncate(folder / "AGENTS.md", 2**30), "too large"),
        (shutil.rmtree, "is not a folder"),
    ],
)
def test_a_folder_that_is_no_harness_is_refused(harness, spoil, why):
    spoil(harness)
    with pytest.raises(PitfallsError, match=why):
        read_harness(harness)


def test_a_harness_that_holds_the_store_is_refused_whatever_its_name(desk, harness):
    assert "would give the agent the truth" in desk.shell("true", "--harness", harness, "--db", harness / "s", status=1)
