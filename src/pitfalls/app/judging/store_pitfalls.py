"""The pitfalls that a store's runs are labelled against. Whatever lists or labels pitfalls asks here."""

from functools import lru_cache

from pitfalls.runs_db.labels.wordings import stored_entries
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.catalogue import PITFALLS
from pitfalls.taxonomy.decisive import DECISIVE_QUESTION
from pitfalls.taxonomy.grade import GRADE_QUESTION
from pitfalls.taxonomy.own_pitfalls import with_own
from pitfalls.taxonomy.pitfall import Pitfall


def catalogue(store: Store) -> tuple[Pitfall, ...]:
    """The pitfalls that are switched on."""
    return tuple(pitfall for pitfall in defined(store) if pitfall.enabled)


def defined(store: Store) -> tuple[Pitfall, ...]:
    """The twelve, then the user's own. They come from the store, so no label can answer a wording that it lacks."""
    return _defined(store, store.stamp())


def questions(store: Store) -> tuple[Pitfall, ...]:
    """All that a label can answer: the grade, the pitfalls, and the decisive step."""
    return (GRADE_QUESTION, *defined(store), DECISIVE_QUESTION)


def pitfall_names(store: Store) -> dict[str, str]:
    """By id, in the catalogue's order."""
    return {pitfall.id: pitfall.name for pitfall in catalogue(store)}


def as_ruled(store: Store) -> tuple[Pitfall, ...]:
    """Without rewordings, which a rule cannot read. With those switched off, so that they come back with no gap."""
    return (*PITFALLS, *defined(store)[len(PITFALLS) :])


@lru_cache(maxsize=8)
def _defined(store: Store, _stamp: tuple[int, ...]) -> tuple[Pitfall, ...]:
    """The stamp is there for the cache: it changes when the store does."""
    return with_own(stored_entries(store))
