"""What the telemetry says of the edges in a run's answer: a picture, a list, and one edge's calls before and during."""

from collections.abc import Sequence

import plotly.graph_objects as go
import streamlit as st

from pitfalls.app.dashboard.runs.graph_picture import MOST_EDGES, STROKES_OF_FINDINGS, checked_graph_dot
from pitfalls.app.dashboard.widgets import plain, show_chart
from pitfalls.app.html_templates import macro
from pitfalls.taxonomy.edge_check import Call, EdgeCheck

_LOOKS = {False: ("Answered", "#2f86c8", "circle"), True: ("Failed", "#d55e00", "x")}
_PLOT_HEIGHT = 220  # pixels
_SHORTEST_MS = 0.01  # the axis is logarithmic


def edge_view(run_id: str, checks: Sequence[EdgeCheck]) -> None:
    st.subheader("Its story against the telemetry", anchor=False)
    if len(checks) <= MOST_EDGES:
        st.graphviz_chart(checked_graph_dot(checks))
    st.html(macro("dashboard/runs/evidence.html", "edge_checks")(checks, STROKES_OF_FINDINGS))
    if checks[0].period:
        st.caption(plain(f"Looked at {checks[0].period}."))
    if with_calls := [check for check in checks if check.calls]:
        chosen = st.selectbox("Calls along", with_calls, format_func=_name, key=f"edge of {run_id}")
        show_chart(_before_and_during(chosen.calls), "calls")


def _name(check: EdgeCheck) -> str:
    return f"{check.cause} → {check.effect}"


def _before_and_during(calls: Sequence[Call]) -> go.Figure:
    """A dot a call."""
    figure = go.Figure()
    for failed, (name, colour, symbol) in _LOOKS.items():
        shown = [call for call in calls if call.failed is failed]
        waits = [max(1000 * call.seconds, _SHORTEST_MS) for call in shown]
        periods = ["During" if call.during else "Before" for call in shown]
        dots = {"boxpoints": "all", "jitter": 0.7, "pointpos": 0, "marker": {"color": colour, "symbol": symbol}}
        no_box = {"fillcolor": "rgba(0,0,0,0)", "line_width": 0, "hoveron": "points"}
        figure.add_box(x=waits, y=periods, name=name, orientation="h", **dots, **no_box)
    figure.update_xaxes(
        type="log", title="The caller's wait in ms, for an even sample of the calls", dtick="D2", tickformat=",~f"
    )
    figure.update_yaxes(categoryarray=["During", "Before"], categoryorder="array")
    return figure.update_layout(height=_PLOT_HEIGHT, margin={"t": 10, "b": 10, "l": 10, "r": 10})
