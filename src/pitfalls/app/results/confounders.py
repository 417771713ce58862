"""What else differs between two sides that share no case, and so may explain a difference. For `comparing.py`."""

from pitfalls.app.results.sides import Sides
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.sums.mixes import Mix, mix_of
from pitfalls.runs_db.sums.timeline import Timeline, timeline

_NOTABLE_GAP = 0.2  # between the shares of the two sides' runs that have a value
_MOST_NAMED = 6
_LONGEST_VALUE = 40
_MOST_OVERLAP = 0.5  # of the time that both sides span; with more, they ran side by side


def what_else_differs(store: Store, sides: Sides) -> list[str]:
    a, b = mix_of(store, sides.a.filters), mix_of(store, sides.b.filters)
    warnings = []
    if gaps := _gaps(a, b, sides.kind):
        warnings.append(f"The sides also differ in their mix, which may explain a difference: {'; '.join(gaps)}.")
    periods = _other_periods(timeline(store, sides.a.filters), timeline(store, sides.b.filters))
    if periods and sides.kind != "period":
        warnings.append(f"They ran at different times ({periods}), so whatever else changed then counts too.")
    return warnings


def _gaps(a: Mix, b: Mix, compared: str) -> list[str]:
    """For each name, the value whose shares differ most, if they differ notably. The widest gaps come first."""

    def gap(key: tuple[str, str]) -> float:
        return abs(a.get(key, 0) - b.get(key, 0))

    widest: dict[str, str] = {}
    for key in sorted(a | b, key=gap, reverse=True):
        name, value = key
        if name != compared and gap(key) >= _NOTABLE_GAP:
            shares = f"{a.get(key, 0):.0%} of a and {b.get(key, 0):.0%} of b"
            widest.setdefault(name, f'{name} "{value[:_LONGEST_VALUE]}" is {shares}')
    return list(widest.values())[:_MOST_NAMED]


def _other_periods(a: Timeline, b: Timeline) -> str:
    """When each side ran, unless both did at much the same time."""
    if not (a.first and a.last and b.first and b.last):
        return ""
    together = min(a.last, b.last) - max(a.first, b.first)
    in_all = max(a.last, b.last) - min(a.first, b.first)
    if together >= _MOST_OVERLAP * in_all:
        return ""
    return f"a from {a.first:%Y-%m-%d} to {a.last:%Y-%m-%d}, b from {b.first:%Y-%m-%d} to {b.last:%Y-%m-%d}"
