"""What to try against each pitfall, and what has been published for or against it.

The remedies are this project's suggestions. The evidence is from Kim et al. (arXiv 2602.09937), who tried
their mitigations on OpenRCA's Bank cases only. `stats.priorities` shows them beside the pitfalls.
"""

from dataclasses import dataclass
from enum import StrEnum

from pitfalls.taxonomy.pitfall import Pitfall


class Support(StrEnum):
    """What the published evidence says of a remedy."""

    FOR = "for"  # it was tried, and helped
    INDIRECT = "indirect"  # something related was
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Remedy:
    action: str  # what to try
    support: Support = Support.NONE
    evidence: str = "No published test that we know of."  # what has been published, with its source


_KIM = "Kim et al. (arXiv 2602.09937)"
_SHARING = (
    f"{_KIM} showed the controller the code and the full output, and the executor the controller's analysis. On "
    "Bank, communication pitfalls fell by up to 15 points, steps from 11.9 to 9.2, and time by 22.3%."
)

_REMEDIES = {
    "hallucination_in_interpretation": Remedy(
        "Check each claim against the raw output, outside the model, before the agent may build on it. Do not "
        "count on a warning in the prompt.",
        Support.NONE,
        f"Against prompts: {_KIM} asked for hypotheses and warned of pitfalls, and hallucination stayed as it was. "
        "It was above 66% for all five models. We know of no published test of an outside check.",
    ),
    "incomplete_exploration": Remedy(
        "Have the agent list a hypothesis for each candidate component and KPI family, and rule each in or out.",
        Support.FOR,
        f"{_KIM} found that prompts which ask for hypotheses or warn of pitfalls widened exploration on Bank. "
        "Without them it was incomplete in over 53% of every model's runs.",
    ),
    "symptom_as_cause": Remedy(
        "Give the agent the call graph, and have it follow a suspect's dependencies until none went wrong earlier.",
        Support.NONE,
        "No published test that we know of. In OpenRCA 2.0 (arXiv 2606.27154), stopping at the first plausible "
        "cause and blaming the loudest signal are two of the habits behind wrong answers.",
    ),
    "code_generation_error": Remedy(
        "Let another model write the code, or give the executor the schemas and tested functions for loading data.",
        Support.INDIRECT,
        f"In one framework, {_KIM} measured from 1.8% to 65.5% of runs, depending on the model. We know of no "
        "published test of schemas or ready functions alone.",
    ),
    "limited_telemetry_coverage": Remedy(
        "Take no answer until a second kind of telemetry has been read for the suspect.",
        Support.INDIRECT,
        f"{_KIM} found that prompts widened exploration on Bank. We know of no published test of this requirement.",
    ),
    "timestamp_error": Remedy(
        "State the time zone and each file's time unit, and give the agent one tested function that selects a window.",
        Support.INDIRECT,
        "OpsHarness (arXiv 2608.25661) gives a general agent the system's schemas and units, with much else, and "
        "reaches 59.0% top-1 against 36.1%. That figure is for the whole harness, not for this pitfall.",
    ),
    "no_cross_validation": Remedy(
        "Add a step before the answer that tests the suspect against another signal and against its best rival."
    ),
    "instruction_code_mismatch": Remedy(
        "Show the executor the analysis behind an instruction, and the controller the code that ran.",
        Support.FOR,
        _SHARING,
    ),
    "meaningless_repetition": Remedy(
        "Show the controller the code and the errors of each attempt, so that it can ask for something else.",
        Support.FOR,
        _SHARING,
    ),
    "misattributed_evidence": Remedy(
        "Show the controller the code and the raw output beside the executor's summary.", Support.FOR, _SHARING
    ),
    "out_of_memory": Remedy(
        "Watch the kernel's memory, restart it before the limit, and tell the controller why.",
        Support.FOR,
        f"With such a watcher, {_KIM} had no more out-of-memory endings on Bank, where 2 of 41 runs had ended so.",
    ),
    "max_step_exhaustion": Remedy(
        "Read the runs first. If they loop, treat the repetition; if they were still exploring, allow more steps.",
        Support.INDIRECT,
        f"{_KIM} note that it can mean looping or thoroughness. Sharing code and output between the agents cut the "
        "mean number of steps from 11.9 to 9.2 on Bank.",
    ),
}
_OF_YOUR_OWN = Remedy("Read the runs that have it, and propose a change with `pitfalls lessons`.")


def remedy_for(pitfall: Pitfall) -> Remedy:
    if pitfall.remedy:
        return Remedy(pitfall.remedy, evidence="It is your own, from the file of definitions.")
    return _REMEDIES.get(pitfall.id, _OF_YOUR_OWN)
