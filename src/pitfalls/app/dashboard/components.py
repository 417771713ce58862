"""The parts of pages that have a script of their own: the frame and the run's reader."""

from functools import cache
from importlib.resources import files
from typing import Any

import streamlit as st


def component(path: str, data: object, **callbacks: Any) -> None:
    """Draw the component whose script is `path`.js, under `dashboard/`. Its state has the file's name as its key."""
    name = path.rpartition("/")[2]
    mount = st.components.v2.component(name, js=_script(path), isolate_styles=False)
    mount(key=name, data=data, **callbacks)


@cache
def _script(path: str) -> str:
    return files(__package__).joinpath(f"{path}.js").read_text("utf-8")
