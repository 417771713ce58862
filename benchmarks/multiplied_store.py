"""Makes a large synthetic store in minutes, by multiplying the rows of real runs in SQL. For `at_scale.py`.

    python benchmarks/multiplied_store.py FOLDER_OF_RUNS STORE [--runs 100000] [--no-steps]

Each case is run by five models under four configs. A case falls in one of 52 weeks and belongs to one of ten teams
(the tag `team`), and the configs have two prompts (the tag `prompt`). Scores and the judge's verdicts are random.
`--no-steps` leaves out the steps' text, which no figure reads, and which takes 10 GB at a million runs.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.large_store import CONFIGS, MODELS, fill, real_runs
from pitfalls.runs_db.connection import literal
from pitfalls.runs_db.store import Store

COPIES_AT_ONCE = 20
NEW_ID = "'r' || md5(run_id || copy)[:12]"
ROUND = f"copy // {MODELS * CONFIGS}"  # each has its own cases
IS_RIGHT = "hash(run_id, copy) % 5 = 0"


def shifted(label_id):
    return f"{label_id} + copy * (SELECT max(label_id) FROM seed.labels) AS {label_id}"


def redrawn(verdict, origin):
    drawn = "if(hash(run_id, pitfall, copy) % 3 = 0, 'present', 'absent')"
    return f"if({origin} = 'judge' AND pitfall <> 'decisive_step', {drawn}, {verdict}) AS {verdict}"


# By table, the columns in which a copy differs, beside its run's id.
CHANGES = {
    "runs": [
        f"'model-' || copy % {MODELS} AS model",
        f"'config-' || copy // {MODELS} % {CONFIGS} AS config",
        f"case_id || '-' || {ROUND} AS case_id",
        f"case_key || '-' || {ROUND} AS case_key",
        "copy || '/' || source AS source",
        f"TIMESTAMP '2025-01-06' + to_hours((hash(case_key, {ROUND}) % (52 * 7 * 24))::INTEGER) AS started",
        f"""json_object('team', 'team-' || hash({ROUND}, case_key) % 10, 'prompt', 'v' || copy // {MODELS} % 2)
            AS tags""",
        f"if(score IS NULL, NULL, ({IS_RIGHT})::DOUBLE) AS score",
        f"if(score IS NULL, outcome, if({IS_RIGHT}, 'right', 'wrong')) AS outcome",
        "duration + hash(copy, run_id) % 1000 / 100 AS duration",
    ],
    "labels": [
        shifted("label_id"),
        redrawn("verdict", "origin"),
        "if(origin = 'judge', 'Reason ' || hash(label_id, copy), reason) AS reason",
        "if(origin = 'judge', 0.5 + hash(copy, label_id) / 2 ** 65, confidence) AS confidence",
    ],
    "verdicts": [
        shifted("label_id"),
        shifted("machine_label_id"),
        redrawn("verdict", "origin"),
        redrawn("machine_verdict", "machine_origin"),
    ],
    "steps": [],
    "run_words": [],
}


def multiply(seed, store, copies, tables):
    for first in range(0, copies, COPIES_AT_ONCE):
        with store.writing() as db:
            db.execute(f"ATTACH {literal(str(seed))} AS seed (READ_ONLY)")
            for table in tables:
                changes = ", ".join([f"{NEW_ID} AS run_id", *CHANGES[table]])
                for_each = f"range({first}, {min(first + COPIES_AT_ONCE, copies)}) copies(copy)"
                db.execute(f"""
                    INSERT INTO {table} BY NAME
                    SELECT original.* REPLACE ({changes})
                    FROM seed.{table} original, {for_each}
                    ORDER BY copy, original.rowid""")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--no-steps", action="store_true")
    arguments = parser.parse_args()
    if arguments.store.exists():
        parser.error(f"{arguments.store} exists")
    tables = ["runs", "labels", "verdicts"] if arguments.no_steps else list(CHANGES)
    real = real_runs(arguments.data)
    with tempfile.TemporaryDirectory() as scratch:
        seed = Path(scratch, "seed.duckdb")
        fill(real, seed, len(real))
        multiply(seed, Store(arguments.store), -(-arguments.runs // len(real)), tables)


if __name__ == "__main__":
    main()
