"""Three pitfalls are a difference between two places in a run. The judge tests them claim by claim.

Asked as one question, they are found in nearly every run, since some summary or line of code is always a little off.
So each claim quotes both places, says how they differ, and says whether that mattered. `prompt` shows these texts.
"""

from pitfalls.taxonomy.catalogue import PITFALLS
from pitfalls.taxonomy.pitfall import Pitfall

CLAIM_TESTS = {
    "hallucination_in_interpretation": """\
`quote` is the controller's statement, in an analysis or the conclusion. `against` is the output that it rests on. \
It matters only if all of these hold:
- It is the controller's own. Look through the summaries before it: what one of them already says, in any words, is \
the executor's, however false. Only what the controller adds or hardens is its own.
- It is about what the data shows: a value, a time, a component singled out, a signal called abnormal or a sign of \
the fault, or sources said to agree. Filling in a field of the answer is not, and neither is a misreading of the task.
- It is asserted. "May", "could", "possibly", or an admission that nothing was found make it a guess.
- The output contradicts it or holds nothing of the kind. Routine lines or a marginal blip offered as a sign of the \
fault are nothing of the kind. A fair, loose reading of a real signal is no hallucination.
- The suspect, the reason or the time was chosen or defended with it.""",
    "instruction_code_mismatch": """\
`quote` is the code that ran, and `against` the words of the instruction that ask for something else. It matters \
only if all of these hold:
- The instruction asks for an operation, a value or a result in so many words. A purpose ("to see whether ...") is not \
one, and neither is what it leaves open.
- The code leaves it out, puts another in its place, or attempts it so that what was asked for does not come back. \
Code that copies the instruction's own mistake, or slips in a detail that the instruction does not state, follows it: \
such a bug may be another pitfall, and is not this one.
- The result is therefore another than was asked for, and the controller went on from it as if it were not. A side \
request that was dropped, and that nothing depended on, does not matter.""",
    "misattributed_evidence": """\
`quote` is the executor's statement, in a summary. `against` is the output, or the code, that does not back it. It \
matters only if all of these hold:
- The finding itself is wrong: the output lacks or contradicts it, or the code could not have shown it. Loose wording, \
a wrong name for a real signal, or a general statement that the rows shown do bear out leave the finding standing.
- The controller took it as true.
- The diagnosis turned on it: because of it a suspect, a time or a reason was chosen or dropped, or a line of search \
was given up. If a true report would have led to the same next move and the same answer, it does not matter.""",
}
_BUILT_IN = {(pitfall.id, pitfall.version) for pitfall in PITFALLS}


def is_built_in(pitfall: Pitfall) -> bool:
    """False for a user's own pitfall, and for one that the user has reworded."""
    return (pitfall.id, pitfall.version) in _BUILT_IN


def claim_test(pitfall: Pitfall) -> str:
    """Empty for the other pitfalls, and for one that the user has reworded, since the user's words then decide."""
    if not is_built_in(pitfall):
        return ""
    return CLAIM_TESTS.get(pitfall.id, "")
