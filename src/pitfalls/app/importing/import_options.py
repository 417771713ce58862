"""What a user can tell an import besides the paths. `Workbench` gathers it, and the stages of `import_job` read it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pitfalls.importers import registry
from pitfalls.importers.field_map import FieldMap
from pitfalls.importers.path_names import PathNames
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.identity import MAPPED
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.run_names import tag_names

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """`names` and `map` are about the runs or, in an import of truth alone, about the truth files."""

    model: str | None = None  # these three name the runs whose files do not
    domain: str | None = None
    config: str | None = None
    names: str | None = None  # a template that takes fields from each file's path
    map: Mapping[str, str] = field(default_factory=dict)  # for a field, the expression that finds it in a record
    tags: Mapping[str, str] = field(default_factory=dict)  # for every run
    truth: AnyPath | None = None  # joined to the store's runs afterwards
    encoding: str | None = None  # of every text file, in place of detecting it
    dry_run: bool = False  # report what would be stored, and store nothing
    asks_first: bool = False  # stored runs are not renamed; the report proposes it
    shown_from: Path | None = None  # files under this folder go by their path from there

    @property
    def given_names(self) -> dict[str, str]:
        """Those of model, domain and config that the user gave."""
        names = {"model": self.model, "domain": self.domain, "config": self.config}
        return {column: name for column, name in names.items() if name}

    @property
    def names_for_tables(self) -> dict[str, str]:
        """The same, with any other naming. OpenRCA's tables that the user named are one only if they are equal."""
        template = {"template": self.names} if self.names else {}
        return self.given_names | tag_names(self.tags) | template

    @cached_property
    def formats_version(self) -> str:
        return stable_id(*registry.versions(), prefix="")

    @cached_property
    def reader(self) -> str:
        """What a run is read by, as `CameWith` records it."""
        expressions = [f"{MAPPED}{field}={expression}" for field, expression in sorted(self.map.items())]
        return self.formats_version + "".join(expressions)

    @property
    def path_names(self) -> PathNames | None:
        return PathNames(self.names) if self.names else None

    @property
    def field_map(self) -> FieldMap | None:
        return FieldMap(self.map) if self.map else None


def named_values(what: str, texts: Iterable[str]) -> dict[str, str]:
    """Texts that are written NAME=VALUE, by name. `what` they are is for errors."""
    pairs: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise PitfallsError(f'{what} takes a name, an = and a value, not "{text}".')
        if pairs.setdefault(name, value) != value:
            raise PitfallsError(f'{what} gives "{name}" twice.')
    return pairs
