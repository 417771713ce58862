"""One run as a story, with its labels beside it to confirm or change."""

import streamlit as st

from pitfalls.app.dashboard import context, links, run_html
from pitfalls.app.dashboard.runs.evidence_view import evidence_view, leak_notice
from pitfalls.app.dashboard.widgets import errors_shown, plain
from pitfalls.app.html_templates import macro
from pitfalls.app.results.story import Standing, Story
from pitfalls.taxonomy.label import Origin, Verdict
from pitfalls.taxonomy.pitfall import Pitfall

_TEMPLATE = "dashboard/runs/run_labels.html"
_STEPS_A_PAGE = 100
_VERDICTS = {Verdict.PRESENT: "Present", Verdict.ABSENT: "Absent", Verdict.NOT_ASSESSABLE: "Can't tell"}


def run_view(run_id: str, pitfall: str = "") -> None:
    """With a `pitfall`, the page opens at the first step that shows it."""
    story = context.workbench().story(run_id, context.reviewer())
    run = story.run
    st.html(run_html.header_html(run, story.pins, story.grade) + macro(_TEMPLATE, "whereabouts")(run))
    leak_notice(run)
    if (run.steps or (run.truth and run.truth.graph)) and links.tabs(
        "view", {"steps": "Steps", "evidence": "Coverage and claims"}
    ) == "evidence":
        evidence_view(run)
        return
    left, right = st.columns([2, 1])
    with left:
        _steps(story, pitfall)
    with right, st.container(key="labels", gap="small"):
        _labels(story, pitfall)


def _steps(story: Story, pitfall: str) -> None:
    run = story.run
    places = [pin.occurrence.step or "end" for pin in story.pins if pin.pitfall.id == pitfall]
    target = links.get("step") or (str(places[0]) if places else None)
    if not run.steps:
        st.info("This run has an outcome and no steps. Import its log or trace to complete it.")
    if run.briefing:
        with st.expander("What the agent was told"):
            st.code(run.briefing, language=None, wrap_lines=True, height=400)
    pages = [run.steps[start : start + _STEPS_A_PAGE] for start in range(0, len(run.steps), _STEPS_A_PAGE)] or [()]
    steps = next(
        (page for page in pages if any(str(step.number) == target for step in page)), pages[-(target == "end")]
    )
    if len(pages) > 1:
        names = [f"{page[0].number} to {page[-1].number}" for page in pages]
        steps = pages[names.index(st.selectbox("Steps", names, index=pages.index(steps)))]
    st.html(run_html.steps_html(steps, story.pins) + run_html.ending_html(run, story.pins))
    run_html.reveal(run, target)


def _labels(story: Story, first: str) -> None:
    st.subheader("Labels")
    if story.hidden:
        st.info("This run was drawn for the audit. Its labels stay hidden until it has been reviewed blind.")
        st.page_link(st.session_state["pages"]["review"], label="Go to Review")
    if not context.reviewer():
        context.reviewer_field("run_reviewer")
        st.caption("Give your name to confirm or change a label.")

    def rank(item: tuple[Pitfall, Standing]) -> tuple[bool, bool]:
        """By the machine's verdict, so that a label stays in its place when it is changed."""
        return item[0].id != first, not (item[1].machine and item[1].machine.verdict is Verdict.PRESENT)

    for pitfall, standing in sorted((item for item in story.standings if item[0].id not in story.hidden), key=rank):
        with st.container(border=True, key=f"label-{pitfall.id}", gap="xsmall"):
            _label(story.run.id, pitfall, standing)


def _label(run_id: str, pitfall: Pitfall, standing: Standing) -> None:
    label = standing.effective
    st.html(macro(_TEMPLATE, "standing_label")(pitfall, standing))
    key = f"verdict:{run_id}:{pitfall.id}"
    st.session_state[key] = label and label.verdict
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        st.segmented_control(
            plain(pitfall.name),
            list(_VERDICTS),
            format_func=_VERDICTS.__getitem__,
            key=key,
            on_change=lambda: _save(run_id, pitfall, st.session_state[key]),
            required=True,
            disabled=not context.reviewer(),
            label_visibility="collapsed",
        )
        if label and not (label.origin is Origin.HUMAN and label.author == context.reviewer()):
            arguments = (run_id, pitfall, label.verdict)
            st.button("Confirm", key=f"confirm:{key}", on_click=_save, args=arguments, disabled=not context.reviewer())
    if len(standing.history) > 1:
        st.html(macro("dashboard/run.html", "history")(standing.history, _VERDICTS))


def _save(run_id: str, pitfall: Pitfall, verdict: Verdict) -> None:
    with errors_shown():
        context.workbench().add_label(run_id, pitfall.id, verdict, reviewer=context.reviewer())
        st.toast(f"Saved: {plain(pitfall.name)}, {_VERDICTS[verdict].lower()}")
