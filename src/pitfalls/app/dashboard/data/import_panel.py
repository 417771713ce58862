"""Importing by path or by upload, with a preview."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from pitfalls.app.dashboard import context
from pitfalls.app.dashboard.job_view import show_job, start
from pitfalls.app.dashboard.labels_upload import labels_upload
from pitfalls.app.dashboard.link_table import link_table
from pitfalls.app.dashboard.page_wording import for_a_page
from pitfalls.app.dashboard.widgets import download_csv, errors_shown, plain
from pitfalls.app.html_templates import macro
from pitfalls.app.importing.import_job import ImportReport
from pitfalls.app.importing.import_options import named_values
from pitfalls.app.jobs.background import JobStatus
from pitfalls.app.jobs.orders import Kind, Order
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.plurals import counted

_MOST_PROBLEMS = 5  # above the table, which has them all


def import_panel() -> None:
    status = context.workbench().job_status(Kind.IMPORT)
    last_job = st.container()
    was_refused = _form(status)
    if not was_refused:  # the last job's result would be taken for this one's
        with last_job:
            show_job(status)
            if status and status.report:
                _show(status.report)
    labels_upload()


def _form(status: JobStatus | None) -> bool:
    """Gives whether it was sent and refused. It keeps its values until they have been imported, and no longer."""
    if status and status.report and not status.report.dry_run:
        st.session_state["imported_at"] = status.born
    key = f"import:{st.session_state.get('imported_at')}"  # a new key empties the fields
    with st.form(key, enter_to_submit=False):
        path = ""
        if not context.server.shared:  # a visitor must not read the server's files
            path = st.text_input(
                "A folder, file or archive on this machine", placeholder="OpenRCA/test", key=f"{key}:at"
            )
        first, second = st.columns(2)
        files = first.file_uploader("Upload files, or a zip of a folder", accept_multiple_files=True, key=f"{key}:runs")
        truth = second.file_uploader("Truth or scores by case, or a post-mortem sheet", key=f"{key}:truth")
        texts = _option_fields(key)
        with st.container(horizontal=True):
            running = bool(status and status.running)
            imports = st.form_submit_button("Import", type="primary", disabled=running)
            previews = st.form_submit_button("Preview", disabled=running)
        if not (imports or previews):
            return False
        with errors_shown():
            start(_order(path.strip().strip("\"'"), files, truth, _options(texts) | {"dry_run": previews}))
    return True


def _option_fields(key: str) -> dict[str, str]:
    """What was typed, by the import's keyword."""
    texts = {}
    for place, name in zip(st.columns(3), ("model", "domain", "config"), strict=True):
        texts[name] = place.text_input(name.capitalize(), placeholder="Read from the files", key=f"{key}:{name}")
    with st.expander("More options"):
        left, right = st.columns(2)
        texts["names"] = left.text_input(
            "Names from the path", placeholder="{model}/{case_id}.json", key=f"{key}:names"
        )
        texts["encoding"] = right.text_input("Encoding", placeholder="Detected", key=f"{key}:encoding")
        texts["map"] = left.text_area(
            "Map of fields, one a line", placeholder="case_id=meta.incident", key=f"{key}:map"
        )
        texts["tags"] = right.text_area("Tags, one a line", placeholder="team=payments", key=f"{key}:tags")
    return texts


def _options(texts: dict[str, str]) -> dict[str, Any]:
    options: dict[str, Any] = {name: text.strip() or None for name, text in texts.items()}
    for name, field in (("map", "The map"), ("tags", "A tag")):
        options[name] = named_values(field, filter(str.strip, texts[name].splitlines()))
    return options


def _order(path: str, files: list[UploadedFile], truth: UploadedFile | None, options: dict[str, Any]) -> Order:
    if not (path or files or truth):
        raise PitfallsError("Choose something to import.")
    paths = [path] if path else []
    if not (files or truth):
        return Order(Kind.IMPORT, options=options, paths=tuple(paths))
    folder = Path(tempfile.mkdtemp(prefix="pitfalls-"))
    paths += [_saved(file, folder / "upload") for file in files]
    options = options | {"truth": _saved(truth, folder / "truth") if truth else None}
    return Order(Kind.IMPORT, options=options, paths=tuple(paths), uploads=str(folder))


def _saved(upload: UploadedFile, folder: Path) -> str:
    name = upload.name.replace("\\", "/").rpartition("/")[2].strip(".") or "file"
    while (folder / name).exists():
        folder /= "again"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(upload.getvalue())
    return str(folder / name)


def _show(report: ImportReport) -> None:
    went_well = report.is_clean or bool(report.with_truth and not report.runs and not report.skipped)
    show_headline = st.warning if report.to_rename or not went_well else st.info if report.dry_run else st.success
    show_headline(plain(for_a_page(report.headline)))
    for problem in report.problems[:_MOST_PROBLEMS]:
        st.warning(plain(for_a_page(problem)))
    if report.preview:
        st.html(macro("dashboard/data/preview.html", "preview")(report.preview.splitlines()))
    elif report.to_rename:
        _ask_to_rename(report)
    if report.runs and not report.dry_run:
        st.page_link(st.session_state["pages"]["overview"], label="See the rates", icon=":material/bar_chart:")
    rows = []
    for kind, remarks in (("not read", report.unread), ("skipped", report.skipped), ("note", report.warnings)):
        rows += [(kind, for_a_page(file), for_a_page(what)) for file, what in dict.fromkeys(remarks)]
    if rows:
        table = pd.DataFrame(rows, columns=["kind", "file", "why"])
        link_table(table, {})  # unlike `show_table`, it wraps a long note
        download_csv(table, "import-report")


def _ask_to_rename(report: ImportReport) -> None:
    names = set()
    for names_of_run in report.to_rename.values():
        names |= {f'{kind} "{name}"' for kind, name in names_of_run.items()}
    runs = counted(len(report.to_rename), "stored run")
    question = f"These files hold no new runs. Give {runs} the {' and '.join(sorted(names))}, in place of their own?"
    st.warning(plain(question))
    with st.container(horizontal=True):
        says_yes = st.button("Rename them")
        says_no = st.button("Keep their names")
    if says_yes or says_no:
        with errors_shown():
            context.workbench().settle_renaming(rename=says_yes)
            st.rerun()
