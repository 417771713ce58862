"""The manual's way from failures to a tested change, with a scripted model in every seat."""

import csv

import pytest

from pitfalls.agent.incidents import write_incidents
from tests.agent.stage import answer, instruct, is_controller, play
from tests.builders import csv_rows
from tests.judge_replies import reply
from tests.model_server import ModelServer

LESSON = "Print every candidate's row before you drop any."


def agent_on(folder):
    """It is right on the first incident of each kind, and on all once it has been given the lesson."""
    with (folder / "query.csv").open() as queries, (folder / "record.csv").open() as records:
        cases = list(zip(csv.DictReader(queries), csv.DictReader(records), strict=True))
    kinds = [fault["reason"] for _, fault in cases]

    def script(request):
        told = "\n".join(message["content"] for message in request["messages"])
        if not is_controller(request):
            return play([], ["print('rows')"])(request)
        row, fault = next((n, fault) for n, (query, fault) in enumerate(cases) if query["instruction"] in told)
        right = answer(fault["component"], fault["reason"], fault["datetime"])
        final = (
            right
            if LESSON in told or row == kinds.index(fault["reason"])
            else answer("nothing", "nothing", "2000-01-01 00:00:00")
        )
        return play([instruct("Look."), final])(request)

    return script


@pytest.mark.slow
@pytest.mark.long
def test_run_classify_lessons_run_gate(lab, cli, tmp_path):
    lab.dataset = tmp_path / "shop"
    write_incidents(lab.dataset, 8)
    agent = agent_on(lab.dataset)
    lab.run(agent, "--config", "before", cases=())
    proposal = {
        "failed": {"step": 1, "part": "code", "quote": "print('rows')"},
        "why": "Cut.",
        "tier": "K3",
        "text": LESSON,
    }

    def coach(request):
        is_judge = "Give verdicts on" in request["messages"][1]["content"]
        return reply(request) if is_judge else {"lessons": [proposal], "duplicates": []}

    with ModelServer(coach) as server:
        model = ("--judge", "openai/gpt-4o", "--api-base", server.url, "--config", "before")
        cli("classify", *model)
        (lesson,) = csv_rows(cli("lessons", *model, "--format", "csv"))
    cli("lessons", "accept", lesson["lesson"])
    cli("lessons", "export", "--output", "lessons.md")
    lab.run(agent, "--config", "after", "--lessons", "lessons.md", cases=())
    scores = csv_rows(cli("scores", "--by", "config", "--format", "csv"))
    assert [(row["config"], row["strict"]) for row in scores] == [("after", "1.0"), ("before", "0.5")]
    verdict = cli("gate", "before", "after", status=4)
    assert "not enough runs" in (verdict.stdout + verdict.stderr).lower()
