"""How often a judge grades the synthetic answers of prose_answers.toml as they were meant.

    python benchmarks/prose_grades.py STORE      # adds the runs
    pitfalls classify --db STORE --judge MODEL
    python benchmarks/prose_grades.py STORE      # compares the grades

The runs have no steps, so each request holds the alert, the answer and the truth. Nothing in it shows the intention.
"""

import sys
import tomllib
from pathlib import Path

import pandas as pd

import pitfalls
from pitfalls import Fault, Run, Truth
from pitfalls.taxonomy.ids import stable_id

TARGET = 0.9


def answers():
    """Each run, with its intended grade and the kind of answer that it is."""
    incidents = tomllib.loads(Path(__file__).with_name("prose_answers.toml").read_text("utf-8"))["incident"]
    for incident in incidents:
        truth = Truth(faults=(Fault(component=incident["service"], reason=incident["root_cause"]),))
        for grade, kind, text in incident["answers"]:
            about = {"question": incident["alert"], "conclusion": text, "ending": "answered", "truth": truth}
            yield Run(id=stable_id(text), model="synthetic", synthetic=True, **about), grade, kind


def main():
    study = pitfalls.open(sys.argv[1])
    runs, meant, kinds = zip(*answers(), strict=True)
    ids = study.add_runs(runs)
    given = study.runs().set_index("run_id").loc[ids, "outcome"].to_numpy()
    table = pd.DataFrame({"meant": meant, "given": given, "kind": kinds, "answer": [run.conclusion for run in runs]})
    if (table["given"] == "unscored").all():
        print(f"Added {len(runs)} synthetic runs. Have a judge grade them, and run this again.")
        return 0
    as_meant = table["meant"] == table["given"]
    print(pd.crosstab(table["meant"], table["given"]), table[~as_meant].to_string(), sep="\n\n")
    print(f"\nGraded as meant: {as_meant.sum()} of {len(table)}; the target is {TARGET:.0%}.")
    return int(as_meant.mean() < TARGET)


if __name__ == "__main__":
    sys.exit(main())
