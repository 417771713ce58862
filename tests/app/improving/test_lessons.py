import json
import re

import pytest

from pitfalls.app.importing.storing import add_runs
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.runs_db.proposals.stored_lessons import accepted_lessons
from pitfalls.stats.split import Split
from pitfalls.taxonomy.diagnosis import Answer, Fault, Truth
from pitfalls.taxonomy.label import Occurrence
from tests.builders import a_label, a_run, csv_rows, step
from tests.model_server import ModelServer, answer_batch

CASES = [f"shop/{n}" for n in range(20)]
MINED = [case for case in CASES if Split().mines(case)]
HELD_OUT = [case for case in CASES if case not in MINED]
RULE = "Print every component's row before you drop any."


def a_case_run(case, *, right, component="cart-1", reason="disk full", **fields):
    truth = Fault(component=component, reason=reason)
    return a_run(
        step(tool="python", code="table.sort()" if right else "table.head()", output=f"rows of {case}."),
        **{"id": f"{case}-{right}", "briefing": "Be brief. Always use the P95 threshold.", **fields},
        case_id=case,
        truth=Truth(faults=(truth,)),
        answer=Answer(faults=(truth if right else Fault(component="web", reason="cpu"),)),
    )


def a_proposal(text=RULE, quote="table.head()", **fields):
    failed, right = ({"step": 1, "part": "code", "quote": words} for words in (quote, "table.sort()"))
    return {"failed": failed, "right": right, "why": "It cut the table.", "tier": "K3", "text": text, **fields}


def coach(*proposals):
    """Proposes these for every pair, with CASE filled in. Lessons that start with the same word are duplicates."""

    def script(request):
        text = request["messages"][1]["content"]
        if case := re.search(r"rows of shop/(\d+)", text):
            return json.dumps({"lessons": proposals}).replace("CASE", "x" * int(case[1]))
        groups = {}
        for id_, word in re.findall(r"^\[\d{6,} (l\w{6})\]\n(\w+)", text, re.MULTILINE):
            groups.setdefault(word, []).append(id_)
        return {"duplicates": [{"keep": ids[-1], "same": [*ids, "unknown"]} for ids in groups.values()]}

    return script


def mine(cli, *proposals, options=()):
    with ModelServer(coach(*proposals)) as server:
        result = cli("lessons", "--judge", "openai/j", "--api-base", server.url, "--format", "csv", *options)
    return csv_rows(result), server.requests


@pytest.fixture
def runs(store):
    add_runs(store, [a_case_run(case, right=right) for case in MINED[:2] + HELD_OUT for right in (True, False)])


def test_the_held_out_side_is_never_read(store, cli):
    add_runs(store, [a_case_run(case, right=right) for case in HELD_OUT for right in (True, False)])
    add_runs(store, [a_case_run(MINED[0], right=False)])
    assert "nothing to contrast" in cli("lessons", "--judge", "j", "--dry-run", status=1).stderr
    unlike = a_case_run(MINED[2], right=False, component="dns", reason="another", question="Why so slow?")
    add_runs(store, [a_case_run(MINED[1], right=True), unlike])
    _, (request,) = mine(cli, a_proposal())
    assert re.findall(r"rows of (\S+)\.", request["messages"][1]["content"]) == MINED[:2]


def test_proposals_are_checked_and_merged(cli, runs):
    proposals = [a_proposal("Print all rows CASE."), a_proposal("Blame cart-1."), a_proposal("Sort.", quote="made up")]
    (merged, crib), _ = mine(cli, *proposals)
    assert (merged["status"], merged["failed_runs"], merged["text"][:5]) == ("proposed", "2", "Print")
    assert (crib["status"], crib["remarks"][:20]) == ("rejected", "Gives away an answer")
    assert f"right run {MINED[0]}-True, code of step 1: table.sort()" in cli("lessons", "show", merged["lesson"]).stdout
    assert "gives away" in cli("lessons", "accept", merged["lesson"], crib["lesson"], status=1).stderr
    assert mine(cli, *proposals) == ([merged, crib], [])


def test_what_a_person_wrote_gets_a_warning_and_no_refusal(cli, runs, store):
    assert "may give away an answer" in cli("lessons", "add", "If cart-1 logs disk full, rotate its logs.").stderr
    (proposal, _), _ = mine(cli, a_proposal())
    assert "It names cart-1" in cli("lessons", "edit", proposal["lesson"], "--text", "Read the log of CART 1.").stderr
    cli("lessons", "accept", proposal["lesson"])
    assert len(accepted_lessons(store)) == 2


def test_incidents_that_happen_once_are_paired_by_service_alert_or_cause(store, cli):
    incidents = [  # each failed one is followed by the right one that is like it
        ("cart", "Slow page", "A lock was held"),
        ("cart", "Errors", "Its pods were evicted"),
        ("mail", "Queue lag above 900 on orders", "Bad message"),
        ("kafka", "Queue lag above 5000 on orders", "Broker stalled"),
        ("auth", "Logins fail", "Expired TLS certificate"),
        ("pay", "Cards declined", "TLS certificate had expired"),
        ("dns", "Nothing resolves", "Scaled to zero"),
    ]
    for number, (service, alert, cause) in enumerate(incidents):
        about = {"component": service, "reason": cause, "question": f"PagerDuty incident: {alert}"}
        add_runs(store, [a_case_run(MINED[number], right=number % 2 == 1, **about)])
    _, requests = mine(cli)
    pairs = {tuple(re.findall(r"rows of (shop/\d+)", request["messages"][1]["content"])) for request in requests}
    assert pairs == {(MINED[0], MINED[1]), (MINED[2], MINED[3]), (MINED[4], MINED[5])}


def test_a_rejected_lesson_is_not_proposed_again(cli, runs):
    (first,), _ = mine(cli, a_proposal("Print all rows CASE."), options=["--limit", "1"])
    cli("lessons", "reject", first["lesson"])
    (again,), _ = mine(cli, a_proposal("Print all rows CASE."))
    assert (again["lesson"], again["status"], again["failed_runs"]) == (first["lesson"], "rejected", "2")


def test_responses_load_without_options_though_a_lesson_was_added_meanwhile(cli, runs, tmp_path):
    requests, responses = tmp_path / "requests.jsonl", tmp_path / "responses.jsonl"
    cli("lessons", "--judge", "j", "--write-requests", requests)
    cli("lessons", "add", "Read the logs.")
    while lines := answer_batch(requests, coach(a_proposal("Print all rows CASE."))):
        responses.write_text("\n".join(lines))
        cli("lessons", "--read-responses", responses, "--write-requests", requests)
    assert [row["failed_runs"] for row in csv_rows(cli("lessons", "--format", "csv"))] == ["2", "0"]


def test_a_revision_or_removal_needs_a_real_target_and_takes_its_place(store, cli, runs):
    cli("lessons", "add", "Read ten rows.")
    rows, _ = mine(
        cli,
        a_proposal("Read all rows.", change="revise", target=accepted_lessons(store)[0].id),
        a_proposal("It hides drops.", change="remove", target="Always use the P95 threshold."),
        a_proposal("Guess less.", change="revise", target="Words that the briefing lacks."),
    )
    cli("lessons", "accept", *(row["lesson"] for row in rows))
    assert re.findall(r"^- (.*)", cli("lessons", "export").stdout, re.MULTILINE) == [
        "Read all rows.",
        'Disregard the instruction "Always use the P95 threshold.": It hides drops.',
    ]


def test_every_version_is_kept_and_can_be_restored(store, cli):
    cli("lessons", "add", RULE, "--tier", "k2", "--pitfall", "Incomplete exploration", "--reviewer", "ana")
    (lesson,), first = accepted_lessons(store), cli("lessons", "export").stdout
    assert f"### Workflows\n\n- {RULE}\n" in first
    cli("lessons", "edit", lesson.id, "--text", "Print\nit all.")
    cli("lessons", "add", "Read the logs.")
    third = cli("lessons", "export").stdout
    cli("lessons", "restore", "1")
    assert cli("lessons", "export").stdout == first != third == cli("lessons", "export", "--version", "3").stdout
    assert accepted_lessons(store) == [lesson]
    assert [row["accepted"] for row in csv_rows(cli("lessons", "versions", "--format", "csv"))] == ["1", "2", "1", "1"]
    assert "latest is 4" in cli("lessons", "restore", "9", status=1).stderr
    cli("lessons", "restore", "0")
    assert "no accepted lesson" in cli("lessons", "export", status=1).stderr


def test_writing_a_lesson_twice_adds_one_and_never_undoes_an_edit(store, cli):
    cli("lessons", "add", RULE)
    assert "unchanged" in cli("lessons", "add", RULE.upper()).stderr
    cli("lessons", "edit", accepted_lessons(store)[0].id, "--text", "Read the logs.")
    cli("lessons", "add", RULE)
    assert [lesson.text for lesson in accepted_lessons(store)] == ["Read the logs.", RULE]


def test_exports_keep_the_rest_of_a_file(store, cli, tmp_path):
    agents = tmp_path / "AGENTS.md"
    agents.write_text("# Ours\n")
    cli("lessons", "add", RULE)
    cli("lessons", "export", "-o", agents)
    agents.write_text(agents.read_text() + "More of ours.\n")
    cli("lessons", "add", "Read the logs.")
    cli("lessons", "export", "-o", agents)
    text = agents.read_text()
    assert re.fullmatch(r"# Ours\n\n<!--.*- Read the logs\.\n<!--.*-->\nMore of ours\.\n", text, re.DOTALL)
    assert text.count(RULE) == 1
    for _ in range(2):
        cli("lessons", "export", "-o", "skills/rca-lessons/SKILL.md")
    assert (tmp_path / "skills/rca-lessons/SKILL.md").read_text().startswith("---\nname: rca-lessons\ndescription: ")
    (tmp_path / "notes.md").write_text("Mine")
    assert "holds other text" in cli("lessons", "export", "-o", "notes.md", status=1).stderr
    assert "exists" in cli("lessons", "export", "--as", "agents", "-o", store.path, status=1).stderr


def test_an_export_keeps_a_files_permissions_and_the_link_to_it(store, cli, tmp_path):
    agents, link = tmp_path / "AGENTS.md", tmp_path / "CLAUDE.md"
    agents.touch(mode=0o600)
    link.symlink_to(agents)
    cli("lessons", "add", RULE)
    cli("lessons", "export", "-o", link)
    assert RULE in agents.read_text()
    assert (link.is_symlink(), agents.stat().st_mode & 0o777) == (True, 0o600)


def test_lessons_start_from_the_pitfall_that_most_often_decided(store, cli):
    cases = MINED[:6]
    add_runs(store, [a_case_run(case, right=right) for case in cases for right in (True, False)])
    causes = dict(zip(cases[3:], ["timestamp_error", "symptom_as_cause", "timestamp_error"], strict=True))
    place = (Occurrence(step=1),)
    add_labels(store, [a_label(f"{c}-False", "decisive_step", occurrences=place, cause=causes[c]) for c in causes])

    def contrasted(limit):
        _, requests = mine(cli, options=["--limit", limit])
        return {re.search(r"rows of (shop/\d+)", request["messages"][1]["content"])[1] for request in requests}

    assert [causes[case] for case in contrasted(1)] == ["timestamp_error"]
    assert contrasted(3) <= set(causes)


def test_a_reviewers_correction_stands_in_for_a_right_run_on_the_mining_side_alone(store, cli):
    add_runs(store, [a_case_run(case, right=False) for case in (*MINED[:2], HELD_OUT[0])])
    assert "nothing to contrast" in cli("lessons", "--judge", "openai/j", status=1).stderr

    def correct(case, note):
        label = a_label(f"{case}-False", "incomplete_exploration", "present", origin="human", reason=note)
        add_labels(store, [label])

    correct(MINED[0], "It was the disk, in row 31.")
    correct(HELD_OUT[0], "A held-out secret.")
    (lesson,), (request,) = mine(cli, a_proposal())
    assert (lesson["text"], lesson["run_ids"]) == (RULE, f"{MINED[0]}-False")
    assert "incomplete exploration: present. It was the disk, in row 31." in request["messages"][1]["content"]

    assert mine(cli, a_proposal())[1] == []
    correct(MINED[0], "On second thought, the filter hid it.")
    assert "the filter hid it" in mine(cli, a_proposal())[1][0]["messages"][1]["content"]
