"""Having a judge label a store's runs: the job behind `pitfalls classify` and the Data page's judge panel."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import msgspec

from pitfalls.app.judging.model_job import CallOptions, JobReport, ModelJob
from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.classifiers.judge.examples import choose, example_text
from pitfalls.classifiers.judge.judge import Assignment, Judge, Judgement
from pitfalls.runs_db.filters import ALL_RUNS, Filters
from pitfalls.runs_db.labels.decisive_steps import failed_among
from pitfalls.runs_db.labels.judge_examples import Example, corrections, keep_examples, kept_examples
from pitfalls.runs_db.labels.judge_notes import replace_notes
from pitfalls.runs_db.labels.judge_progress import (
    has_labelled,
    known_labels,
    list_judges,
    record_left_out,
    record_requests,
    recorded_requests,
    runs_to_judge,
)
from pitfalls.runs_db.labels.label_rows import add_labels, now
from pitfalls.runs_db.labels.verdicts import choose_judge, chosen_judge
from pitfalls.runs_db.portions import stored_together
from pitfalls.runs_db.runs.run_queries import load_runs
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.decisive import DECISIVE
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.grade import GRADE
from pitfalls.taxonomy.label import Label, Origin
from pitfalls.taxonomy.scoring.answer_scores import scoring

LATEST = "latest"  # in place of a judge's name: each run's latest judge counts
_CHUNK = 200  # runs loaded at a time
_PRICED = 100  # runs from which the cost of asking again is estimated


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgeOptions:
    """Who judges, and which runs."""

    models: tuple[str, ...] = ()  # several vote together, as one judge
    samples: int = 1  # votes of each model
    examples: bool = False  # show people's corrections: the same as last time, so that the judge stays the same
    new_examples: bool = False  # choose those corrections afresh
    context: int | None = None  # tokens that a model can read; by default what litellm's table says
    limit: int | None = None  # the most runs, taken in a seeded random order
    again: bool = False  # also the runs that this judge read under an earlier prompt
    filters: Filters = ALL_RUNS


@dataclass(frozen=True, slots=True)
class _Task:
    """A judge, and the runs that it is to read."""

    judge: Judge
    filters: Filters
    limit: int | None = None
    again: bool = False

    @property
    def authors(self) -> list[str]:
        """Those whose labels need not be asked for."""
        earlier = [] if self.again else self.judge.earlier_authors
        return [self.judge.author, *earlier]


@dataclass(frozen=True, slots=True)
class _Written:
    """What must be known to ask the very same questions again, when their responses come back."""

    models: tuple[str, ...]
    samples: int
    context: int | None
    author: str
    again: bool = False


def classify(
    store: Store,
    options: JudgeOptions,
    calls: CallOptions,
    progress: Callable[[JobReport], None] = lambda _: None,
    stop: threading.Event | None = None,
) -> tuple[list[str], JobReport]:
    """Judges what is left to judge. Gives the judges' names, and what became of the runs."""
    with ModelJob(store, calls, progress, stop, options.context) as job:
        tasks = _tasks_of_responses(store, job, options)
        if not tasks:
            tasks = [_task_of_options(store, options, keep=not calls.dry_run)]
        for task in tasks:
            _judge_runs(store, job, task)
    if not calls.read_responses:
        job.report.warnings += _offer_to_ask_again(store, tasks[0], calls)
    authors = [task.judge.author for task in tasks]
    chosen = chosen_judge(store) if job.report.done else None
    if chosen and chosen not in authors:
        job.report.warnings.append(
            f"The rates still rest on {chosen}. Choose another with `judges --use`, or on the Data page."
        )
    return authors, job.report


def summary(authors: Sequence[str], report: JobReport, calls: CallOptions) -> str:
    """What became of the runs, in a sentence or two."""
    if not report.total and not report.skipped:
        return "None of the chosen runs has steps to judge."
    name = " and ".join(authors)
    if not report.total:
        return f"Nothing is left to do: {name} has judged the {report.skipped:,} chosen runs."
    sentences = []
    only_planned = calls.dry_run or (calls.write_requests and not report.done)
    if not only_planned:
        sentences.append(f"{name} judged {report.done:,} of {report.total:,} runs.")
    if report.skipped:
        sentences.append(f"{report.skipped:,} were judged before.")
    return " ".join(sentences)


def use_judge(store: Store, name: str) -> str | None:
    """Lets one judge's labels count, by its name or the start of it. Gives the whole name, or None for LATEST."""
    author = None
    if name != LATEST:
        author = _author_named(name, list(list_judges(store)["author"]))
    choose_judge(store, author)
    return author


def _author_named(name: str, authors: list[str]) -> str:
    """The judge with this very name, or else the only one with this model, or else the only one that starts so."""
    if name in authors:
        return name
    same_model = [author for author in authors if author.partition("@")[0] == name]
    fitting = same_model or [author for author in authors if author.startswith(name)]
    if len(fitting) == 1:
        return fitting[0]
    how_many = "several judges" if fitting else "no judge"
    known = ", ".join(fitting or authors) or "none yet"
    raise PitfallsError(f'"{name}" names {how_many}. The store has: {known}.')


def _task_of_options(store: Store, options: JudgeOptions, *, keep: bool) -> _Task:
    """`keep` stores the judge's examples, so that it can be the same judge next time."""
    models = _models(options)
    if not models:
        raise PitfallsError("Name the judge's model, as in: --judge openai/gpt-4o")
    if options.samples < 1 or (options.limit or 0) < 0:
        raise PitfallsError("The number of samples must be above zero, and the limit not below.")
    examples = _examples(store, options)
    judge = _judge(store, models, options.samples, options.context, examples)
    if examples and keep:
        keep_examples(store, judge.author, examples)
    return _Task(judge, options.filters, options.limit, options.again)


def _tasks_of_responses(store: Store, job: ModelJob, options: JudgeOptions) -> list[_Task]:
    """The judges that wrote the requests whose responses are being read, each with the runs that it asked about."""
    if not job.responses.by_request:
        return []
    tasks: list[_Task] = []
    for text, run_ids in recorded_requests(store, job.responses.by_request).items():
        written = msgspec.json.decode(text, type=_Written)
        if not set(_models(options)) <= set(written.models):
            raise PitfallsError(f"These responses answer requests to {written.author}. Leave --judge out.")
        judge = _judge(store, written.models, written.samples, written.context, kept_examples(store, written.author))
        if written.author in judge.earlier_authors:
            raise PitfallsError(
                f"These responses answer the prompt of an earlier release ({written.author}). Load them with that "
                "release into the copy that was kept of this store, or write the requests again."
            )
        tasks.append(_Task(judge, Filters(run_id=tuple(run_ids)), again=written.again))
    if not tasks and not options.models:
        raise PitfallsError(
            f"{job.options.read_responses} answers no request that was written from this store. Check --db, or "
            "give --judge and the other options with which the requests were written."
        )
    return tasks


def _models(options: JudgeOptions) -> tuple[str, ...]:
    return tuple(sorted({model.strip() for model in options.models} - {""}))


def _judge(store: Store, models: Sequence[str], samples: int, context: int | None, examples: list[Example]) -> Judge:
    texts = [example.text for example in examples]
    return Judge(models=models, catalogue=catalogue(store), samples=samples, context=context, examples=texts)


def _examples(store: Store, options: JudgeOptions) -> list[Example]:
    if options.new_examples:
        return _new_examples(store)
    if options.examples:
        return kept_examples(store) or _new_examples(store)
    return []


def _new_examples(store: Store) -> list[Example]:
    chosen = choose(corrections(store))
    if not chosen:
        raise PitfallsError("There are no examples yet: nobody has corrected a label outside an audit.")
    runs = {run.id: run for run in load_runs(store, [person.run_id for _, person in chosen])}
    examples = []
    for machine, person in chosen:
        text = example_text(runs[person.run_id], (machine, person))
        examples.append(Example(person.run_id, text))
    return examples


def _judge_runs(store: Store, job: ModelJob, task: _Task) -> None:
    judge = task.judge
    job.claim(judge.author)
    chosen = runs_to_judge(store, task.authors, judge.catalogue, task.filters, limit=task.limit)
    left = [run_id for run_id, has_work in chosen.items() if has_work]
    job.report.skipped += len(chosen) - len(left)
    requests_before = len(job.report.open_requests)
    unanswered: Counter[str] = Counter()  # runs, by the name of what no reply gave

    def save(judgements: list[Judgement]) -> None:
        _save(store, judge.author, judgements, job.report)
        for judgement in judgements:
            unanswered.update(question.name.lower() for question in judgement.unanswered)

    job.run(_assignments(store, task, left), len(left), judge.judge, save)
    for name, runs in unanswered.items():
        job.report.warnings.append(f"Runs for which the judge was asked and gave no {name}: {runs:,}.")
    if job.options.write_requests and not job.options.dry_run:
        written = _Written(tuple(judge.models), judge.samples, judge.context, judge.author, task.again)
        own_requests = dict(islice(job.report.open_requests.items(), requests_before, None))
        record_requests(store, msgspec.json.encode(written).decode(), own_requests)


def _offer_to_ask_again(store: Store, task: _Task, calls: CallOptions) -> list[str]:
    """What to say of the chosen runs that this judge has read only under an earlier prompt."""
    if task.again or not has_labelled(store, task.judge.earlier_authors):
        return []
    judge = task.judge
    anew = replace(task, again=True)
    has_work = runs_to_judge(store, task.authors, judge.catalogue, task.filters, limit=task.limit)
    has_work_anew = runs_to_judge(store, anew.authors, judge.catalogue, task.filters, limit=task.limit)
    earlier = [run_id for run_id, is_left in has_work_anew.items() if is_left and not has_work.get(run_id)]
    if not earlier:
        return []
    sample = earlier[:_PRICED]
    with ModelJob(store, CallOptions(api_base=calls.api_base, dry_run=True)) as job:
        job.run(_assignments(store, anew, sample), len(sample), judge.judge, lambda _: None)
    scale = len(earlier) / len(sample)
    job.report.cost *= scale
    return [
        f"Runs that it judged under an earlier prompt: {len(earlier):,}. Their labels count, and name no decisive "
        f"step. Asking again (--again) would read about {job.report.tokens_in * scale:,.0f} tokens. "
        f"Estimated cost: {job.report.cost_text()}."
    ]


def _assignments(store: Store, task: _Task, run_ids: Sequence[str]) -> Iterator[tuple[str, Assignment]]:
    """What is left to do for each run, in their order and with its id. The store is held only while a few load."""
    for start in range(0, len(run_ids), _CHUNK):
        ids = run_ids[start : start + _CHUNK]
        loaded: dict[str, Assignment] = {}
        for neighbours in stored_together(store, ids):
            loaded |= _loaded_assignments(store, task, neighbours)
        yield from ((run_id, loaded[run_id]) for run_id in ids if run_id in loaded)


def _loaded_assignments(store: Store, task: _Task, ids: Sequence[str]) -> dict[str, Assignment]:
    judge = task.judge
    known: defaultdict[tuple[str, Origin], list[Label]] = defaultdict(list)
    with store.reading():
        time = now()
        runs = load_runs(store, ids)
        failed = failed_among(store, ids)
        for label in known_labels(store, task.authors, judge.catalogue, ids):
            known[label.run_id, label.origin].append(label)
    assignments = {}
    for run in runs:
        own = {label.pitfall: label for label in known[run.id, Origin.JUDGE]}
        grade = scoring(run)[0].needs_grade and GRADE not in own
        may_have_failed = bool(run.steps) and (grade or run.id in failed)
        assignments[run.id] = Assignment(
            run=run,
            pitfalls=[pitfall for pitfall in judge.catalogue if run.steps and pitfall.id not in own],
            rule_labels=known[run.id, Origin.RULE],
            unverified=[label for label in own.values() if label.awaits_repair],
            decisive=may_have_failed and DECISIVE not in own,
            grade=grade,
            notes=not own,
            time=time,
        )
    return assignments


def _save(store: Store, author: str, judgements: list[Judgement], report: JobReport) -> None:
    labels = []
    notes = {}
    for judgement in judgements:
        labels += judgement.labels
        if judgement.notes is not None:
            notes[judgement.run_id] = judgement.notes
    with store.writing():
        add_labels(store, labels)
        replace_notes(store, author, notes)
        record_left_out(store, author, set().union(*report.left_out.values()))
