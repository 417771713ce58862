"""Pieces that several pages draw. Text from a run goes through `plain` or a template, always."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, on_a_phone, workbench
from pitfalls.app.dashboard.markdown_text import plain
from pitfalls.app.dashboard.page_wording import for_a_page
from pitfalls.app.dashboard.short_names import short_names
from pitfalls.app.results.chart_style import names_above_rows
from pitfalls.app.results.data_files import Table, to_csv
from pitfalls.app.results.table_notes import notes_of
from pitfalls.app.selection import GROUPS, TAG, Names, Only, grouping
from pitfalls.taxonomy.errors import PitfallsError

__all__ = [
    "download_csv",
    "errors_shown",
    "group_choices",
    "page_notes",
    "plain",
    "require_runs",
    "show_chart",
    "show_notes",
    "show_table",
    "sidebar_filters",
]

_ROW_HEIGHT = 35  # pixels
_SKIPS = {"provider_errors": "Ended by the model's API", "leaks": "Read the truth"}


@contextmanager
def errors_shown() -> Iterator[None]:
    """Show an expected failure in place, and go on with the page."""
    try:
        yield
    except PitfallsError as error:
        st.error("  \n".join(map(plain, for_a_page(error).splitlines())))


def sidebar_filters() -> Only:
    """Draw the filters that all pages share, and give the runs that they choose."""
    known = ask(workbench().contents)
    tags = _tag_choices(known.tags)
    with st.sidebar:
        links.choose_many("Model", "model", short_names(known.model))
        links.choose_many("Domain", "domain", short_names(known.domain))
        links.choose_many("Config", "config", short_names(known.config))
        if tags or links.current().tag:
            links.choose_many("Tag", "tag", tags)
        view = links.current()
        if known.undated < known.runs or view.since or view.until:
            left, right = st.columns(2, gap="xsmall")
            with left:
                links.text("Since", "since", "8w")
            with right:
                links.text("Until", "until", "Y-M-D")
        links.choose_many("Leave out runs", "skip", _SKIPS, placeholder="None")
    return links.current().shared_filters()


def _tag_choices(known: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """One list for all tags, each as KEY=VALUE."""
    choices = {}
    for key, values in known.items():
        for value in values:
            choices[f"{key}={value}"] = f"{key}: {value}"
    return choices


def group_choices() -> dict[str, str]:
    """What a table can be grouped by, for `links.choose_many`."""
    tags = [TAG + key for key in ask(workbench().contents).tags if "," not in key]
    return {name: name for name in (*GROUPS, *tags)}


def show_notes(table: pd.DataFrame) -> None:
    """What a reader of this table has to know."""
    for note in page_notes(table):
        st.caption(plain(note))


def page_notes(table: pd.DataFrame) -> list[str]:
    """A table's notes, without the commands that they name for a reader at a terminal."""
    return [for_a_page(note) for note in notes_of(table)]


def require_runs() -> None:
    """End the page with the next thing to do, if the store is empty."""
    if not ask(workbench().contents).runs:
        st.info("There are no runs in this store yet. Import some, or try synthetic ones with `pitfalls demo`.")
        st.page_link(st.session_state["pages"]["data"], label="Import runs", icon=":material/upload:")
        st.stop()


def download_csv(
    table: pd.DataFrame | Callable[[], Table], name: str, label: str = "Download CSV", *, by: Names = ()
) -> None:
    """A function in place of the table is called on the click, away from the page's own run.

    The file's name says what the table is grouped `by`, as in scores-by-model-domain.csv.
    """
    grouped_by = re.findall(r"\w+", grouping(by))
    stem = "-".join([name, "by", *grouped_by]) if grouped_by else name
    st.download_button(
        label,
        lambda: to_csv(table() if callable(table) else table),
        file_name=f"{stem}.csv",
        mime="text/csv",
        key=f"download:{name}",
        on_click="ignore",
        icon=":material/download:",
    )


def show_table(
    table: pd.DataFrame,
    name: str,
    *,
    percent: Collection[str] = (),
    by: Names = (),
    download: bool = True,
    height: int = 460,
) -> None:
    """A table to sort and scroll, with its CSV download. For one whose rows lead somewhere, see `link_table`."""
    percent = [*percent, *(f"shared_{name}" for name in percent)]
    formats = {column: st.column_config.NumberColumn(format="%.1f%%") for column in percent if column in table}
    st.dataframe(
        table.assign(**{column: table[column] * 100 for column in formats}),
        height=min(height, _ROW_HEIGHT * (len(table) + 1) + 3),
        row_height=_ROW_HEIGHT,
        hide_index=True,
        column_config=formats,
        placeholder="–",
    )
    if download:
        download_csv(table, name, by=by)


def show_chart(figure: go.Figure, name: str, *, has_rows: bool = True) -> list[Any] | None:
    """A chart, which usually `has_rows` with names. Gives the `customdata` of the point that was just clicked."""
    clicks = st.session_state.get("chart_clicks", 0)
    if has_rows and on_a_phone():
        names_above_rows(figure)
    figure.update_layout(dragmode=False, clickmode="event+select")
    event = st.plotly_chart(
        figure,
        key=f"chart:{name}:{clicks}",
        on_select="rerun",
        selection_mode="points",
        config={"displayModeBar": False},
    )
    if not (points := [point for point in event["selection"]["points"] if point.get("customdata")]):
        return None
    st.session_state["chart_clicks"] = clicks + 1  # a new key clears the selection
    data = points[0]["customdata"]
    return list(data.values() if isinstance(data, dict) else data)
