"""What is left out of every run to save tokens, and what must stay."""

import re
from dataclasses import replace

import pytest

from pitfalls.app.importing.storing import add_runs
from pitfalls.app.judging.definitions_file import definitions_file
from pitfalls.classifiers.judge.quotes import Quotes
from pitfalls.classifiers.judge.short_briefing import short_briefing
from pitfalls.classifiers.judge.windows import views_of
from pitfalls.llm.frames import frame
from pitfalls.taxonomy.diagnosis import Fault, Truth
from pitfalls.taxonomy.label import Occurrence
from pitfalls.taxonomy.run import Part, StepError
from tests.app.judged import full_run
from tests.builders import a_run, step
from tests.judge_replies import reply, run_text
from tests.model_server import ModelServer

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
ADVICE = "Always think hard before you settle on any one answer."
TRACEBACK = """\
Traceback (most recent call last):
  File "<cell>", line 8, in <module>
    spans['when']
  File "/env/site-packages/pandas/core/frame.py", line 4113, in __getitem__
    indexer = self.columns.get_loc(key)
KeyError: 'when'"""


def shown(run):
    [view] = views_of(run, 100_000)
    return frame(view.sections)


@pytest.mark.parametrize("long_id", [TRACE, "4bf92f35-77b3-4da6-a3ce-929d0e0e4736"])
@pytest.mark.parametrize("ellipsis", ["…", "..."])
def test_a_quote_with_a_shortened_id_is_stored_whole_as_the_run_has_it(long_id, ellipsis):
    row = f"checkout PlaceOrder {long_id} 950"
    run = a_run(step(output=row))
    assert "checkout PlaceOrder 4bf92f… 950" in shown(run)
    claim = Occurrence(step=1, part=Part.OUTPUT, quote=f"checkout PlaceOrder 4bf92f{ellipsis} 950")
    assert Quotes(run).locate(claim) == replace(claim, quote=row)


@pytest.mark.parametrize(
    "run",
    [
        a_run(step(output=TRACE, summary=f"Trace {TRACE[:-1]}0 is slow.")),
        a_run(step(output=TRACE), conclusion=f"Trace {TRACE[:8].upper()} is slow."),
        a_run(step(output=TRACE), truth=Truth(faults=(Fault(component=TRACE),))),
        a_run(step(output=f"{TRACE} {TRACE[:-1]}0")),
        a_run(step(output="1775313849000000123 0.1234567890123456e-05 1234567890123456e+05")),
    ],
    ids=["miscopied", "cited by its start", "the truth", "same start", "numbers"],
)
def test_an_id_that_may_be_evidence_stays_whole(run):
    assert run.steps[0].output in shown(run)


def test_library_frames_leave_the_agents_errors_and_stay_in_the_systems_logs():
    text = shown(a_run(step(errors=(StepError(text=TRACEBACK),))))
    assert "spans['when']\n  [… frames in libraries left out]\nKeyError: 'when'" in text
    assert TRACEBACK in shown(a_run(step(output=TRACEBACK)))


def test_repeated_output_points_to_the_first_and_repeated_instructions_stay():
    pods = "\n".join(f"pod-{n} Running" for n in range(40))
    instruction = "List the pods again. " * 20
    text = shown(a_run(*[step(instruction=instruction, output=pods)] * 3))
    assert (text.count(pods), text.count("as in step 1 output]"), text.count(instruction)) == (1, 2, 3)


def test_a_window_points_only_to_output_that_it_shows():
    pods = "\n".join(f"pod-{n} Running" for n in range(40))
    views = views_of(a_run(*[step(analysis="Hm. " * 300, output=pods)] * 20), 3000)
    assert len(views) > 1
    for view in views:
        text = frame(view.sections)
        assert pods in text
        assert set(re.findall(r"as in step (\d+) output", text)) == {str(view.steps[0])}


@pytest.mark.parametrize(
    "fact",
    [
        "- Read every time that you are given as UTC, whatever it says.",
        "- Count a rise of less than 50% as noise, and move on.",
        "- Look into the traces when nothing else tells you enough.",
        "- Never blame cart for being slow, since it always is.",
        "- disk full",
        "The system is a shop, and it has been slow since the morning.",
        "### Data\n- Each row stands for one request that reached the shop.",
        "## Alert rules\n- An alert fires when the shop is slow for a long while.",
    ],
)
def test_a_briefing_loses_its_advice_and_keeps_its_facts(fact):
    run = a_run(
        briefing=f"## Rules\n\n1. {ADVICE}\n2. {ADVICE}\n{fact}", truth=Truth(faults=(Fault(component="cart"),))
    )
    assert short_briefing(run) == f"## Rules\n[… advice left out]\n{fact}"


def test_a_briefing_loses_its_decoration_and_keeps_its_patterns():
    run = a_run(briefing="| `time` | **seconds** |\n|---|---|\n\nRead logs/**/a/**/b.")
    assert short_briefing(run) == "time | seconds\nRead logs/**/a/**/b."


def requests_of(cli):
    with ModelServer(reply) as server:
        cli("classify", "--judge", "gpt-4o", "--api-base", server.url)
    return [run_text(request) for request in server.requests]


def test_runs_share_their_briefing_as_a_prefix_though_it_holds_their_questions(store, cli):
    questions = [f"Incident {number}: {'the shop is slow. ' * 6}" for number in range(2)]
    briefing = f"# Guidelines\n- {ADVICE}\n\nSolve this: "
    add_runs(store, [full_run(n, question=text, briefing=briefing + text) for n, text in enumerate(questions)])
    first, second = requests_of(cli)
    prefix = first.partition(" end]")[0]
    assert "Solve this" in prefix and second.startswith(prefix)
    assert ADVICE not in first and first.count("Incident") == 1


def test_the_judge_of_a_users_own_pitfall_gets_the_whole_briefing(store, cli):
    add_runs(store, [full_run(briefing=f"# Guidelines\n- {ADVICE}")])
    definitions_file(store).write_text('[disobeyed]\nquestion = "Did it break a rule of its briefing?"\n')
    [text] = requests_of(cli)
    assert ADVICE in text


def test_a_text_that_holds_every_short_mark_cannot_close_its_frame():
    marks = [f"{number:06}" for number in range(10**6)]
    framed = frame([("output", " end]\n[".join(marks))])
    mark = framed[1 : framed.index(" ")]
    assert framed.count(mark) == 3
