"""What the judge is told, and the shape of its reply.

A change to any text here changes `VERSION`, and with it the judge's name. Once a version is released, list it in
`EARLIER_VERSIONS` when it changes, so that nobody pays for the same runs again without asking to.
"""

from collections.abc import Sequence
from typing import Any

from pitfalls.classifiers.judge.claim_tests import CLAIM_TESTS, claim_test
from pitfalls.classifiers.judge.grading import ASK_GRADE, GRADE_SCHEMA
from pitfalls.classifiers.judge.quotes import QUOTE_SCHEMA
from pitfalls.classifiers.judge.run_sections import BRIEFING
from pitfalls.classifiers.judge.windows import View
from pitfalls.llm.chat import Schema
from pitfalls.llm.frames import FRAME_RULE, frame
from pitfalls.llm.replies import strict_object
from pitfalls.taxonomy.decisive import DECISIVE, DECISIVE_QUESTION
from pitfalls.taxonomy.grade import GRADE, GRADE_QUESTION, NOT_PITFALLS
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.label import PITFALL_VERDICTS, Label
from pitfalls.taxonomy.pitfall import Pitfall

MOST_NOTES = 4
NO_CAUSE = "none"
EARLIER_VERSIONS = ("pi54c2",)

_TASK = f"""\
You audit one run of an LLM agent that was asked for the root cause of an incident in a cloud system. You decide \
which pitfalls of the rubric below the run fell into. People will check each verdict against your quotes.

# The record

The briefing is what the agent was told about its data. Then come the question and the numbered steps. In a step, \
the *controller* reasons (analysis) and gives an instruction; the *executor* writes code, which yields an output or \
an error, and reports back (summary). The controller reacts in the next step's analysis, and at last in the \
conclusion. In a run with a single agent, that agent is the controller and its tool calls are the code. After the \
steps come the answer, the truth where it is known, and what exact rules have already found. Take what the rules \
found as fact.

To save room, long ids are cut to their start (`3fa85f…`), and a note in `[… ]` stands for other text that is left \
out. The agents saw all of it.

{FRAME_RULE}

# How to read it

Only outputs and errors are evidence of what the data held. Analyses, summaries, the conclusion and comments in code \
are claims, however sure they sound. Go through every step, and compare:

1. the instruction with what the code really does, line by line;
2. the times and rows in the output with those that were wanted;
3. the summary with what the output shows, and with what that code could have shown;
4. the next analysis with both, noting who first made each claim.

Then, where the truth is given, look for its component and its reason's signal in the outputs. Trace how the run \
came to its answer.

Decide each pitfall by its own definition alone. A run can have any number of pitfalls, and a right answer does not \
clear it. A wrong answer proves none. One real occurrence is enough for `present`; something that merely could have \
been done better is not an occurrence. Say `not_assessable` only when the record lacks what the question needs, \
never because the call is close.

# Your reply

One JSON object and nothing else, with its keys in this order:

{{"reading": "...",
 "verdicts": {{"<pitfall id>": {{"evidence": [{{"step": 3, "part": "code", "quote": "..."}}], "reason": "...", \
"verdict": "present", "confidence": 0.9}}}},
 "decisive_step": {{"step": 4, "part": "code", "quote": "...", "reason": "...", "pitfall": "...", "confidence": 0.8}},
 "notes": [{{"step": 5, "part": "output", "quote": "...", "flaw": "..."}}]}}

- `reading`: your working. A short line for each step in which a comparison fails, and one on what the outputs showed \
of the truth.
- `verdicts`: one entry for each pitfall that you are asked about.
- `evidence`: for `present`, one quote for every step in which the pitfall occurs, the clearest first. Where the \
pitfall is something left out, quote the place where the run narrowed its search or settled on its answer. Otherwise \
an empty list.
- Where the rubric says "Claim by claim", each entry of `evidence` is a claim to test, and has three more keys: \
`"against": {{"step": 2, "part": "output", "quote": "..."}}`, the second place, with an empty quote if the run holds \
none; `"difference"`, a few words on how the two differ; and `"mattered"`, true or false by the conditions given \
there. List the strongest candidates, those that fail too, and say `present` only if one of them mattered.
- `quote`: one unbroken stretch of at most 200 characters, copied exactly from one part. A program looks it up in the \
run, so do not reword, translate or join. `part` is one of user, analysis, instruction, code, error, output and \
summary, or, with `step` 0, one of question, conclusion and ending. Nothing else can be quoted.
- `reason`: one or two plain sentences that someone can check against the run.
- `verdict`: `present`, `absent` or `not_assessable`.
- `confidence`: the chance, from 0.5 to 1, that another careful reader gives the same verdict.
- `decisive_step`: only when you are asked for it; the rubric's last entry defines it. Quote the place where the run \
was lost. `reason` is one sentence on how it was lost there. `pitfall` is the id of the one at work in that place, \
among those that you found present, or "{NO_CAUSE}".
- `notes`: up to {MOST_NOTES} flaws of method or logic in this run that no pitfall of the rubric describes, the most \
harmful first. Think of what an experienced engineer would object to in how the evidence was computed, compared and \
carried into the answer. `flaw` names one mistake in one sentence, in words that would fit another run that made it \
too. An empty list is fine.

# The rubric"""

_EXAMPLES = """\
# Corrections

People corrected these verdicts on other runs. They show where the lines are drawn, and say nothing about this run."""

_CUT = """\
Some text was left out for length, where the record says so. The agents saw all of it. A claim that the missing text \
could back is not unsupported, and what it could have shown does not count as never seen."""

_PARTIAL = """\
You see steps {first} to {last} only. Other calls read the rest, whose outputs may back what is claimed here. Report \
what these steps show. Where a pitfall is a failure ever to do something, say `absent` only if these steps do it."""

_ASK = "Give verdicts on these pitfalls: {ids}."
_ASK_DECISIVE = "This run failed. Name its decisive step."
_ASK_DECISIVE_UNLESS_RIGHT = "Name its decisive step. If you grade the answer right, leave that quote empty."
_DECISIVE_ELSEWHERE = "If it is not among the steps that you see, leave its quote empty."
_NO_VERDICTS = "Leave `verdicts` out."
_NO_NOTES = "Leave `notes` empty."

_REPAIR = """\
An earlier reading found the pitfalls in the last frame present, but its quotes are not in the run. For each, copy \
the evidence exactly from the record. If the record holds none, change the verdict."""

# A label's author carries this. The pitfalls' wordings are no part of it, since each has a version of its own.
_ASKS = (_ASK, _ASK_DECISIVE, _ASK_DECISIVE_UNLESS_RIGHT, _DECISIVE_ELSEWHERE, ASK_GRADE, _NO_VERDICTS, _NO_NOTES)
_TEXTS = (_TASK, _EXAMPLES, _CUT, _PARTIAL, _REPAIR, *_ASKS, *CLAIM_TESTS.values())
VERSION = stable_id(*_TEXTS, DECISIVE_QUESTION.version, prefix="p")[:6]

_TEXT = {"type": "string"}
_NUMBER = {"type": "number"}
_CLAIM = strict_object(
    **QUOTE_SCHEMA["properties"], against=QUOTE_SCHEMA, difference=_TEXT, mattered={"type": "boolean"}
)
_NOTE = strict_object(**QUOTE_SCHEMA["properties"], flaw=_TEXT)


def system_text(catalogue: Sequence[Pitfall], examples: Sequence[str] = ()) -> str:
    """The same for every run, so that providers can cache it."""
    paragraphs = [_TASK, *map(_definition, catalogue), _definition(DECISIVE_QUESTION)]
    if examples:
        paragraphs += [_EXAMPLES, frame([("correction", text) for text in examples])]
    return "\n\n".join(paragraphs)


def user_text(view: View, asked: Sequence[Pitfall], *, notes: bool, unverified: Sequence[Label] = ()) -> str:
    """The run and the question. With `unverified` labels it is a repair call, which asks for better quotes."""
    briefing = [section for section in view.sections if section.heading == BRIEFING]
    record = [section for section in view.sections if section.heading != BRIEFING]
    # In a frame of its own, the briefing's mark is the same from run to run, and providers can cache it too.
    paragraphs = [frame(sections) for sections in (briefing, record) if sections]
    if view.cut_from:
        paragraphs.append(_CUT)
    if view.partial:
        paragraphs.append(_PARTIAL.format(first=view.steps[0], last=view.steps[-1]))
    if unverified:
        paragraphs += [frame([_claim(label) for label in unverified]), _REPAIR]
    ids = [pitfall.id for pitfall in asked if pitfall.id not in NOT_PITFALLS]
    paragraphs.append(_ASK.format(ids=", ".join(ids)) if ids else _NO_VERDICTS)
    if GRADE_QUESTION in asked:
        paragraphs.append(ASK_GRADE)
    if DECISIVE_QUESTION in asked:
        ask = _ASK_DECISIVE_UNLESS_RIGHT if GRADE_QUESTION in asked else _ASK_DECISIVE
        paragraphs.append(f"{ask} {_DECISIVE_ELSEWHERE}" if view.partial else ask)
    if not notes:
        paragraphs.append(_NO_NOTES)
    return "\n\n".join(paragraphs)


def reply_schema(asked: Sequence[Pitfall], catalogue: Sequence[Pitfall]) -> Schema:
    """Any pitfall of the catalogue may be at work in the decisive step, also one that is not asked about now."""
    verdicts = {}
    for pitfall in asked:
        if pitfall.id not in NOT_PITFALLS:
            shape = "tested_finding" if claim_test(pitfall) else "finding"
            verdicts[pitfall.id] = {"$ref": f"#/$defs/{shape}"}
    keys: dict[str, Any] = {"reading": _TEXT}
    if GRADE_QUESTION in asked:
        keys[GRADE] = GRADE_SCHEMA
    if verdicts:
        keys["verdicts"] = strict_object(**verdicts)
    if DECISIVE_QUESTION in asked:
        causes = {"type": "string", "enum": [*(pitfall.id for pitfall in catalogue), NO_CAUSE]}
        keys[DECISIVE] = strict_object(**QUOTE_SCHEMA["properties"], reason=_TEXT, pitfall=causes, confidence=_NUMBER)
    keys["notes"] = {"type": "array", "items": _NOTE}
    shapes = {"finding": _finding_schema(QUOTE_SCHEMA), "tested_finding": _finding_schema(_CLAIM)}
    return {**strict_object(**keys), "$defs": shapes}


def _finding_schema(evidence: Schema) -> Schema:
    return strict_object(
        evidence={"type": "array", "items": evidence},
        reason=_TEXT,
        verdict={"type": "string", "enum": [verdict.value for verdict in PITFALL_VERDICTS]},
        confidence=_NUMBER,
    )


def _definition(pitfall: Pitfall) -> str:
    lines = [f"## {pitfall.id}", pitfall.question]
    lines += [f"{heading}: {text}" for heading, text in pitfall.guidance.items()]
    if test := claim_test(pitfall):
        lines.append(f"Claim by claim: {test}")
    return "\n".join(lines)


def _claim(label: Label) -> tuple[str, str]:
    quotes = [f"Not found (step {claim.step}): {claim.quote}" for claim in label.occurrences]
    return label.pitfall, "\n".join([label.reason, *(quotes or ["No quote was given."])])
