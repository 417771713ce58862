import time
from dataclasses import replace
from datetime import datetime

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from pitfalls.classifiers.evidence.claims import claims
from pitfalls.classifiers.evidence.coverage import coverage
from pitfalls.classifiers.evidence.leaks import find_leaks
from pitfalls.classifiers.rules.rulebook import VERSION, apply_rules
from pitfalls.taxonomy.catalogue import PITFALLS
from pitfalls.taxonomy.diagnosis import Fault, Truth, Window
from pitfalls.taxonomy.run import Ending, StepError
from pitfalls.taxonomy.scoring.answers import parse_answer
from tests.builders import a_run, step

BRIEFING = "There are metrics, logs and traces.\nPossible root cause components:\n- web\n- web-proxy\n- db"
WINDOW = Window(datetime(2024, 5, 1, 9), datetime(2024, 5, 1, 9, 30))
EMPTY = "Empty DataFrame\nColumns: [time, p95]\nIndex: []\n\n[0 rows x 21 columns]"


def labels(run):
    found = apply_rules(run, PITFALLS)
    assert len({label.pitfall for label in found}) == len(found)
    for label in found:
        assert label.occurrences or label.verdict != "present"
        for cited in label.occurrences:
            texts = [text for number, part, text in run.parts() if (number, part) == (cited.step, cited.part)]
            assert not cited.quote or any(cited.quote in text for text in texts)
    return {label.pitfall: label for label in found}


def verdict(pitfall, *steps, **fields):
    label = labels(a_run(*steps, **{"briefing": BRIEFING, **fields})).get(pitfall)
    return label and (label.verdict + ("" if label.certain else "?"))


def python(code, output="db 1"):
    return step(tool="python", code=code, output=output)


def answering(clock):
    text = f'{{"1": {{\n"root cause occurrence datetime": "2024-05-01 {clock}"\n}}}}'
    return {"conclusion": text, "answer": parse_answer(text), "window": WINDOW}


def test_a_run_without_steps_is_not_assessable_except_for_what_it_proves():
    found = labels(a_run(**answering("01:10:00")))
    proof = found.pop("timestamp_error")
    assert (proof.verdict, proof.certain, proof.presence_only) == ("present", True, True)
    assert "01:10:00" in proof.occurrences[0].quote
    assert [(x.verdict, x.certain, x.author) for x in found.values()] == [("not_assessable", True, VERSION)] * 11


def test_a_single_agent_has_no_second_one_and_what_needs_reading_stays_unlabelled():
    found = labels(a_run(python("1")))
    assert found["misattributed_evidence"].verdict == found["instruction_code_mismatch"].verdict == "not_assessable"
    assert not found.keys() & {"hallucination_in_interpretation", "no_cross_validation", "timestamp_error"}


@pytest.mark.parametrize(("clock", "expected"), [("09:00:00", None), ("09:30:00", None), ("09:30:01", "present")])
def test_both_ends_are_inside_the_window(clock, expected):
    assert verdict("timestamp_error", python("1"), **answering(clock)) == expected


@pytest.mark.parametrize(
    ("setup", "use", "expected"),
    [
        ("tz = pytz.timezone('Asia/Shanghai')", "datetime(2024, 5, 1, tzinfo=tz)", "present"),
        ("", 't.replace(tzinfo=pytz.timezone("US/Eastern"))', "present"),
        ("from pytz import timezone", "t.replace(tzinfo=timezone('Asia/Shanghai'))", "present"),
        ("ZONE = 'Asia/Shanghai'", "t.replace(tzinfo=pytz.timezone(ZONE))", "present"),
        ("tz = pytz.timezone('Asia/Shanghai')", "tz.localize(t.replace(tzinfo=None))", None),
        ("tz = pytz.timezone('UTC')", "datetime(2024, 5, 1, tzinfo=tz)", None),
        ("tz = pytz.timezone('Etc/GMT-8')", "datetime(2024, 5, 1, tzinfo=tz)", None),
        ("tz = pytz.timezone('Asia/Shanghai')", "t.replace(tzinfo=pytz.utc).astimezone(tz)", None),
        ("tz = pytz.timezone('Asia/Shanghai')", "tz = ZoneInfo('Asia/Shanghai')\nt.replace(tzinfo=tz)", None),
        ("tz = pytz.timezone('Asia/Shanghai')", "tz.localize(t)  # not tzinfo=tz", None),
        ("tz = pytz.timezone('Asia/Shanghai')", "pd.Timestamp(2024, 5, 1, tzinfo=tz)", None),
        ("tz = pytz.timezone('Asia/Shanghai')", "t.replace(tzinfo=tz.localize(t).tzinfo)", None),
        ("tz = pendulum.timezone('Asia/Shanghai')", "datetime(2024, 5, 1, tzinfo=tz)", None),
    ],
)
def test_a_pytz_zone_as_tzinfo(setup, use, expected):
    assert verdict("timestamp_error", python(setup), python(use)) == expected


def test_a_pytz_zone_inside_a_tool_calls_arguments():
    code = '{"code": "import pytz\\ntz = pytz.timezone(\\"Asia/Shanghai\\")\\nt = datetime(2024, 5, 1, tzinfo=tz)"}'
    assert verdict("timestamp_error", python(code)) == "present"


def test_a_pytz_slip_that_the_run_goes_on_to_correct_is_left_to_the_judge():
    slip = python("tz = pytz.timezone('Asia/Shanghai')\nstart = datetime(2024, 5, 1, tzinfo=tz)")
    assert verdict("timestamp_error", slip, python("start = tz.localize(datetime(2024, 5, 1))")) is None
    assert verdict("timestamp_error", slip, python("other = tz.localize(datetime(2024, 5, 1))")) == "present"


METRICS = python("m = pd.read_csv('metric/cpu.csv')")


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ([], "present"),
        ([python("np.log(m.value)")], "present?"),
        ([python("for f in glob.glob('*/*.csv'): pass")], "present?"),
        ([step(tool="investigate", code="{}", output="db 1")], None),
        ([step(tool="TodoWrite", code="{}", output="3 todos")], "present"),
        ([python("pd.read_csv('trace_span.csv')", EMPTY), python("read_logs()", "None")], "present?"),
        ([python("pd.read_csv('trace_span.csv')")], "absent?"),
        ([step(tool="Bash", code="python cards/rank.py telemetry/day 01:00 02:00", output="db 1")], "absent?"),
        ([python("t = pd.read_csv('trace_span.csv')", ""), python("t.head()")], "absent?"),
        ([step(instruction="Read the logs", output="db 1")], None),
    ],
)
def test_telemetry_coverage_is_certain_only_where_the_code_proves_it(more, expected):
    assert verdict("limited_telemetry_coverage", METRICS, *more) == expected


@pytest.mark.parametrize("fields", [{"briefing": "There are metrics."}, {"ending": Ending.UNFINISHED}])
def test_telemetry_coverage_needs_more_on_offer_and_a_conclusion(fields):
    assert verdict("limited_telemetry_coverage", METRICS, **fields) is None


@pytest.mark.parametrize(
    ("code", "output", "expected"),
    [
        ("m", "web  MemUsed  91", "absent?"),
        ("m", "name  cpu  memory\nweb   3    91", "absent?"),
        ("m[m.kpi == 'heap']", "db 3\nweb 91", "absent?"),
        ("m[m.name == 'web']", "MemUsed 91", "absent?"),
        ("m[m.name == 'web']", "webhooks 3\nMemUsed 91", "absent?"),
        ("m", '{\n  "kpi": "MemUsed",\n  "pod": "web",\n  "value": 91\n}', "absent?"),
        ("m", "web  cpu  3\ndb  MemUsed  91", "present?"),
        ("m", "web-proxy  MemUsed  91", "present?"),
        ("m[m.name.isin(['web', 'db'])]", "MemUsed 91", "present?"),
        ("m[(m.name == 'web') & (m.kpi == 'mem')]", EMPTY, "present?"),
    ],
)
def test_exploration_needs_the_true_component_with_the_true_family(code, output, expected):
    truth = Truth(faults=(Fault(component="web", reason="high memory usage"),))
    assert verdict("incomplete_exploration", METRICS, python(code, output), truth=truth) == expected


def test_exploration_is_not_guessed_for_tools_that_we_do_not_know():
    truth = Truth(faults=(Fault(component="web"),))
    unknown = step(tool="inspect_node", code="{}", output="web 1")
    assert verdict("incomplete_exploration", METRICS, unknown, truth=truth) is None


def asks(text, output=""):
    return step(instruction=text, output=output, errors=() if output else (StepError(text="KeyError"),))


def calls(code, output="ok 1", **fields):
    return step(tool="Bash", code=code, output=output, **fields)


LOAD, AGAIN = "Load `topology.json` and list the edges.", "Please load `topology.json` again and list the edges."


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([asks(LOAD, "a"), asks(AGAIN, "a")], "present?"),
        ([asks(LOAD), asks(AGAIN), asks(AGAIN)], "present?"),
        ([asks(LOAD), asks(AGAIN, "a")], "absent?"),
        ([asks(LOAD), asks(AGAIN), asks("Load `topology.json` and list the first 10 edges.")], "absent?"),
        ([asks("Check the KPIs of `web`", EMPTY), asks("Check the KPIs of `db`", EMPTY)], "absent?"),
        ([calls("cat a"), calls("cat b"), calls("cat  a")], "present?"),
        ([calls("cat a", failed=True)] * 2, "absent?"),
        ([calls("cat a", failed=True)] * 3, "present?"),
        ([calls("kubectl get pods", "1 pending"), calls("kubectl get pods", "1 running")], "absent?"),
        ([calls("kubectl get pods"), calls("kubectl apply -f x"), calls("kubectl get pods")], "absent?"),
        ([calls("cat a"), calls("cat a", user="Show it again")], "absent?"),
        ([calls("sleep 5")] * 3, "absent?"),
    ],
)
def test_repetition(steps, expected):
    assert verdict("meaningless_repetition", *steps) == expected


PIECES = ["bash: ", "syntax error", 'File "<string>", line 1', "KeyError: ", "tzinfo=tz", "tz = pytz.timezone('A/B')"]
PIECES += [
    "\n",
    " ",
    "\r",
    "web",
    "İ",
    "cpu 1",
    "logs.csv",
    "metrics.csv",
    "record.csv",
    "09:10",
    "1714525800",
    "x" * 3001,
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
STEPS = st.builds(
    step, tool=st.sampled_from(["", "python", "Bash"]), code=TEXT, output=TEXT, instruction=TEXT, failed=st.booleans()
)


def read_everything(run):
    run = replace(run, truth=Truth(faults=(Fault(component="web", reason="cpu"),)))
    places = [o for label in labels(run).values() for o in label.occurrences] + [*find_leaks(run)]
    return places + [*coverage(run).shown.values()] + [claim.backing for claim in claims(run) if claim.backing]


@settings(max_examples=200, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.filter_too_much])
@given(st.lists(STEPS, max_size=4), TEXT, st.sampled_from(Ending))
def test_every_quote_stands_in_the_part_that_it_cites(steps, conclusion, ending):
    run = a_run(*steps, briefing=BRIEFING, conclusion=conclusion, ending=ending)
    texts = {(number, part): text for number, part, text in run.parts()}
    places = read_everything(run)
    assume(any(place.quote for place in places))  # an empty quote stands anywhere
    assert all(place.quote in texts.get((place.step, place.part), "") for place in places)


@pytest.mark.parametrize(
    "piece", ["a", "1", " ", "\n", "a-", "a.csv", "# record.csv ", "tzinfo=tz ", "web 1:", "'", "sh: "]
)
def test_a_long_line_takes_no_long_time(piece):
    text = piece * (100_000 // len(piece))
    call = step(tool="Bash", code=f"cat metrics.csv {text}", output=text, instruction=text, failed=True)
    start = time.process_time()
    read_everything(a_run(call, call, briefing=f"{BRIEFING}\n{text}", conclusion=text, answer=parse_answer(text)))
    assert time.process_time() - start < 5
