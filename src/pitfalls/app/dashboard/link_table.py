"""A table whose cells lead somewhere. Each link holds its own address, so it opens what its row showed."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral

import pandas as pd
import streamlit as st

from pitfalls.app.html_templates import render
from pitfalls.app.results.readable import UNKNOWN

_MOST_ROWS = 300


@dataclass(frozen=True, slots=True)
class _Cell:
    text: str
    address: str  # empty if it is no link
    is_figure: bool


def link_table(
    table: pd.DataFrame,
    addresses: Mapping[str, Iterable[str]],
    *,
    percent: Collection[str] = (),
    current: int | None = None,
    height: int = 520,
) -> None:
    """`addresses` has, for each column of links, one `links.href` a row. A count of 0 is no link.

    `current` is the position of the row to mark as open. Beyond `height` pixels the table scrolls.
    """
    shown = table.head(_MOST_ROWS)
    columns = []
    for name in shown:
        leads_to = addresses.get(str(name), [""] * len(shown))
        cells = zip(shown[name], leads_to, strict=False)
        columns.append([_cell(value, address, name in percent) for value, address in cells])
    html = render(
        "dashboard/link_table.html",
        heads=[(name, pd.api.types.is_numeric_dtype(shown[name])) for name in shown],
        rows=zip(*columns, strict=True),
        whole_rows=len(addresses) == 1,
        current=current,
        height=height,
        more=len(table) - len(shown),
    )
    st.html(html)


def _cell(value: object, address: str, is_share: bool) -> _Cell:
    if isinstance(value, str):
        return _Cell(value or ("(none)" if address else ""), address, is_figure=False)
    if isinstance(value, Integral) and not is_share:
        return _Cell(f"{value:,}", address if value else "", is_figure=True)
    if isinstance(value, Integral | float) and not pd.isna(float(value)):
        return _Cell(format(value, ".1%" if is_share else ",g"), address, is_figure=True)
    return _Cell(UNKNOWN, "", is_figure=True)
