"""The answer's causal graph and the true one as one picture, in Graphviz's language."""

from collections.abc import Sequence
from dataclasses import dataclass

from pitfalls.app.html_templates import macro
from pitfalls.app.results.chart_style import GREY
from pitfalls.taxonomy.edge_check import EdgeCheck, Finding
from pitfalls.taxonomy.scoring.graphs import Edge, ServiceGraph


@dataclass(frozen=True, slots=True)
class Stroke:
    """Each differs in both colour and dash, so that colour is never needed to tell them apart."""

    name: str
    meaning: str
    colour: str
    style: str


MATCHED = Stroke("matched", "in both", "#009e73", "solid")
MISSED = Stroke("missed", "only in the truth", GREY, "dashed")
INVENTED = Stroke("invented", "only in the answer", "#d55e00", "dotted")
STROKES_OF_FINDINGS = {Finding.SUPPORTED: MATCHED, Finding.CONTRADICTED: INVENTED, Finding.NOT_OBSERVABLE: MISSED}

MOST_EDGES = 300  # beyond this a layout takes the browser long, and nobody can read it
_LOOK = (
    'rankdir=LR; bgcolor="transparent"; nodesep=0.3; ranksep=0.55',
    'node [shape=box, fontname="Helvetica", fontsize=12, fontcolor="#1b1f24", penwidth=2, margin="0.16,0.08"]',
    "edge [penwidth=2.2, arrowsize=0.8]",
)


def edges_by_stroke(given: ServiceGraph, true: ServiceGraph) -> dict[Stroke, frozenset[Edge]]:
    return {MATCHED: given.edges & true.edges, MISSED: true.edges - given.edges, INVENTED: given.edges - true.edges}


def graph_dot(given: ServiceGraph, true: ServiceGraph) -> str:
    """Causes stand on the left. Boxes are light with dark text, which reads on a light page and on a dark one."""
    ids = {name: f"n{n}" for n, name in enumerate(sorted(given.nodes | true.nodes | true.roots | true.alarms))}
    roles = {"true cause": true.roots, "answered cause": given.roots, "alarm": true.alarms}
    lines = list(_LOOK)
    for name, node in ids.items():
        stroke = MISSED if name not in given.nodes else MATCHED if name in true.nodes else INVENTED
        role = [role for role, members in roles.items() if name in members]
        style = f'style="rounded,filled,{stroke.style}", fillcolor="{"#ffe9a8" if role else "#f4f5f7"}"'
        lines.append(
            f'{node} [label=<{_label(name, role)}>, color="{stroke.colour}", {style}, tooltip="{stroke.meaning}"]'
        )
    for stroke, edges in edges_by_stroke(given, true).items():
        look = f'color="{stroke.colour}", style={stroke.style}, tooltip="{stroke.name}", class="{stroke.name}"'
        lines += [f"{ids[cause]} -> {ids[effect]} [{look}]" for cause, effect in sorted(edges)]
    return "digraph {\n" + "\n".join(lines) + "\n}"


def checked_graph_dot(checks: Sequence[EdgeCheck]) -> str:
    """The answer's graph alone, with what the telemetry says of each edge."""
    names = dict.fromkeys(name for check in checks for name in (check.cause, check.effect))
    ids = {name: f"n{n}" for n, name in enumerate(names)}
    box = f'color="{GREY}", style="rounded,filled", fillcolor="#f4f5f7"'
    lines = [*_LOOK, *(f"{node} [label=<{_label(name, [])}>, {box}]" for name, node in ids.items())]
    for check in checks:
        stroke = STROKES_OF_FINDINGS[check.finding]
        look = f'color="{stroke.colour}", style={stroke.style}, tooltip="{check.finding}"'
        lines.append(f"{ids[check.cause]} -> {ids[check.effect]} [{look}]")
    return "digraph {\n" + "\n".join(lines) + "\n}"


def _label(name: str, roles: list[str]) -> str:
    label = str(macro("dashboard/runs/evidence.html", "graph_node")(name[:60], roles))
    return label.replace("\\", "&#92;")  # Graphviz would take a backslash for an escape of its own
