"""How often the first row of the traces in the card `rank` is the true component.

    python benchmarks/cards.py DATASET

Make DATASET with `pitfalls incidents`: synthetic, or with --from and --unverified.
"""

import sys
from pathlib import Path

from pitfalls.app.improving.study_dataset import read_dataset
from pitfalls.taxonomy.scoring.answers import OPENRCA_ZONE
from pitfalls.telemetry.cards.rank import troubles
from pitfalls.telemetry.cards.scene import open_scene
from pitfalls.telemetry.finding import find_recording
from pitfalls.telemetry.reading import Period


def comes_first(dataset, number, case):
    own_folder = dataset / "telemetry" / f"case_{number}"
    folder = own_folder if own_folder.exists() else dataset / "telemetry" / f"{case.window.start:%Y_%m_%d}"
    start, end = (time.replace(tzinfo=OPENRCA_ZONE).timestamp() for time in (case.window.start, case.window.end))
    with open_scene(find_recording(folder), Period(start, end), OPENRCA_ZONE) as scene:
        found = troubles(scene)
    return bool(found) and found[0].service == case.truth.faults[0].component


def main():
    dataset = Path(sys.argv[1])
    cases = read_dataset(dataset).cases
    right = sum(comes_first(dataset, number, case) for number, case in enumerate(cases))
    print(f"The true component comes first in {right} of {len(cases)}.")


if __name__ == "__main__":
    main()
