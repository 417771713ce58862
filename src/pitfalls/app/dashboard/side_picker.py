"""Choosing the two configs, models, tags or periods that a page holds against each other."""

import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.short_names import short_names
from pitfalls.app.results.sides import KINDS
from pitfalls.app.selection import TAG, Only

_OF_THE_SIDES = ("case", "run_a", "run_b")  # the values in the URL that mean nothing for other sides
_PERIOD = "period"
_PERIODS = ("8w..4w", "4w..")  # until others are typed


def pick_sides(only: Only, **labels: str) -> tuple[str, str] | None:
    """Two names such as "config:base", or None after saying why not. `labels` are keyed by their names in the URL."""
    known = ask(workbench().contents)
    names = {kind: getattr(known, kind) for kind in KINDS}
    names |= {TAG + key: values for key, values in known.tags.items()}
    kinds = [kind for kind in names if len(names[kind]) > 1]
    kinds.sort(key=lambda kind: kind not in KINDS or not ask(workbench().closest_pair, kind, **only))
    choices = {kind: f"{kind.capitalize()}s" if kind in KINDS else f"Tag: {kind.removeprefix(TAG)}" for kind in kinds}
    if known.undated < known.runs:
        choices[_PERIOD] = "Periods"
    if not choices:
        st.info(
            "This needs two configs or two models, and the store has one of each. Run the same cases with your "
            "change, and import them on the Data page under another config."
        )
        return None
    with st.container(horizontal=True):
        kind = links.choose("Compare", "kind", choices, clears=(*labels, *_OF_THE_SIDES))
        if kind == _PERIOD:
            first, second = (
                links.text(labels[name], name, usual) or usual for name, usual in zip(labels, _PERIODS, strict=True)
            )
            return first, second
        closest = ask(workbench().closest_pair, kind, **only) if kind in KINDS else ()
        closest = closest or ask(workbench().latest_two, kind, **only)
        first, second = links.choose_two(
            labels, short_names(dict.fromkeys([*closest, *names[kind]])), clears=_OF_THE_SIDES
        )
    between = ":" if kind in KINDS else "="
    return f"{kind}{between}{first}", f"{kind}{between}{second}"
