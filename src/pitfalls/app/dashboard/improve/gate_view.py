"""Should this change be kept?"""

import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.side_picker import pick_sides
from pitfalls.app.dashboard.widgets import download_csv, plain
from pitfalls.app.results.comparing import what_it_takes
from pitfalls.app.results.readable import measure_text
from pitfalls.app.selection import Only
from pitfalls.stats.gate import COST_MARGIN, MARGIN, Check, Decision, Result

_QUESTIONS = {"gain": "Does it help?", "no_harm": "Is it harmless elsewhere?", "cost": "Is its cost acceptable?"}
_BADGES = {
    Result.PASSED: ":green-badge[Yes]",
    Result.FAILED: ":red-badge[No]",
    Result.OPEN: ":orange-badge[Cannot tell yet]",
    Result.NOT_RECORDED: ":gray-badge[Not recorded]",
}


def gate_view(only: Only) -> None:
    st.caption(
        "The cases are split once and for all. Lessons come from the mining side, where a change has to help. The "
        "held-out side shows whether it harms cases that it was not made for."
    )
    if not (sides := pick_sides(only, before="Without the change", after="With the change")):
        return
    answer = st.container()
    left, right = st.columns(2)
    margin = left.number_input("Loss to rule out, in points of accuracy", 0.5, 100.0, MARGIN * 100, 0.5, "%.1f")
    cost_margin = right.number_input("Rise in cost to allow, in percent", 0, None, round(COST_MARGIN * 100), 5)
    found, caveats = ask(workbench().gate_checks, *sides, margin / 100, cost_margin / 100, **only)
    with answer:
        if found.decision is Decision.ACCEPT:
            st.success("**Accept.** The change helps, and does no harm beyond the margins.")
        elif found.decision is Decision.REJECT:
            st.error("**Reject.** The change fails a check.")
        else:
            st.warning(f"**Not enough runs.** {what_it_takes(found)}")
        for place, check in zip(st.columns(3, border=True), found.checks, strict=True) if found.has_pairs else ():
            with place:
                _check(check)
        for caveat in caveats:
            st.caption(plain(caveat))
    with st.container(horizontal=True):
        download_csv(found.table(), "gate")
        if st.button("See the cases that changed" if found.has_pairs else "Compare without pairs"):
            here = links.current()
            view = "cases" if found.has_pairs else ""
            links.go("compare", view=view, kind=here.kind, a=here.before, b=here.after)


def _check(check: Check) -> None:
    st.markdown(f"**{_QUESTIONS[check.name]}** {_BADGES[check.result]}")
    st.markdown(plain(check.reason))
    if (found := check.figures).pairs:
        difference, low, high = (
            measure_text(check.measure, n) for n in (found.difference, found.ci_low, found.ci_high)
        )
        st.caption(f"Difference in {check.measure}: {difference}, with one-sided 95% bounds of {low} and {high}.")
