"""Planning, drawing and withdrawing an audit, sharing it out, and doing it in a spreadsheet."""

import streamlit as st

from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.labels_upload import labels_upload
from pitfalls.app.dashboard.widgets import download_csv, errors_shown, plain
from pitfalls.app.results.readable import audit_plan_table
from pitfalls.app.results.table_notes import notes_of
from pitfalls.app.selection import Only


def audit_panel(only: Only) -> None:
    st.subheader("Draw an audit")
    draw_form(only)
    _drawn_audits()
    st.subheader("Several reviewers")
    st.slider(
        "Share of runs that a second reviewer also gets",
        0,
        100,
        round(100 * ask(workbench().overlap)),
        step=5,
        format="%d%%",
        key="overlap",
        on_change=lambda: workbench().set_overlap(st.session_state["overlap"] / 100),
        width=420,
    )
    st.caption("This holds for everyone. It shows how far reviewers agree, and what they differ on goes to Adjudicate.")
    st.subheader("In a spreadsheet")
    st.caption("Fill in human_verdict with present, absent or not_assessable. Rows left empty are ignored.")
    if ask(workbench().audited_runs):
        download_csv(workbench().audit_sheet, "audit", "Download the sheet")
    labels_upload()


def draw_form(only: Only) -> None:
    with st.form("draw_audit"):
        st.markdown(
            "An audit is a random sample that you label without seeing the machine's verdicts. It tells you how good "
            "the judge is, and corrects the rates of all the runs that you did not read."
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            size = st.number_input("Runs", 1, 1_000_000, 100, step=10, width=160)
            seed = st.number_input("Seed", value=0, width=160)
            submitted = st.form_submit_button("Draw the audit", type="primary")
        drawn = ask(workbench().audited_runs)
        so_far = f"Runs drawn so far: {drawn:,}. The same seed with a larger number enlarges that audit. "
        st.caption(f"{so_far if drawn else ''}The filters on the left apply.")
        plan = ask(workbench().plan_audit, **only)
        st.dataframe(audit_plan_table(plan), hide_index=True, width=640)
        st.caption(plain(" ".join(notes_of(plan))))
    if submitted:
        with errors_shown():
            sheet = workbench().audit(size, seed=seed, **only)
            st.toast(plain(" ".join(notes_of(sheet))))
            st.rerun()


def _drawn_audits() -> None:
    """Each audit, with a way to take back the runs that review has not reached."""
    for audit in ask(workbench().audits).to_dict("records"):
        audit_id = audit["audit_id"]
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"Audit `{audit_id}`: {audit['drawn']:,} drawn, {audit['reviewed']:,} reviewed", width="content"
            )
            if not audit["withdrawable"]:
                continue
            with st.popover("Withdraw"), st.form(f"withdraw:{audit_id}", border=False):
                st.caption("Runs that review has not reached go back to Triage. No label is lost, and no rate moves.")
                keep = st.number_input("Keep the first", 0, value=0, step=10, key=f"keep:{audit_id}")
                submitted = st.form_submit_button("Withdraw the rest")
        if submitted:
            with errors_shown():
                st.toast(plain(workbench().withdraw_audit(audit_id, keep=keep)))
                st.rerun()
