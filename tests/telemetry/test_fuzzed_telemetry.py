"""Whatever a dataset's files hold, `paths` gives a row for the injection, or one clear error."""

import json
import random
from contextlib import suppress
from pathlib import Path

import pytest

from pitfalls import PitfallsError, Workbench
from tests import simulated_systems as systems
from tests.importers.test_fuzzing import ROUNDS, damaged, mutated

FAULT = systems.Fault("stock", "cpu")
WRITERS = [
    systems.write_nezha,
    systems.write_openrca,
    systems.write_openrca2,
    systems.write_rcaeval,
    systems.write_otlp,
]


@pytest.mark.parametrize("write", WRITERS)
def test_a_damaged_dataset_gives_a_row_or_one_error(write):
    rng = random.Random(write.__name__)
    write(Path("data"), systems.spans_of(systems.System(), FAULT, traces=60), FAULT)
    injections = systems.write_injections(Path("faults.csv"), FAULT) if write is systems.write_otlp else None
    files = sorted(Path("data").rglob("*.*"))
    rows = 0
    for _ in range(ROUNDS // 10):
        file = rng.choice(files)
        whole = file.read_bytes()
        is_json = file.suffix in (".json", ".jsonl")
        file.write_bytes(mutated(list(map(json.loads, whole.splitlines())), rng) if is_json else damaged(whole, rng))
        with suppress(PitfallsError):
            rows += len(Workbench.paths("data", injections=injections))
        file.write_bytes(whole)
    assert rows
