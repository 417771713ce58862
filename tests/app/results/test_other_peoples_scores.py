"""Scores that mean what they say, on truth files and studies that are not OpenRCA's."""

import json
from datetime import datetime

import openpyxl
import pytest

import pitfalls
from pitfalls import Answer, Fault, PitfallsError, Run, Step, Truth
from tests.builders import REAL_DATA, csv_rows, needs_real_data
from tests.openrca_files import write

DISK = {"component": "db", "reason": "disk full"}


@pytest.fixture
def study(store):
    return pitfalls.open(store.path)


def a_run(case="c1", conclusion=DISK, truth=None, **fields):
    truth = truth and Truth(faults=[Fault(**truth)])
    defaults = {"model": "m", "ending": "answered", "steps": [Step(tool="bash", code="df", output="full")]}
    return Run(case_id=case, conclusion=json.dumps(conclusion), truth=truth, **(defaults | fields))


def strict(study, **only):
    return study.scores(**only).strict[0]


def remarks(report):
    return " ".join(remark for _, remark in report.warnings)


@pytest.mark.parametrize("conclusion", [DISK, {"faults": [DISK]}, DISK | {"confidence": 0.9, "message": "Free it."}])
def test_our_own_shape_of_answer_is_read_from_a_conclusion(study, conclusion):
    study.add_runs([a_run(conclusion=conclusion, truth=DISK)])
    assert strict(study) == 1


def test_a_quoted_log_line_is_no_answer(study):
    (run_id,) = study.add_runs([a_run(conclusion={"component": "db", "level": "error", "msg": "slow"})])
    assert not study.run(run_id).answer


def test_the_report_says_which_column_was_taken_for_what(study):
    study.add_runs([a_run(conclusion=DISK | {"component": "cart"})])
    report = study.import_paths(truth=write("t.csv", "Case,Faulty component,reason,Team\nc1,db,disk full,storage\n"))
    assert '"Faulty component" as component' in remarks(report)
    assert 'kept as tags and not scored: "Team"' in remarks(report)
    assert (strict(study), len(study.runs(tags={"Team": "storage"}))) == (0, 1)


def test_a_column_of_components_that_is_not_recognised_is_warned_of_and_can_be_mapped(study):
    study.add_runs([a_run(conclusion=DISK | {"component": "cart"})])
    truth = write("t.csv", "case_id,Culprit (svc),reason\nc1,db,disk full\n")
    assert "gives no component, so 1 answers" in remarks(study.import_paths(truth=truth))
    study.import_paths(truth=truth, map={"component": "Culprit (svc)"})
    assert strict(study) == 0
    with pytest.raises(PitfallsError, match="component=Culprot found nothing"):
        study.import_paths(truth=truth, map={"component": "Culprot"})


def test_a_repeated_header_refuses_the_file(study):
    truth = write("t.csv", "case_id,component,reason,component,reason\nc1,cart,disk full,,\n")
    with pytest.raises(PitfallsError, match=r"t\.csv: two columns are named component"):
        study.import_paths(truth=truth)


def test_a_truth_file_replaces_only_the_parts_that_it_gives(study, cli):
    faults = [Fault(time=datetime(2026, 1, 5, 9), **DISK), Fault(component="web", reason="bad deploy")]
    two = Run(case_id="c2", ending="answered", answer=Answer(faults=faults), truth=Truth(faults=faults))
    ids = study.add_runs([a_run(truth=DISK | {"component": "cart"}), two])
    before = [study.run(run_id) for run_id in ids]
    cli("runs", "-o", "runs.csv")
    study.import_paths(truth="runs.csv")
    assert [study.run(run_id) for run_id in ids] == before

    study.import_paths(truth=write("t.csv", "case_id,reason\nc1,high CPU\n"))
    assert study.run(ids[0]).truth.faults == (Fault(component="cart", reason="high CPU"),)


def test_answers_that_miss_only_by_letter_case_are_told(study):
    study.add_runs([a_run(), a_run("c2", DISK | {"component": "web"})])
    report = study.import_paths(truth=write("t.csv", "case_id,component\nc1,DB\nc2,DB\n"))
    assert "1 answers miss only by letter case" in remarks(report)
    assert study.scores().attrs["notes"] == [
        "Answers that differ from the truth only in letter case, which counts as wrong: 1."
    ]


def test_truth_and_labels_are_read_from_workbooks(study):
    def workbook(name, *rows):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.create_sheet("Notes").append(["for later"])
        book.save(name)
        return name

    (run_id,) = study.add_runs([a_run("7", DISK | {"time": "2026-01-05 00:00:20"})])
    truth = workbook("t.xlsx", ["Post-mortems"], [], ["Case", "Service", "Time"], [7, "db", datetime(2026, 1, 5)])
    assert "and not: Notes" in remarks(study.import_paths(truth=truth))
    assert study.scores()[["strict", "time"]].to_numpy().tolist() == [[1, 1]]
    labels = workbook("l.xlsx", ["run_id", "pitfall", "verdict"], [run_id, "timestamp_error", True])
    assert study.import_labels(labels, reviewer="a script").added == 1


def test_truth_by_folder_goes_to_the_runs_of_its_domain_and_their_cases_stay_apart(study):
    ranked = {"ranking": ["db", "web"]}
    runs = [a_run("0", ranked, domain="shop", config="a"), a_run("0", ranked, domain="bank", config="b")]
    study.add_runs([*runs, a_run("1", "I cannot tell.", domain="shop", config="a")])
    write("truth/shop/label.csv", "fault_id,fault_entity\n0,db\n1,db\n")
    write("truth/bank/label.csv", "fault_id,fault_entity\n0,web\n")
    mapped = {"case_id": "fault_id", "component": "fault_entity"}
    study.import_paths(truth="truth", names="{domain}/label.csv", map=mapped)
    ranks = study.ranks(by="domain")[["domain", "runs", "ac1", "ac3"]]
    assert ranks.to_numpy().tolist() == [["bank", 1, 0, 1], ["shop", 2, 0.5, 0.5]]
    assert set(study.compare("a", "b")["test"]) == {"unpaired"}


def test_a_time_out_counts_as_wrong_only_among_runs_that_have_a_truth(study):
    study.add_runs([a_run(), a_run("c2", "", ending="timeout")])
    assert study.scores().scored[0] == 0
    assert set(study.runs().outcome) == {"unscored"}
    study.import_paths(truth=write("t.csv", "case_id,component\nc1,db\n"))
    assert strict(study) == 0.5
    study.remove(case_id="c1")
    assert study.scores().scored[0] == 0


def test_groups_with_other_cases_get_their_figure_on_the_shared_ones(study, cli):
    wrong = DISK | {"component": "web"}
    hard = [
        a_run(f"hard{n}", DISK if n < right else wrong, DISK, model=model, domain="shop")
        for model, right in (("lucky", 1), ("better", 2))
        for n in range(10)
    ]
    easy = [a_run(f"easy{n}", truth=DISK, model="lucky", domain="bank") for n in range(10)]
    study.add_runs(hard + easy)
    table = study.scores(by="model").set_index("model")
    assert table[["strict", "shared_strict", "shared_scored"]].to_numpy().tolist() == [[0.2, 0.2, 10], [0.55, 0.1, 10]]
    assert "not run on the same cases" in table.attrs["notes"][-1]
    assert "shared_strict" in cli("scores", "--by", "model").stdout
    assert set(study.rates(by="model").query("pitfall == 'out_of_memory'").shared_assessed) == {10}
    assert "not run on the same cases" in study.figure(study.rates(by="model")).layout.xaxis.title.text
    assert "<td>55.0% (34.2% to 74.2%)</td><td>10.0%</td>" in study.report()

    within_domains = cli("scores", "--by", "model,domain")
    assert "shared" not in within_domains.stdout + within_domains.stderr


def test_tags_filter_and_group(study, cli):
    tags = [{"team": "a", 'odd "key"/': "1"}, {"team": "b"}, {"rate": "x"}]
    study.add_runs([a_run(f"c{n}", truth=DISK, tags=own) for n, own in enumerate(tags)])
    rows = csv_rows(cli("scores", "--by", "tag:team", "--format", "csv"))
    assert [(row["team"], row["runs"]) for row in rows] == [("", "1"), ("a", "1"), ("b", "1")]
    assert len(csv_rows(cli("runs", "--tag", "team=a", "--tag", "team=b", "--format", "csv"))) == 2
    assert list(study.scores(by='tag:odd "key"/')['odd "key"/']) == ["", "1"]
    assert set(study.rates(by="tag:rate", corrected=True)["tag:rate"]) == {"", "x"}
    assert "No run has these tags" in cli("stats", "--tag", "teem=a").stderr
    assert study.contents().tags["team"] == ["a", "b"]


def test_the_guesser_is_not_defeated_by_a_tie(study):
    study.add_runs([a_run(f"c{n}", truth={"component": ["web", "cart"][n % 2]}, domain="shop") for n in range(10)])
    study.add_runs([a_run(f"d{n}", truth={"component": "dns"}, domain="bank") for n in range(20)])
    assert study.baseline(by="domain")[["domain", "guesser"]].to_numpy().tolist() == [["bank", 1], ["shop", 0.5]]


@pytest.mark.parametrize(
    ("answered", "true", "fields", "score", "shown"),
    [
        ("2026-01-05T10:09:00+01:00", "2026-01-05T09:09:00Z", {}, 1, "09:09:00+00:00"),
        ("2026-01-05 09:09:00", "2026-01-05T09:09:00-05:00", {}, 1, "09:09:00-05:00"),
        ("2026-01-05T09:09:00Z", "2026-01-05 09:09:00", {}, 1, "09:09:00+00:00"),
        ("2026-01-05 17:09:00", "2026-01-05T09:09:00Z", {}, 0, "09:09:00+00:00"),
        ("2026-01-05 17:09:00", "2026-01-05T09:09:00Z", {"task": "task_1"}, 1, "17:09:00+08:00"),
        ("2026-01-05 10:09:00", "1767604140", {"zone": "Europe/Berlin"}, 1, "10:09:00+01:00"),
        ("2026-01-05 14:39:00", "2026-01-05T09:09:00Z", {"question": "Times are in UTC+5:30."}, 1, "14:39:00+05:30"),
    ],
)
def test_times_are_compared_as_instants_in_the_datasets_zone(study, answered, true, fields, score, shown):
    (run_id,) = study.add_runs([a_run(conclusion={"component": "db", "time": answered}, **fields)])
    study.import_paths(truth=write("t.csv", f"case_id,time\nc1,{true}\n"))
    assert strict(study) == score
    assert shown in study.show(run_id)


@pytest.mark.parametrize(("question", "present"), [("", 0), (" UTC", 0), (" UTC+8", 1)])
def test_a_time_with_a_zone_is_outside_the_window_only_if_the_windows_zone_is_known(study, question, present):
    window = pitfalls.Window(datetime(2026, 1, 5, 9), datetime(2026, 1, 5, 9, 30))
    answer = {"component": "db", "time": "2026-01-05T09:09:00Z"}
    study.add_runs([a_run(conclusion=answer, question=f"What broke at nine{question}?", window=window)])
    assert len(study.runs(pitfall="timestamp_error")) == present


@pytest.mark.parametrize(
    ("answer", "true", "avg5"),
    [
        ({"ranks": ["web_cpu", "web_latency", "cart_mem"]}, "cart", 0.8),
        ({"ranking": ["cart_diskio"]}, "cart", 1),
        ({"ranking": ["web_cpu", "web-db", "cart-db"]}, "cart", 0.8),
        ({"ranking": ["cart", "cart_v2"]}, "cart_v2", 0.8),
        ({"ranking": ["cart", "cart-db"]}, "cart-db", 0.8),
    ],
)
def test_ranked_names_are_folded_as_rcaeval_does_unless_the_truth_tells_them_apart(study, answer, true, avg5):
    study.add_runs([a_run(conclusion=answer)])
    study.import_paths(truth=write("t.csv", f"case_id,component\nc1,{true}\n"))
    assert study.ranks().avg5[0] == pytest.approx(avg5)


def test_a_cases_number_finds_its_runs_only_with_their_domain(study):
    right = {"component": "db"}
    study.add_runs([a_run("Shop/3", right, domain="Shop"), a_run("Bank/3", right, domain="Bank")])
    report = study.import_paths(truth=write("t.csv", "case_id,component\n3,db\n"))
    assert report.headline == "Joined the truth to 0 stored runs."
    study.import_paths(truth=write("t.csv", "domain,case_id,component\nShop,3,db\n"))
    assert dict(study.runs()[["case_id", "outcome"]].to_numpy()) == {"Shop/3": "right", "Bank/3": "unscored"}


@needs_real_data
@pytest.mark.slow
@pytest.mark.long
def test_six_models_give_their_published_figures_in_two_imports(study):
    data = REAL_DATA / "six-models"
    study.import_paths(
        data / "results",
        names="{model}/{domain}/{telemetry}/responses-{config}.txt",
        map={"ranking": "final_response.root_causes[].location"},
    )
    columns = {"case_id": "fault_id", "component": "fault_entity"}
    study.import_paths(truth=data / "truth", names="{domain}/label.csv", map=columns)
    ranks = study.ranks(by=["model", "domain", "config", "tag:telemetry"])
    assert (len(study.runs()), ranks.runs.sum(), len(ranks)) == (1284, 1250, 16)
    assert (round((ranks.ac1 * ranks.runs).sum()), round((ranks.ac3 * ranks.runs).sum())) == (195, 330)


def test_a_tie_goes_to_the_constant_that_is_best_on_the_scored_cases(study):
    runs = [a_run(f"c{n}", truth={"component": ["web", "cart"][n % 2]}, domain="shop") for n in range(8)]
    runs[0] = a_run("c0", "", truth={"component": "web"}, domain="shop", ending="unfinished")
    study.add_runs([*runs, a_run("d0", "", truth={"component": "web"}, domain="bank", ending="unfinished")])
    assert study.baseline()[["cases", "guesser_right"]].to_numpy().tolist() == [[7, 4]]
