"""Names of models and configs for narrow places, such as the sidebar's lists and the heads of a heat map."""

from collections.abc import Collection

from rapidfuzz.distance import Prefix

_ROOM = 22  # characters
_START = 6  # of those, how many show a long name's beginning
_NO_NAME = "(none)"


def short_names(names: Collection[str]) -> dict[str, str]:
    """What to show for each name. A long one is cut so that it still shows where it differs from the others."""
    shortened = {name: _shortened(name, names) for name in names}
    shown = list(shortened.values())
    return {name: short if shown.count(short) == 1 else name for name, short in shortened.items()}


def _shortened(name: str, names: Collection[str]) -> str:
    if len(name) <= _ROOM:
        return name or _NO_NAME
    alike = [Prefix.similarity(name, other) for other in names if other != name]
    differs_at = max(alike, default=0)
    if differs_at < _ROOM - 1:
        return name[: _ROOM - 1] + "…"
    rest = _ROOM - _START - 1
    start = min(differs_at, len(name) - rest)
    ending = "…" if start + rest < len(name) else ""
    return f"{name[:_START]}…{name[start : start + rest]}{ending}"
