"""The two sides of a comparison, for `comparing.py`: what their names mean, their runs, and what weakens the pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import pandas as pd

from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.grouping import TAG
from pitfalls.runs_db.runs.run_queries import Contents, contents
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.sums.measures import measured_runs
from pitfalls.stats.pairing import Pairing, pair_runs, shared
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.periods import period_end
from pitfalls.taxonomy.pitfall import Pitfall

KINDS = ("config", "model")  # what a side's name can be, besides a tag or a period
_PERIOD = ".."  # stands between its ends
_MOST_LISTED = 12


@dataclass(frozen=True, slots=True)
class Side:
    """One config, model, value of a tag, or period."""

    name: str
    filters: Filters  # the user's, narrowed to this side
    runs: pd.DataFrame  # from `measured_runs`


@dataclass(frozen=True, slots=True)
class Sides:
    """Both sides, lined up."""

    a: Side
    b: Side
    kind: str  # what tells them apart: "period", or a name that `--by` takes
    like: str  # what pairs runs beside their case: the config when models are compared, and otherwise the model
    pairing: Pairing  # their measures, case by case
    caveats: list[str]  # what weakens the pairs


def pair_sides(store: Store, a: str, b: str, filters: Filters, catalogue: Sequence[Pitfall] = ()) -> Sides:
    """`a` and `b` name two configs, two models, two values of a tag as KEY=VALUE, or two periods as FROM..TO.

    Where a name is both a config and a model, write config:NAME or model:NAME.
    """
    with store.reading():
        kind, name_a, name_b = _resolve(a, b, contents(store))
        side_a = _side(store, name_a, _narrowed(filters, kind, name_a), catalogue)
        side_b = _side(store, name_b, _narrowed(filters, kind, name_b), catalogue)
    return _lined_up(side_a, side_b, kind)


def sides_of_periods(store: Store, earlier: Filters, later: Filters) -> Sides:
    """Without the pitfalls' measures."""
    return _lined_up(_side(store, "earlier", earlier, ()), _side(store, "later", later, ()), "period")


def listed(names: Sequence[str]) -> str:
    """Names for a sentence, with a long list cut short."""
    shown = ", ".join(names[:_MOST_LISTED])
    more = len(names) - _MOST_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown


def _lined_up(a: Side, b: Side, kind: str) -> Sides:
    if in_both := pd.concat([a.runs.run_id, b.runs.run_id]).duplicated().sum():
        raise PitfallsError(f'"{a.name}" and "{b.name}" overlap in {in_both:,} runs. Name sides that share none.')
    like = "config" if kind == "model" else "model"
    return Sides(a, b, kind, like, pair_runs(a.runs, b.runs, like), _caveats(a, b, like))


def _resolve(a: str, b: str, known: Contents) -> tuple[str, str, str]:
    """The kind that both texts name, and the two names."""
    meanings_a = _meanings(a, known)
    meanings_b = _meanings(b, known)
    kinds = [kind for kind in meanings_a if kind in meanings_b]
    if not kinds:
        raise PitfallsError(f'"{a}" is a {min(meanings_a)} and "{b}" is a {min(meanings_b)}. Name two of one kind.')
    kind = kinds[0]
    if meanings_a[kind] == meanings_b[kind]:
        raise PitfallsError(f'Both sides are "{a}". Name two different ones.')
    if len(kinds) > 1:
        raise PitfallsError(f'"{a}" and "{b}" name both configs and models. Write config:{a} or model:{a}.')
    return kind, meanings_a[kind], meanings_b[kind]


def _meanings(text: str, known: Contents) -> dict[str, str]:
    """What the text could name, by kind."""
    prefix, _, rest = text.partition(":")
    if prefix in KINDS and rest in getattr(known, prefix):
        return {prefix: rest}
    meanings = {kind: text for kind in KINDS if text in getattr(known, kind)}
    if meanings:
        return meanings
    key, equals, _ = text.removeprefix(TAG).partition("=")
    if equals:
        return {TAG + key.strip(): text.removeprefix(TAG)}
    if _PERIOD in text:
        return {"period": text}
    close = get_close_matches(text, known.config + known.model, n=1)
    hint = f' Did you mean "{close[0]}"?' if close else ""
    raise PitfallsError(
        f'There is no config or model "{text}".{hint} '
        f"Configs: {listed(known.config) or 'none'}. Models: {listed(known.model) or 'none'}. "
        "A tag is written KEY=VALUE, and a period FROM..TO."
    )


def _narrowed(filters: Filters, kind: str, name: str) -> Filters:
    if kind == "config":
        return replace(filters, config=(name,))
    if kind == "model":
        return replace(filters, model=(name,))
    if kind == "period":
        first, _, last = name.partition(_PERIOD)
        since = period_end(first) if first else filters.since
        return replace(filters, since=since, until=period_end(last, is_last=True) if last else filters.until)
    key = kind.removeprefix(TAG)
    other_tags = [pair for pair in filters.tags if pair[0] != key]
    return replace(filters, tags=(*other_tags, (key, name.partition("=")[2].strip())))


def _side(store: Store, name: str, filters: Filters, catalogue: Sequence[Pitfall]) -> Side:
    runs = measured_runs(store, filters, catalogue)
    if runs.empty:
        raise PitfallsError(f'No run of "{name}" passes the filters.')
    return Side(name, filters, runs)


def _caveats(a: Side, b: Side, like: str) -> list[str]:
    caveats = []
    names_a = sorted(a.runs[like].unique())
    names_b = sorted(b.runs[like].unique())
    common = shared(a.runs, b.runs, like)
    one_sided = sorted({*names_a, *names_b} - set(common))
    if not common:
        against = f"{listed(names_a)} against {listed(names_b)}"
        caveats.append(f"The sides share no {like} ({against}), so a difference may be due to that.")
    elif one_sided:
        caveats.append(f"Runs pair within a {like}. Left out, because one side lacks them: {listed(one_sided)}.")
    return caveats + unscored_caveat(a, b)


def unscored_caveat(a: Side, b: Side) -> list[str]:
    unscored_a = a.runs.accuracy.isna().sum()
    unscored_b = b.runs.accuracy.isna().sum()
    if not (unscored_a or unscored_b):
        return []
    return [f"Unscored runs, left out of accuracy: {unscored_a:,} of {a.name}, {unscored_b:,} of {b.name}."]
