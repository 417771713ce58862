"""Writing or changing one lesson, in a dialog."""

import uuid
from functools import partial

import streamlit as st

from pitfalls.app.dashboard.context import reviewer, workbench
from pitfalls.app.dashboard.improve.proposal_widgets import act
from pitfalls.taxonomy.lesson import TIER_NAMES, Lesson, Tier


def open_lesson_form(lesson: Lesson) -> None:
    """A lesson without an id is a draft, which is added as accepted."""
    _dialog(lesson, uuid.uuid4().hex)  # a new key, so that words which were refused or given up do not come back


@st.dialog("The lesson", width="medium")
def _dialog(lesson: Lesson, key: str) -> None:
    tiers = {tier.value: f"{tier} {name}" for tier, name in TIER_NAMES.items()}
    pitfalls = {"": "None", **workbench().pitfall_names()}
    with st.form(key, border=False):
        text = st.text_area(
            "One rule or procedure, as the agent is to read it", lesson.text, height=140, key=f"{key}:text"
        )
        first, second = st.columns(2)
        tier = Tier(first.selectbox("Tier", list(tiers), list(tiers).index(lesson.tier), tiers.__getitem__))
        place = list(pitfalls).index(lesson.pitfall) if lesson.pitfall in pitfalls else 0
        pitfall = second.selectbox("Against the pitfall", list(pitfalls), place, pitfalls.__getitem__)
        if not st.form_submit_button("Save" if lesson.id else "Add as accepted", type="primary"):
            return
        if lesson.id:
            edit = partial(workbench().edit_lesson, lesson.id, text=text)
            act(partial(edit, tier=tier, pitfall=pitfall, reviewer=reviewer()), "Saved.")
        else:
            add = partial(workbench().add_lesson, text, tier=tier, pitfall=pitfall, reviewer=reviewer())
            act(add, "Added to the accepted lessons.")
