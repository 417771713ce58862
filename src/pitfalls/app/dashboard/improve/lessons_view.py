"""Proposing, deciding on, exporting and taking back lessons."""

from collections import Counter
from collections.abc import Mapping, Sequence

import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, reviewer, workbench
from pitfalls.app.dashboard.improve.lesson_form import open_lesson_form
from pitfalls.app.dashboard.improve.proposal_widgets import TEMPLATE, act, model_form, paged
from pitfalls.app.dashboard.job_view import show_job
from pitfalls.app.dashboard.widgets import download_csv, errors_shown, plain, show_table
from pitfalls.app.html_templates import macro
from pitfalls.app.improving.lessons import failed_runs
from pitfalls.app.jobs.orders import Kind
from pitfalls.app.selection import Only
from pitfalls.taxonomy.lesson import TIER_NAMES, Layout, Lesson, Source, Status
from pitfalls.taxonomy.plurals import counted

_FILES = {
    Layout.PROMPT: ("System prompt", "lessons.md"),
    Layout.AGENTS: ("AGENTS.md", "AGENTS.md"),
    Layout.SKILL: ("Claude Code skill", "SKILL.md"),
}
_EMPTY = {
    Status.PROPOSED: "No proposal is waiting. Have a model propose some, or write a lesson yourself.",
    Status.ACCEPTED: "No lesson is accepted.",
    Status.REJECTED: "No lesson has been rejected.",
}


def lessons_view(only: Only) -> None:
    st.caption(
        "A lesson is one small change to what the agent knows. Accept some, export them into the agent, run it again, "
        "and see whether to keep the change. Lessons never read the held-out cases."
    )
    names = workbench().pitfall_names()
    job = workbench().job_status(Kind.LESSONS)
    with st.container():
        show_job(job)
    left, right = st.columns([4, 1])
    with left.expander("Have a model contrast failed and right runs"):
        model_form(Kind.LESSONS, "Propose lessons", job, only)
    if right.button("Write a lesson", width="stretch"):
        open_lesson_form(Lesson(id="", text=""))
    found = ask(workbench().sourced_lessons)
    counts = Counter(lesson.status for lesson, _ in found)
    tabs = {status.value: f"{status.capitalize()} ({counts[status]:,})" for status in Status}
    shown = links.tabs("lessons", tabs | {"export": "Export and versions"})
    if shown == "export":
        _export()
        return
    if not counts[Status(shown)]:
        st.info(_EMPTY[Status(shown)])
        return
    for lesson, sources in paged([pair for pair in found if pair[0].status == shown]):
        with st.container(border=True):
            _lesson(lesson, sources, names)
    download_csv(ask(workbench().lessons), "lessons")


def _lesson(lesson: Lesson, sources: Sequence[Source], names: Mapping[str, str]) -> None:
    words, evidence = st.columns(2, gap="medium")
    others = [other for other, _ in ask(workbench().sourced_lessons)]
    replaced = next((other.text for other in others if other.id == lesson.replaces), lesson.passage)
    successor = next((other.id for other in ask(workbench().accepted_lessons) if other.replaces == lesson.id), None)
    pitfall = names.get(lesson.pitfall, lesson.pitfall)
    words.html(macro(TEMPLATE, "lesson_words")(lesson, TIER_NAMES[lesson.tier], pitfall, replaced, successor))
    with words:
        buttons = st.container(horizontal=True)
        for status, label in ((Status.ACCEPTED, "Accept"), (Status.REJECTED, "Reject")):
            primary = status is Status.ACCEPTED and lesson.status is Status.PROPOSED
            if lesson.status is not status and buttons.button(
                label, key=f"{status}:{lesson.id}", type="primary" if primary else "secondary"
            ):
                _decide(lesson, status)
        if buttons.button("Edit", key=f"edit:{lesson.id}"):
            open_lesson_form(lesson)
        if sources and buttons.button("Read the runs", key=f"runs:{lesson.id}"):
            links.go("runs", ids=",".join(list(dict.fromkeys(source.run_id for source in sources))[:200]))
    if sources:
        first = {source.failed: source for source in reversed(sources)}
        examples = [first[failed] for failed in (True, False) if failed in first]
        count = counted(failed_runs(sources), "failed run")
        evidence.html(macro(TEMPLATE, "lesson_sources")(lesson, count, examples))


def _decide(lesson: Lesson, status: Status) -> None:
    decide = workbench().accept_lessons if status is Status.ACCEPTED else workbench().reject_lessons
    act(lambda: decide(lesson.id, reviewer=reviewer()), f"{status.capitalize()} {lesson.id}.")


def _export() -> None:
    versions = ask(workbench().lesson_versions)
    if versions.empty:
        st.info("Accept a lesson first. From then on, every change to the accepted set is kept as a version.")
        return
    numbers = [*(int(number) for number in versions["version"]), 0]
    named = {number: str(number) for number in numbers} | {numbers[0]: f"{numbers[0]} (latest)", 0: "0 (no lessons)"}
    left, right = st.columns(2, gap="medium")
    with left:
        version = st.selectbox("Version", numbers, format_func=named.__getitem__)
        if st.button("Restore this version", disabled=version == numbers[0], icon=":material/history:"):
            act(lambda: workbench().restore_lessons(version, reviewer=reviewer()), f"Restored version {version}.")
        show_table(versions[["version", "change", "accepted", "reviewer", "time"]], "lesson-versions", height=320)
    with right, errors_shown():
        layout = Layout(links.choose("Export for", "as", {each.value: title for each, (title, _) in _FILES.items()}))
        markdown = ask(workbench().export_lessons, layout=layout, version=version)
        name = _FILES[layout][1]
        st.download_button(plain(f"Download {name}"), markdown, name, "text/markdown", icon=":material/download:")
        st.html(macro(TEMPLATE, "exported")(markdown))
