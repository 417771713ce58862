"""Choosing the two configs or models that a page holds against each other."""

import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.short_names import short_names
from pitfalls.app.results.sides import KINDS
from pitfalls.app.selection import Only

_OF_THE_SIDES = ("case", "run_a", "run_b")  # the values in the URL that mean nothing for other sides


def pick_sides(only: Only, **labels: str) -> tuple[str, str] | None:
    """Two names such as "config:base", or None after saying why not. `labels` are keyed by their names in the URL."""
    known = ask(workbench().contents)
    kinds = [kind for kind in KINDS if len(getattr(known, kind)) > 1]
    if not kinds:
        st.info(
            "This needs two configs or two models, and the store has one of each. Run the same cases with your "
            "change, and import them on the Data page under another config."
        )
        return None
    kinds.sort(key=lambda kind: not ask(workbench().closest_pair, kind, **only))
    with st.container(horizontal=True):
        choices = {kind: f"{kind.capitalize()}s" for kind in kinds}
        kind = links.choose("Compare", "kind", choices, clears=(*labels, *_OF_THE_SIDES))
        names = [*ask(workbench().closest_pair, kind, **only), *getattr(known, kind)]
        first, second = links.choose_two(labels, short_names(dict.fromkeys(names)), clears=_OF_THE_SIDES)
    return f"{kind}:{first}", f"{kind}:{second}"
