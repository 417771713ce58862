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
    """The twelve, then the user's own. They come from the store, so no label can answer a wording that it lacks."""
    return _catalogue(store, store.stamp())


def questions(store: Store) -> tuple[Pitfall, ...]:
    """All that a label can answer: the grade, the pitfalls, and the decisive step."""
    return (GRADE_QUESTION, *catalogue(store), DECISIVE_QUESTION)


def pitfall_names(store: Store) -> dict[str, str]:
    """By id, in the catalogue's order."""
    return {pitfall.id: pitfall.name for pitfall in catalogue(store)}


def as_ruled(store: Store) -> tuple[Pitfall, ...]:
    """The catalogue without rewordings. A rule cannot read one, so it goes on answering the built-in wording."""
    return (*PITFALLS, *catalogue(store)[len(PITFALLS) :])


@lru_cache(maxsize=8)
def _catalogue(store: Store, _stamp: tuple[int, ...]) -> tuple[Pitfall, ...]:
    """The stamp is there for the cache: it changes when the store does."""
    return with_own(stored_entries(store))
