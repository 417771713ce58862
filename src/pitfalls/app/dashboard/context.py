"""What every page needs: the workbench, cached answers from it, and who is looking."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar, cast
from urllib.parse import quote, unquote

import streamlit as st

from pitfalls.app.page_workbench import PageWorkbench

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_COOKIE = "pitfalls_reviewer"
_SECONDS_IN_A_YEAR = 365 * 24 * 60 * 60


@dataclass(slots=True)
class Server:
    """How the dashboard was started."""

    shared: bool = False  # the visitors are not the machine's own user


server = Server()


def workbench() -> PageWorkbench:
    """A page's only way to the store."""
    return _open(os.environ["PITFALLS_DB"])


def ask(method: Callable[_Arguments, _Result], *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
    """A call of one of the workbench's methods, remembered until the store changes.

    Arguments are told apart by their repr.
    """
    key = repr((method.__name__, args, kwargs, workbench().path, workbench().stamp()))
    return cast(_Result, _remembered(key, lambda: method(*args, **kwargs)))


def reviewer() -> str:
    """The name that this visitor's labels are saved under; empty until they give one."""
    if "reviewer" not in st.session_state:
        cookie = st.context.cookies.get(_COOKIE)
        st.session_state["reviewer"] = unquote(cookie) if isinstance(cookie, str) else ""
    return str(st.session_state["reviewer"])


def name_reviewer(name: str) -> None:
    st.session_state["reviewer"] = " ".join(name.split())


def reviewer_field(key: str) -> str:
    """A field for that name."""
    st.session_state[key] = reviewer()
    st.text_input(
        "Your name",
        key=key,
        on_change=lambda: name_reviewer(st.session_state[key]),
        placeholder="Saved with your labels",
    )
    return reviewer()


def reviewer_cookie() -> str:
    """What the browser is to keep the name in, since a shared link must not carry it. Empty without a name."""
    if not reviewer():
        return ""
    return f"{_COOKIE}={quote(reviewer(), safe='')}; path=/; max-age={_SECONDS_IN_A_YEAR}; samesite=lax"


def on_a_phone() -> bool:
    """Whether the window is too narrow for a chart with its names beside it. `frame.js` reports this."""
    return bool(st.session_state.get("frame", {}).get("narrow"))


@st.cache_resource(show_spinner=False)
def _open(path: str) -> PageWorkbench:
    return PageWorkbench(path)


@st.cache_data(max_entries=64, show_spinner=False)
def _remembered(key: str, _compute: Callable[[], Any]) -> Any:
    """Streamlit leaves an argument that begins with an underscore out of the cache's key."""
    return _compute()
