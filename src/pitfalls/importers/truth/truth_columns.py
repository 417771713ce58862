"""Which column of a truth file is taken for what. `truth_files` asks here, and the import's report says the outcome."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pitfalls.importers.field_map import FieldMap
from pitfalls.importers.files.csv_tables import NO_VALUE, column_name
from pitfalls.importers.files.json_values import Object, as_name
from pitfalls.importers.path_names import PathNames
from pitfalls.importers.truth.truth_entries import ALIASES, FIELDS, KEYS
from pitfalls.taxonomy.errors import UnreadableFile

# The last word of a heading such as "Faulty component", and the field that it is taken for if no other column is.
_LAST_WORDS = {"component": "component", "service": "component", "reason": "reason"}
# A heading that begins so names where a fault showed, and not where it lay.
_VICTIMS = ("affected", "impacted", "alerting", "alerted", "reporting")
# A table with these is what `pitfalls runs` wrote. Its other columns are figures that follow from the truth.
_OWN_EXPORT = {"run_id", "fault", "outcome", "recorded_score", "tool_calls"}
# What else Pitfalls writes that could pass for truth, by the columns or members that tell it.
_NO_TRUTH = {
    "a table of labels": {"run_id", "pitfall"},
    "a table of leaks": {"run_id", "step", "quote"},
    "a table of steps": {"run_id", "step", "analysis", "instruction"},
    "a table of figures": {"run_id", "fault", "outcome", "edge_f1"},
    "a table of verified paths": {"case_id", "verified", "broke_off"},
    "a batch file": {"custom_id", "method", "body"},
    "a harness's record of its files": {"parts", "lessons"},
    "a dataset's description": {"name", "components", "reasons"},
}
_MOST_TAGS_NAMED = 8


@dataclass(frozen=True, slots=True)
class Layout:
    """Where the user says that things are."""

    names: PathNames | None = None
    map: FieldMap | None = None

    @property
    def mapped(self) -> Mapping[str, str]:
        return self.map.expressions if self.map else {}

    def from_path(self, file_name: str) -> dict[str, str]:
        if self.names is None:
            return {}
        return self.names.fields(file_name) or {}


class Columns:
    """The columns of one table, or the members of one JSON record."""

    def __init__(self, headings: Sequence[str], layout: Layout, from_path: Mapping[str, str]) -> None:
        self._layout = layout
        self._from_path = from_path
        names = [column_name(heading) for heading in headings]
        self._headings = {name: heading for name, heading in zip(names, headings, strict=True) if name}
        refuse_what_is_no_truth(names, layout)
        self._is_own_export = set(names) >= _OWN_EXPORT
        self._columns = self._column_of_each_field()  # for the fields that the user has not placed
        for field, name in self._columns.items():
            if names.count(name) > 1:
                raise UnreadableFile(f"two columns are named {name}; give each {field} a row of its own")

    def record(self, cells: Mapping[str, Any]) -> Object:
        """A row, whose `cells` go by `column_name`, with our names for its members. The rest is under "tags"."""
        record: Object = {field: cells[name] for field, name in self._columns.items()}
        record["tags"] = {self._headings[name]: cells[name] for name in self._tag_columns()}
        placed: dict[str, Any] = dict(self._from_path)
        if self._layout.map:
            as_written = {heading: cells[name] for name, heading in self._headings.items()}
            placed |= self._layout.map.values({**cells, **as_written})
        for name, value in placed.items():
            if name in FIELDS:
                record[name] = value
            else:
                record["tags"][name] = value
        if self._awaits_its_cause(record):
            record["root_cause"] = "TBD"
        if self._is_own_export:
            record["faults"] = [{"reason": reason} for reason in as_name(record["reason"]).split(" + ")]
        return record

    def account(self) -> str:
        """What was taken for what, as a remark of the report."""
        taken = []
        for field, name in self._columns.items():
            heading = self._headings[name]
            taken.append(field if name == field else f'"{heading}" as {field}')
        for field, expression in self._layout.mapped.items():
            taken.append(f'"{expression}" as {field}')
        taken += [f"{field} from the path" for field in self._from_path]
        account = f"read {', '.join(taken)}"

        tags = [f'"{self._headings[name]}"' for name in self._tag_columns()]
        if len(tags) > _MOST_TAGS_NAMED:
            tags[_MOST_TAGS_NAMED:] = [f"{len(tags) - _MOST_TAGS_NAMED} more"]
        if tags:
            account += f"; kept as tags and not scored: {', '.join(tags)} (--map component=COLUMN changes that)"
        return account

    def _awaits_its_cause(self, record: Object) -> bool:
        """A sheet's "Service" is filled in on the day. Until its "Root cause" is too, that is only where it showed."""
        if self._columns.get("component") != "service" or "root_cause" not in self._columns:
            return False
        cause = as_name(record["root_cause"]).strip()
        return bool(record["component"]) and (cause.lower() in NO_VALUE or not column_name(cause))

    def _column_of_each_field(self) -> dict[str, str]:
        if self._is_own_export:
            return {"run_id": "run_id", "reason": "fault", "score": "recorded_score"}
        placed = {*self._layout.mapped, *self._from_path}
        free = self._unmapped()
        columns = {name: name for name in free if name in FIELDS and name not in placed}
        for other_name, field in ALIASES.items():
            if other_name in free and field not in columns and field not in placed:
                columns[field] = other_name
        for word, field in _LAST_WORDS.items():
            unused = [name for name in free if name not in columns.values() and not name.startswith(_VICTIMS)]
            fitting = [name for name in unused if name.endswith(f"_{word}")]
            if len(fitting) == 1 and field not in columns and field not in placed:
                columns[field] = fitting[0]
        return columns

    def _unmapped(self) -> list[str]:
        mapped = {column_name(expression) for expression in self._layout.mapped.values()}
        return [name for name in self._headings if name not in mapped]

    def _tag_columns(self) -> list[str]:
        if self._is_own_export:
            return []
        return [name for name in self._unmapped() if name not in self._columns.values() and name not in FIELDS]


def refuse_what_is_no_truth(names: Collection[str], layout: Layout) -> None:
    """A label's reason is no fault's, nor is a score of ours a harness's. With --map the user has said otherwise."""
    for kind, telling in _NO_TRUTH.items():
        if telling.issubset(names) and not layout.map:
            raise UnreadableFile(f"this is {kind}, and no truth")


def key_headings(layout: Layout) -> list[str]:
    """The names by which the column that says which runs a row is about may go, the likeliest first."""
    mapped = [column_name(layout.mapped[key]) for key in KEYS if key in layout.mapped]
    return [*mapped, *KEYS, *(name for name, field in ALIASES.items() if field in KEYS)]
