"""A run as the sections that a model reads. `windows` makes them fit its context."""

from collections.abc import Iterable, Mapping, Sequence

from pitfalls.llm.frames import Section
from pitfalls.taxonomy.diagnosis import Fault
from pitfalls.taxonomy.label import Label
from pitfalls.taxonomy.run import Run, Step
from pitfalls.taxonomy.scoring.answer_scores import asked_elements, scoring

BRIEFING = "briefing"


def opening(run: Run) -> list[Section]:
    """What the agent was told before its first step."""
    return _filled([(BRIEFING, run.briefing), ("question", run.question), ("window", str(run.window or ""))])


def step_sections(step: Step) -> list[Section]:
    about = {
        "sub-agent": step.agent,
        "tool": "" if step.instruction else step.tool,
        "marked as failed": "yes" if step.failed else "",
        "exit code": step.exit_code or "",
    }
    parts = [
        ("about", _lines(_named_values(about))),
        ("user", step.user),
        ("analysis", step.analysis),
        ("instruction", step.instruction),
    ]
    for error in step.errors:
        parts += [("code, of a failed attempt", error.code), ("error", error.text)]
    parts += [("code", step.code), ("output", step.output), ("summary", step.summary)]
    recorded = _filled(parts) or [Section("about", "Nothing was recorded.")]
    return [Section(f"step {step.number} {heading}", text) for heading, text in recorded]


def closing(run: Run, rule_labels: Sequence[Label] = ()) -> list[Section]:
    """How the run ended, and what the agents never saw: the truth, and what the certain rules found."""
    answer = [_fault(fault) for fault in run.answer.faults]
    answer += [", ".join(run.answer.ranking), _edges(run.answer.edges)]
    needs_grade = scoring(run)[0].needs_grade
    findings = map(_rule_finding, sorted(rule_labels, key=lambda label: label.pitfall))
    return _filled(
        [
            ("conclusion", run.conclusion),
            ("ending", _lines([run.ending.value, run.ending_note])),
            ("in the record, and not shown here", run.unread),
            ("answer, as parsed", _lines(answer) or ("" if needs_grade else "None could be read.")),
            ("truth, which the agents never saw", _truth(run)),
            ("found by rules", _lines(findings)),
        ]
    )


def _truth(run: Run) -> str:
    if run.truth is None:
        return ""
    lines = [*map(_fault, run.truth.faults)]
    if not run.truth.complete:
        lines.append("There are further true faults, which the record does not name.")
    if run.truth.graph and run.truth.graph.edges:
        lines.append(f"It spread along: {_edges(run.truth.graph.edges)}")
    basis, scored = scoring(run)
    if basis.needs_grade:
        return _lines([*lines, "The answer is unscored, since it takes a reader to hold it against this."])
    if asked := asked_elements(run.truth):
        lines.append(f"The question is scored on: {', '.join(asked)}")
    if scored:
        by_element = {element: getattr(scored, element) for element in asked}
        shares = [f"{element} {share:.0%}" for element, share in by_element.items() if share is not None]
        lines.append(f"Share of the answer that is right: {scored.value:.0%} ({', '.join(shares) or 'in all'})")
    return _lines(lines)


def _fault(fault: Fault) -> str:
    known = {"time": fault.time, "component": fault.component, "reason": fault.reason}
    return "; ".join(_named_values(known))


def _named_values(values: Mapping[str, object]) -> list[str]:
    return [f"{name}: {value}" for name, value in values.items() if value]


def _edges(edges: Sequence[tuple[str, str]]) -> str:
    return ", ".join(f"{cause} -> {effect}" for cause, effect in edges)


def _rule_finding(label: Label) -> str:
    steps = sorted({found.step for found in label.occurrences if found.step is not None})
    where = f" in step {', '.join(map(str, steps))}" if steps else ""
    return f"{label.pitfall} is {label.verdict}{where}. {label.reason}".strip()


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(filter(None, lines))


def _filled(sections: list[tuple[str, str]]) -> list[Section]:
    return [Section(heading, text) for heading, text in sections if text]
