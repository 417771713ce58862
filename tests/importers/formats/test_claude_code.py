import random

import pytest

from pitfalls.app.importing.import_job import import_paths
from pitfalls.runs_db.runs.run_queries import run_ids
from pitfalls.taxonomy.identity import could_be_one_run
from pitfalls.taxonomy.run import Ending
from tests.importers.one_run import MODEL, claude_session, claude_stream
from tests.importers.reading import only_run, read, write
from tests.importers.test_fuzzing import ROUNDS, check, mutated


def line(role, content, **fields):
    model = {"model": fields.pop("model", "big")} if role == "assistant" else {}
    return {"type": role, "sessionId": "s", "message": {"role": role, "content": content, **model}, **fields}


def use(call, name, **arguments):
    return [{"type": "tool_use", "id": call, "name": name, "input": arguments}]


def result(call, text, **fields):
    return [{"type": "tool_result", "tool_use_id": call, "content": text, **fields}]


def delegating(**on_result):
    return [
        line("user", "Why is checkout slow?"),
        line("assistant", use("t", "Task", prompt="Check the database", subagent_type="dba")),
        line("user", result("t", "It is full.\nagentId: a1 (for resuming to continue)"), **on_result),
        line("assistant", use("b", "Bash", command="df")),
        line("user", result("b", "100%")),
        line("assistant", "The disk."),
    ]


def helping(**fields):
    moves = [("user", "Check the database"), ("assistant", use("q", "Bash", command="psql"))]
    moves += [("user", result("q", "no space")), ("assistant", "It is full.")]
    chain = [{"uuid": f"u{n}", "parentUuid": f"u{n - 1}" if n else None} for n in range(4)]
    return [line(*move, model="small", **ids, **fields) for move, ids in zip(moves, chain, strict=True)]


@pytest.mark.parametrize("layout", ["inline", "own file", "stream"])
def test_a_sub_agents_steps_follow_the_step_that_started_it(layout, tmp_path):
    main = delegating(**({"toolUseResult": {"agentId": "a1"}} if layout == "own file" else {}))
    inline = {"inline": helping(isSidechain=True), "stream": helping(parent_tool_use_id="t")}.get(layout, [])
    write(tmp_path / "s.jsonl", *main[:2], *inline, *main[2:])
    if layout == "own file":
        write(tmp_path / "s" / "subagents" / "agent-a1.jsonl", *helping(isSidechain=True, agentId="a1"))
    run = only_run(tmp_path)
    assert [(s.agent, s.tool, s.instruction, s.code, s.output, s.summary) for s in run.steps] == [
        ("", "Task", "Check the database", "", "", "It is full."),
        ("dba", "Bash", "", "psql", "no space", ""),
        ("", "Bash", "", "df", "100%", ""),
    ]
    assert (run.model, run.conclusion) == ("big", "The disk.")


def test_the_parts_of_a_session_say_that_the_others_are_missing(tmp_path):
    main = write(tmp_path / "s.jsonl", *delegating(toolUseResult={"agentId": "a1"}))
    sub_agent = write(tmp_path / "agent-a1.jsonl", *helping(isSidechain=True, agentId="a1"))
    (alone,), _ = read(main)
    assert "in other files" in alone.unread
    assert could_be_one_run(alone, only_run(tmp_path))
    runs, notes = read(sub_agent)
    assert runs == []
    assert "session s" in notes.skipped[0][1]


def test_a_refused_hand_off_is_a_failed_call_and_no_second_agent(tmp_path):
    lines = [*delegating()[:2], line("user", result("t", "No such agent", is_error=True))]
    (step,) = only_run(write(tmp_path / "s", *lines)).steps
    assert (step.failed, step.instruction, step.output) == (True, "", "No such agent")


def test_parallel_calls_get_their_own_results_in_any_order(tmp_path):
    calls = [line("assistant", use(name, "Bash", command=name)) for name in "abc"]
    results = [line("user", result(name, name.upper())) for name in "cab"]
    run = only_run(write(tmp_path / "s", line("user", "Go"), *calls, *results))
    assert [(step.code, step.output) for step in run.steps] == [("a", "A"), ("b", "B"), ("c", "C")]


def test_usage_is_counted_once_for_a_reply_on_several_lines(tmp_path):
    run = only_run(write(tmp_path / "s", *claude_session()))
    assert (run.model, run.tokens_in, run.tokens_out) == (MODEL, 4 * 10, 4 * 5)


def test_joined_sessions_are_apart_and_repeated_lines_count_once(tmp_path):
    runs, _ = read(write(tmp_path / "all", *claude_session("a"), *claude_session("a"), *claude_session("b")))
    assert [run.tool_calls for run in runs] == [3, 3]
    assert runs[0].id != runs[1].id


def test_a_resumed_session_is_one_run_with_the_users_later_turn(tmp_path):
    earlier = claude_session("a")
    later = [line("user", "Sure?", parentUuid=earlier[-1]["uuid"]), line("assistant", "Yes.")]
    local = line("user", "<command-name>/exit</command-name>")
    run = only_run(write(tmp_path / "s", *earlier, *later, local))
    assert (run.tool_calls, run.steps[-1].user, run.conclusion) == (3, "Sure?", "Yes.")


@pytest.mark.parametrize(
    ("text", "ending"),
    [("Prompt is too long", Ending.CONTEXT_OVERFLOW), ("API Error: 529 Overloaded", Ending.PROVIDER_ERROR)],
)
def test_an_api_error_ends_the_run_only_when_nothing_follows(text, ending, tmp_path):
    lines, error = delegating(), line("assistant", text, model="<synthetic>", isApiErrorMessage=True)
    run = only_run(write(tmp_path / "s", *lines[:-1], error))
    assert (run.ending, run.ending_note, run.conclusion, run.model) == (ending, text, "", "big")
    assert only_run(write(tmp_path / "s", *lines[:-1], error, lines[-1])).ending is Ending.ANSWERED


def test_a_streams_last_line_gives_the_cost_and_the_step_limit(tmp_path):
    *lines, _, last = claude_stream()
    run = only_run(write(tmp_path / "s", *lines, {**last, "subtype": "error_max_turns", "result": None}))
    assert (run.ending, run.cost) == (Ending.MAX_STEPS, 0.5)


def test_a_stream_and_its_session_file_are_one_run_together_and_apart(tmp_path):
    stored = [each | {"timestamp": f"2026-03-02T09:00:{n:02}Z"} for n, each in enumerate(claude_session("s2"))]
    stream = [each for each in claude_stream() if each.get("message") != stored[0]["message"]]
    stream = [each | {"timestamp": "2026-03-02T09:00:07Z"} if each["type"] == "user" else each for each in stream]
    apart = [only_run(write(tmp_path / "stored", *stored)), only_run(write(tmp_path / "stream", *stream))]
    together = only_run(tmp_path)
    assert (together.tool_calls, together.question, together.cost) == (3, apart[0].question, 0.5)
    assert apart[0].id == apart[1].id == together.id
    assert could_be_one_run(*apart, whenever=True)


def copied(lines, session):
    return [each | {"sessionId": session} for each in lines]


def test_a_session_that_went_on_in_a_copy_is_one_run_under_its_first_id(tmp_path):
    lines = claude_session("z")
    original = only_run(write(tmp_path / "z", *lines[:4]))
    write(tmp_path / "a", *copied(lines, "a"))
    run = only_run(tmp_path)
    assert (run.id, run.tool_calls, run.tokens_in, run.ending) == (original.id, 3, 40, Ending.ANSWERED)


def test_a_copy_that_came_first_and_alone_is_still_one_run_with_its_original(store, tmp_path):
    lines = claude_session("z")
    copy = write(tmp_path / "runs/a", *copied(lines, "a"))
    write(tmp_path / "runs/z", *lines[:4])
    import_paths(store, [copy])
    ids = run_ids(store)
    import_paths(store, [tmp_path / "runs"])
    assert run_ids(store) == ids


def test_a_copy_that_is_imported_without_its_original_is_said_to_be_its_like(store, tmp_path):
    lines = [each | {"timestamp": "2030-01-02T03:04:05Z"} for each in claude_session("z")]
    import_paths(store, [write(tmp_path / "z", *lines[:4])])
    report = import_paths(store, [write(tmp_path / "a", *copied(lines, "a"))])
    assert "The store had the like of 1 added run already." in report.headline


def test_two_forks_that_went_their_own_ways_are_two_runs(tmp_path):
    for name in "ab":
        write(tmp_path / name, *copied([*claude_session()[:-1], line("assistant", name, uuid=name)], name))
    runs, _ = read(tmp_path)
    assert sorted(run.conclusion for run in runs) == ["a", "b"]
    assert runs[0].id != runs[1].id


def in_the_background(delivery):
    text = "<task-notification>\n<task-id>a1</task-id>\n<result>It is full.</result>\n</task-notification>"
    notifications = {
        "between turns": line("user", text),
        "within a turn": {"sessionId": "s", "attachment": {"type": "queued_command", "prompt": text}},
    }
    launched = line("user", result("t", "Async agent launched successfully."), toolUseResult={"agentId": "a1"})
    return [*delegating()[:2], launched, notifications[delivery], line("assistant", "The disk.")]


@pytest.mark.parametrize("delivery", ["between turns", "within a turn"])
def test_a_background_agents_report_is_the_summary_and_not_the_users_speech(delivery, tmp_path):
    (run,), _ = read(write(tmp_path / "s", *in_the_background(delivery)))
    assert [(step.summary, step.user) for step in run.steps] == [("It is full.", "")]


def test_a_mutated_session_with_a_background_agent_gives_runs_or_a_message(tmp_path):
    rng = random.Random(0)
    for _ in range(ROUNDS):
        check(tmp_path / "s", mutated(in_the_background("within a turn") + helping(isSidechain=True), rng))
