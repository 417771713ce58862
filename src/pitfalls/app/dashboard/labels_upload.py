"""Loading a file of labels in the browser."""

import streamlit as st

from pitfalls.app.dashboard.context import reviewer, workbench
from pitfalls.app.dashboard.page_wording import for_a_page
from pitfalls.app.dashboard.widgets import errors_shown, plain


def labels_upload() -> None:
    with st.form("labels_upload", clear_on_submit=True):
        file = st.file_uploader("A table of labels: a filled audit sheet, an export, or your own list")
        st.caption("Verdicts that name no author are saved under your name, which you give on the left.")
        if st.form_submit_button("Load labels") and file:
            with errors_shown():
                loaded = workbench().import_uploaded_labels(file.name, file.getvalue(), reviewer())
                st.success(plain(for_a_page(loaded)))
