"""Asking a model where a failed run and a right one part, and what the agent should learn. For `pitfalls lessons`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from pitfalls.classifiers.judge.judge import ASSUMED_CONTEXT
from pitfalls.classifiers.judge.quotes import QUOTE_SCHEMA, Quotes, claimed
from pitfalls.classifiers.judge.windows import views_of
from pitfalls.llm.asking import Asker, Request
from pitfalls.llm.chat import Message, estimate_tokens
from pitfalls.llm.frames import FRAME_RULE, Section, frame
from pitfalls.llm.model_facts import facts_of
from pitfalls.llm.replies import json_object, line_of, objects_in, strict_object
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.lesson import LONGEST_LESSON, Change, Lesson, Source, Tier
from pitfalls.taxonomy.pitfall import Pitfall
from pitfalls.taxonomy.run import Run

_MOST_LESSONS = 3
_MOST_TOKENS = 30_000  # of one run
_SHORTEST_PASSAGE = 10  # characters of the briefing that a lesson revises
_LONGEST_WHY = 2000
_CHANGES = {change.value: change for change in Change}
_TIERS = {tier.value: tier for tier in Tier}

_TASK = f"""\
You are a senior site reliability engineer who coaches an LLM agent in root cause analysis. You get two of its runs: \
one that failed, and one that was right on the same case or on a similar one. Find where they part, and \
propose the smallest change to the agent's knowledge that would have kept the failed run on course.

{FRAME_RULE}

# How to read the runs

Only outputs and errors show what the data held. Analyses, summaries and conclusions are claims. You are told each \
case's truth, which the agent never saw. Find the first step at which the failed run lost the true cause: the query \
that left it out, the computation that hid it, or the reading that passed over it. Then see what the right run did \
at that point. A run can be right by luck; if so, say so, and learn nothing from its method.

# What a lesson is

- One rule or one procedure, in the imperative, in at most 70 words. Two ideas are two lessons.
- Specific: it says when it applies and what to do, with the signals, fields, units or computation concerned, so that \
someone could tell from a later run whether it was followed. "Be thorough" and "verify your findings" are no lessons.
- True to these runs: the quotes show the mistake, and following the lesson would have changed that step.
- Of use in other incidents, by an agent that does not know the truth. It holds no component's name, date, time of \
day or case id, and never says which answer is likely. A program rejects a lesson that does.
- New: the briefing and the accepted lessons do not say it already. If one of them led the run astray, revise or \
remove that instead of adding its opposite.

Tiers: K0 is how to do root cause analysis at all. K1 is a fact about this system: schemas, units, where telemetry \
is. K2 is a workflow, an order of steps. K3 is a single operation or rule, a do or a don't.

# Your reply

One JSON object and nothing else, with up to {_MOST_LESSONS} lessons, the most useful first. One good lesson is better \
than three weak ones, and an empty list is fine.

{{"reading": "...", "lessons": [{{"failed": {{"step": 3, "part": "code", "quote": "..."}}, "right": {{"step": 2, \
"part": "instruction", "quote": "..."}}, "why": "...", "change": "add", "target": "", "tier": "K3", "pitfall": "...", \
"text": "..."}}]}}

- `reading`: your working, in a few lines.
- `failed`: where the failed run goes wrong. `right`: where the right run does better, with an empty quote if it does \
not.
- `quote`: one unbroken stretch of at most 200 characters, copied exactly from one part of that run. A program looks \
it up, and drops the lesson if it is not there. `part` is one of user, analysis, instruction, code, error, output and \
summary, or, with `step` 0, question or conclusion.
- `why`: one or two sentences on how the runs part here, which someone can check against them.
- `change`: `add`, `revise` or `remove`. For the last two, `target` is the id of an accepted lesson, or one sentence \
copied exactly from the failed run's briefing.
- `pitfall`: the id of the pitfall below that the lesson works against, or "" if none fits.
- `text`: the lesson as the agent will read it. For `remove`, why the rule should go.

# Pitfalls"""

_TEXT = {"type": "string"}
_LESSON = strict_object(
    failed=QUOTE_SCHEMA,
    right=QUOTE_SCHEMA,
    why=_TEXT,
    change={"type": "string", "enum": [change.value for change in Change]},
    target=_TEXT,
    tier={"type": "string", "enum": [tier.value for tier in Tier]},
    pitfall=_TEXT,
    text=_TEXT,
)
_SCHEMA = strict_object(reading=_TEXT, lessons={"type": "array", "items": _LESSON})


@dataclass(frozen=True, slots=True)
class Contrast:
    """What one pair of runs gave."""

    failed_run: str
    proposals: list[tuple[Lesson, list[Source]]]  # each lesson with the places in the runs that it rests on
    dropped: int  # proposals that the runs do not bear out


def lesson_id(text: str, *targets: str) -> str:
    """The same for the same words, so that a lesson proposed twice is one."""
    words = text.casefold().rstrip(".").split()
    return stable_id(*words, *filter(None, targets), prefix="l")[:7]


@dataclass(frozen=True, kw_only=True)
class Coach:
    """A model that contrasts runs, and what it is told beside them."""

    model: str
    catalogue: Sequence[Pitfall]
    accepted: Sequence[Lesson] = ()
    context: int | None = None  # tokens; by default what litellm's table says
    corrections: Mapping[str, Sequence[str]] = field(default_factory=dict)  # what reviewers found, by failed run

    @cached_property
    def _system(self) -> str:
        pitfalls = "\n".join(f"- {pitfall.id}: {pitfall.question}" for pitfall in self.catalogue)
        paragraphs = [_TASK, pitfalls]
        if self.accepted:
            paragraphs += ["# Accepted lessons", frame([(lesson.id, lesson.rule) for lesson in self.accepted])]
        return "\n\n".join(paragraphs)

    def contrast(self, pair: tuple[Run, Run | None], asker: Asker) -> Contrast:
        """The lessons that the model draws from a failed run, beside a right one and a correction if it has them."""
        failed, right = pair
        context = self.context or facts_of(self.model).context or ASSUMED_CONTEXT
        room_for_both = int(context * 0.7) - estimate_tokens(self._system)
        room = min(_MOST_TOKENS, room_for_both // 2)
        parts = [f"The failed run:\n\n{frame(_sections(failed, room))}"]
        if right:
            briefed = replace(right, briefing="") if right.briefing == failed.briefing else right
            kinship = "the same case" if failed.case_id == right.case_id else "another case that is like it"
            parts.append(f"The right run, on {kinship}:\n\n{frame(_sections(briefed, room))}")
        else:
            parts.append("There is no right run. Hold this one against its truth, and leave `right` empty.")
        if findings := self.corrections.get(failed.id):
            correction = frame([("reviewer", finding[:_LONGEST_WHY]) for finding in findings])
            parts.append(f"A reviewer corrected the failed run's diagnosis:\n\n{correction}")
        text = "\n\n".join([*parts, "Where do they part, and what should the agent learn?"])
        messages = (Message("system", self._system), Message("user", text))
        request = Request(topic=failed.id, model=self.model, messages=messages, schema=_SCHEMA)
        return asker.ask(request, partial(self._read, failed, right))

    def _read(self, failed: Run, right: Run | None, reply: str) -> Contrast:
        entries = objects_in(json_object(reply, ["lessons"])["lessons"])[:_MOST_LESSONS]
        proposals = []
        for entry in entries:
            lesson = self._lesson(entry, failed)
            mistake = _sources(failed, entry.get("failed"), failed=True)
            better = _sources(right, entry.get("right"), failed=False) if right else []
            if lesson and mistake:
                proposals.append((lesson, mistake + better))
        return Contrast(failed.id, proposals, len(entries) - len(proposals))

    def _lesson(self, entry: dict[str, Any], failed: Run) -> Lesson | None:
        """The lesson in one entry of a reply. None if it is empty, too long, or has a target that is not there."""
        text = line_of(entry.get("text"))
        target = line_of(entry.get("target"))
        pitfall = line_of(entry.get("pitfall"))
        change = _CHANGES.get(line_of(entry.get("change")).lower(), Change.ADD)
        replaces = passage = ""
        if change is not Change.ADD:
            if any(lesson.id == target for lesson in self.accepted):
                replaces = target
            elif _SHORTEST_PASSAGE <= len(target) <= LONGEST_LESSON and target in " ".join(failed.briefing.split()):
                passage = target
            else:
                return None
        if not 0 < len(text) <= LONGEST_LESSON:
            return None
        return Lesson(
            id=lesson_id(text, replaces, passage),
            text=text,
            tier=_TIERS.get(line_of(entry.get("tier")).upper(), Tier.K3),
            pitfall=pitfall if any(known.id == pitfall for known in self.catalogue) else "",
            change=change,
            replaces=replaces,
            passage=passage,
            why=line_of(entry.get("why"))[:_LONGEST_WHY],
            author=self.model,
        )


def _sources(run: Run, value: object, *, failed: bool) -> list[Source]:
    """The place that the model quotes, if the run has it."""
    claims = objects_in(value)
    found = Quotes(run).locate(claimed(claims[0])) if claims else None
    return [Source(run.id, failed, found)] if found else []


def _sections(run: Run, room: int) -> list[Section]:
    """The whole run; of one that is too long even with its outputs cut, the first and the last steps."""
    views = views_of(run, room)
    if len(views) == 1:
        return views[0].sections
    first, *_, last = views_of(run, room // 2)
    gap = Section("left out for length", f"Any steps between {first.steps[-1]} and {last.steps[0]}.")
    first_steps = [section for section in first.sections if section not in last.sections]
    step_positions = [index for index, section in enumerate(last.sections) if section.heading.startswith("step")]
    steps_begin = min(step_positions, default=0)
    return [*last.sections[:steps_begin], *first_steps, gap, *last.sections[steps_begin:]]
