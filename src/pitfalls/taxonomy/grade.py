"""The grade: a reader's word on an answer that no program can hold against the truth.

It is asked, stored, verified and exported as a `Label`, under an id that no pitfall can have. Its verdict is one of
`GRADE_VALUES`, and it becomes the run's score. `scoring/answer_scores.py` says which runs need one.
"""

from pitfalls.taxonomy.decisive import DECISIVE
from pitfalls.taxonomy.label import PITFALL_VERDICTS, Verdict
from pitfalls.taxonomy.pitfall import Category, Pitfall

GRADE = "answer_grade"
GRADE_VALUES = {Verdict.RIGHT: 1.0, Verdict.PARTIAL: 0.5, Verdict.WRONG: 0.0}
NOT_PITFALLS = (DECISIVE, GRADE)  # the other things that a label can be about

# It has the shape of a pitfall, so that judges and reviewers read it as they read the others.
GRADE_QUESTION = Pitfall(
    id=GRADE,
    name="Grade of the answer",
    category=Category.REASONING,
    question="Does the answer name the true root cause: is it right, partial or wrong?",
    counts="Right: it commits to the true cause, where it lay and what went wrong there, in any words. Partial: it "
    "has the true place with another mechanism or none, or the true mechanism in another place or none. Also the true "
    "cause as one of several that it does not choose between, or only one of several true causes.",
    does_not_count="Wrong: it commits to another cause, gives only the symptom or a victim of the fault, or reaches no "
    "conclusion. That holds also where it mentions the true cause as ruled out, as an effect, or in passing.",
    close_calls='Grade the conclusion that someone on call would act on, not the way to it. "Probably" before one '
    "cause still commits to it. Details of the truth that would not change the fix, such as a version, a time or who "
    "made the change, are not needed, and neither is what the truth does not give.",
)


def verdicts_for(question: str) -> tuple[Verdict, ...]:
    """Those that a label about this pitfall, or about the grade, can have."""
    if question == GRADE:
        return (*GRADE_VALUES, Verdict.NOT_ASSESSABLE)
    return PITFALL_VERDICTS
