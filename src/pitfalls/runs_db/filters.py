"""Which runs a query is about."""

from collections.abc import Iterable
from dataclasses import dataclass
from string import digits
from typing import Any

from pitfalls.taxonomy.errors import PitfallsError

GROUPS = ("model", "domain", "config", "task", "difficulty", "fault", "outcome")
OUTCOMES = ("right", "partial", "wrong", "unscored")
UNLABELLED = "unlabelled"

_NO_DIGITS = bytes.maketrans(digits.encode(), b" " * 10)
_PARTING = bytes.maketrans(b"()[]{},'\"`=;<>|*", b" " * 16).lower()  # the table lowers ASCII letters too


@dataclass(frozen=True, slots=True, kw_only=True)
class Filters:
    """A run must meet every field that is set, and any one of a field's values."""

    model: tuple[str, ...] = ()
    domain: tuple[str, ...] = ()
    config: tuple[str, ...] = ()
    outcome: tuple[str, ...] = ()
    case_id: tuple[str, ...] = ()
    run_id: tuple[str, ...] = ()
    pitfall: str = ""
    verdict: str = "present"  # the effective one for `pitfall`, or "unlabelled"
    in_rate: bool = False  # only where that verdict enters the rate
    text: str = ""  # every word of it occurs in the run, in any case
    skip_provider_errors: bool = False
    skip_leaks: bool = False

    def where(self) -> tuple[str, dict[str, Any]]:
        """A condition on `runs r`, and its named parameters."""
        conditions = ["true"]
        parameters: dict[str, Any] = {}
        for column in ("model", "domain", "config", "outcome", "case_id", "run_id"):
            if values := getattr(self, column):
                conditions.append(f"r.{column} IN (SELECT unnest($filter_{column}))")
                parameters[f"filter_{column}"] = list(values)
        if self.pitfall:
            parameters["filter_pitfall"] = self.pitfall
            judged = "SELECT run_id FROM verdicts WHERE pitfall = $filter_pitfall"
            if self.verdict == UNLABELLED:
                conditions.append(f"r.run_id NOT IN ({judged} AND (in_rate OR verdict = 'not_assessable'))")
            else:
                parameters["filter_verdict"] = str(self.verdict)
                conditions.append(
                    f"r.run_id IN ({judged} AND verdict = $filter_verdict{' AND in_rate' * self.in_rate})"
                )
        if words := {f"filter_word{n}": word.decode() for n, word in enumerate(_words(self.text))}:
            columns = {name: "with_digits" if set(word) & set(digits) else "plain" for name, word in words.items()}
            found = " AND ".join(f"contains({column}, ${name})" for name, column in columns.items())
            conditions.append(f"r.run_id IN (SELECT run_id FROM run_words WHERE {found})")
            parameters |= words
        if self.skip_provider_errors:
            conditions.append("r.ending <> 'provider_error'")
        if self.skip_leaks:
            conditions.append("NOT r.leak")
        return " AND ".join(conditions), parameters


ALL_RUNS = Filters()


def search_columns(texts: Iterable[str]) -> dict[str, str]:
    """What `run_words` holds of a run's text. A word without digits can only lie between a longer word's digits."""
    words = _words(*texts)
    plain = set(b" ".join(words).translate(_NO_DIGITS).split())
    return {"plain": b" ".join(plain).decode(), "with_digits": b" ".join(words - plain).decode()}


def _words(*texts: str) -> set[bytes]:
    """In lower case. Brackets and quotes part words; dots and dashes do not."""
    encoded = ((text if text.isascii() else text.lower()).encode("utf-8", "replace") for text in texts)
    return set(b" ".join(encoded).translate(_PARTING).split())


def group_keys(by: str, table: str = "") -> str:
    """Those columns for the start of a SELECT or GROUP BY list, each with its comma."""
    return "".join(f"{table}{name}, " for name in groups(by))


def groups(by: str) -> tuple[str, ...]:
    """The columns that a text such as "model,domain" names. Only these may be written into SQL."""
    names = tuple(dict.fromkeys(name.strip().lower() for name in by.split(",") if name.strip()))
    for name in names:
        if name not in GROUPS:
            raise PitfallsError(f'Runs cannot be grouped by "{name}". Choose from: {", ".join(GROUPS)}.')
    return names
