"""`pitfalls paths`: each injection of a dataset, verified in its telemetry. `Workbench.paths` calls this."""

from datetime import UTC
from pathlib import Path

import pandas as pd

from pitfalls.app.causes.graph_files import write_graphs
from pitfalls.app.causes.telemetry_folder import TelemetryFolder
from pitfalls.app.results.table_notes import with_notes
from pitfalls.importers.truth.injection_records import read_injection_table
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.telemetry.paths import Verification, verify, window_of

_COLUMNS = ["case_id", "service", "kind", "start", "verified", "edges", "effect", "broke_off", "path"]


def paths(folder: Path, injections: Path | None, graphs: Path | None) -> pd.DataFrame:
    """A row for each injection. Its `start` is in UTC."""
    dataset = TelemetryFolder.at(folder)
    verifications = verify_all(dataset, injections)
    table = pd.DataFrame([_row(each) for each in verifications], columns=_COLUMNS)
    notes = [*dataset.notes(), f"Verified paths: {table['verified'].sum():,} of {len(table):,} injections."]
    if graphs:
        write_graphs(graphs, {each.injection.case_id: each for each in verifications})
        notes += [f"Their graphs are in {graphs}, for `pitfalls import --truth`."] if table["verified"].any() else []
    return with_notes(table, notes)


def verify_all(dataset: TelemetryFolder, table: Path | None = None) -> list[Verification]:
    """Those of the table, or else of the dataset's own record, in their order."""
    own = {recording.name: dataset.own_injections(recording) for recording in dataset.recordings}
    recorded = list(dict.fromkeys(injection for some in own.values() for injection in some))
    listed = read_injection_table(table) if table else recorded
    if not listed:
        causes = " ".join(dataset.problems) or "The dataset does not record what was injected."
        raise PitfallsError(f"{causes} `paths --injections` takes a table with case_id, service, kind and start.")

    verified = {}
    waiting = set(listed)  # those of whose time no recording has had traces
    for recording in dataset.recordings:
        candidates = listed if table else own[recording.name]
        here = [each for each in candidates if each in waiting and dataset.may_hold(recording, each.case_id)]
        if not here:
            continue
        known = [*here, *own[recording.name]]
        with dataset.reading(recording, [window_of(each, known) for each in here]) as telemetry:
            for injection in here:
                verified[injection] = verify(telemetry, injection, known)
                if telemetry.has_traces(window_of(injection, known)):
                    waiting.discard(injection)
    return [verified[injection] for injection in listed]


def _row(found: Verification) -> list[object]:
    injection = found.injection
    start = injection.start.astimezone(UTC).replace(tzinfo=None)
    effect = found.origin.effect.value if found.origin else ""
    path = "; ".join(f"{hop.cause} → {hop.effect}" for hop in found.hops)
    about = [injection.case_id, found.service, injection.kind, start]
    return [*about, found.verified, len(found.hops), effect, found.broke_off, path]
