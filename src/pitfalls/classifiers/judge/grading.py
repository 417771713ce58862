"""Asking for the grade of an answer in prose. Only the calls on such runs carry this text. `prompt` adds it."""

from pitfalls.classifiers.judge.quotes import QUOTE_SCHEMA
from pitfalls.llm.replies import strict_object
from pitfalls.taxonomy.grade import GRADE, GRADE_QUESTION, GRADE_VALUES

ASK_GRADE = f"""\
No program can score this run's answer, so grade it against the truth. {GRADE_QUESTION.question}
{GRADE_QUESTION.counts}
{GRADE_QUESTION.does_not_count}
{GRADE_QUESTION.close_calls}
Put this key after `reading`, and quote the agent's own words for its diagnosis:
"{GRADE}": {{"step": 0, "part": "conclusion", "quote": "...", "reason": "...", "grade": "...", "confidence": 0.9}}"""

GRADE_SCHEMA = strict_object(
    **QUOTE_SCHEMA["properties"],
    reason={"type": "string"},
    grade={"type": "string", "enum": [grade.value for grade in GRADE_VALUES]},
    confidence={"type": "number"},
)
