"""The current `View`, moves to another, and the widgets that stand for one of its fields. Every page uses these.

A move is one entry in the browser's history. There are three ways to make one:
- a link in HTML, whose address is `href(...)` or a view's `address`; `frame.js` follows it without a reload
- `put(...)`, which changes values on this page, as the widgets here do
- `go(...)`, which opens a page after a click that only the server can interpret
"""

import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal, NoReturn

import streamlit as st

from pitfalls.app.dashboard.markdown_text import plain
from pitfalls.app.dashboard.view_state import HOME, Value, View
from pitfalls.app.html_templates import macro

_PAGE = "open_page"  # the key in the session


def current() -> View:
    """What the browser's address asks for."""
    query = {name: st.query_params.get_all(name) for name in st.query_params}
    return View.from_query(st.session_state.get(_PAGE, HOME), query)


def arrive(page: str) -> None:
    """The frame says here which page is being drawn."""
    st.session_state[_PAGE] = page


def get(name: str, default: str = "") -> str:
    """One value of the current view, by its name in the URL."""
    return current().query().get(name, [default])[-1]


def href(page: str, **values: Value) -> str:
    """The address of a page with the shared filters and these values, as in href("runs", pitfall="out_of_memory")."""
    return current().on(page, **values).address


def put(**values: Value) -> None:
    """Change values on this page, all in one move. An empty value takes the name out."""
    st.query_params.from_dict(current().changed(**values).query())


def go(page: str, **values: Value) -> NoReturn:
    """Open what `href` gives the address of."""
    # The browser makes the move. st.switch_page would first put the new query on the old page, and Back would go there.
    order = macro("dashboard/frame.html", "move")(href(page, **values), uuid.uuid4().hex)
    st.html(order, unsafe_allow_javascript=True)
    st.stop()


def choose_many(label: str, name: str, options: Mapping[str, str], placeholder: str = "All") -> tuple[str, ...]:
    """A multiselect kept in the URL. `options` maps each value to what is shown for it."""
    chosen = current().query().get(name, [])
    shown = {value: value for value in chosen if value not in options} | dict(options)
    key, save = _bound(name, chosen)
    st.multiselect(label, list(shown), format_func=shown.__getitem__, key=key, on_change=save, placeholder=placeholder)
    return tuple(chosen)


def choose(label: str, name: str, options: Mapping[str, str], *, clears: Sequence[str] = ()) -> str:
    """A select box kept in the URL. The first option is the default. A choice takes out the values in `clears`."""
    chosen = _chosen(name, options)
    key, save = _bound(name, chosen, clears)
    st.selectbox(label, list(options), format_func=options.__getitem__, key=key, on_change=save)
    _warn_of_unknown(name, chosen)
    return chosen


def choose_two(labels: Mapping[str, str], options: Mapping[str, str], *, clears: Sequence[str] = ()) -> list[str]:
    """Two select boxes for two different options. `labels` are keyed by their names in the URL.

    Choosing the other box's option swaps the two.
    """
    first, second = labels
    unclaimed = [option for option in options if option != get(second)]
    chosen = {first: get(first) if get(first) in options else unclaimed[0]}
    chosen[second] = _chosen(second, [option for option in options if option != chosen[first]])

    def save(name: str, other: str) -> None:
        new = st.session_state[f"url:{name}"]
        both = {name: new, other: chosen[name] if new == chosen[other] else chosen[other]}
        put(**dict.fromkeys(clears, ""), **both)

    for name, other in ((first, second), (second, first)):
        key, _ = _bound(name, chosen[name])
        shown = options.__getitem__
        st.selectbox(labels[name], list(options), format_func=shown, key=key, on_change=save, args=(name, other))
        _warn_of_unknown(name, chosen[name])
    return list(chosen.values())


def tabs(name: str, options: Mapping[str, str], *, clears: Sequence[str] = ()) -> str:
    """A row of tabs kept in the URL. Only the open one is drawn, so only it costs time."""
    chosen = _chosen(name, options)
    key, save = _bound(name, chosen, clears)
    st.segmented_control(
        name,
        list(options),
        format_func=options.__getitem__,
        key=key,
        on_change=save,
        required=True,
        label_visibility="collapsed",
    )
    return chosen


def text(label: str, name: str, placeholder: str = "", *, labelled: bool = True) -> str:
    """A text field kept in the URL."""
    key, save = _bound(name, get(name))
    visibility: Literal["visible", "collapsed"] = "visible" if labelled else "collapsed"
    st.text_input(label, key=key, on_change=save, placeholder=placeholder, label_visibility=visibility)
    return get(name)


def _warn_of_unknown(name: str, chosen: str) -> None:
    if get(name) not in ("", chosen):
        st.warning(plain(f'The link asks for "{get(name)}", which is not among these.'))


def _chosen(name: str, options: Collection[str]) -> str:
    asked = get(name)
    return asked if asked in options else next(iter(options))


def _bound(name: str, value: Value, clears: Sequence[str] = ()) -> tuple[str, Callable[[], None]]:
    """Set a widget to the URL's value. Gives its key, and the callback that writes a change to the URL."""
    key = f"url:{name}"
    st.session_state[key] = value

    def save() -> None:
        cleared = dict.fromkeys([*clears, "list_page"], "")  # another choice makes another list
        put(**cleared, **{name: st.session_state[key]})

    return key, save
