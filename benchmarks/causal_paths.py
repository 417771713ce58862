"""How well and how fast `paths` works: on simulated systems with known graphs, and on a dataset with its decoys.

python -m benchmarks.causal_paths [FOLDER] [--systems 40]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import pandas as pd
import psutil

from pitfalls import Workbench
from pitfalls.app.causes.telemetry_folder import TelemetryFolder
from pitfalls.telemetry.reading import Period
from tests import simulated_systems as simulated

KINDS = ("network_delay", "exception")  # one of each effect, for the fault-free times
ALL_TIME = Period(0, 1e11)


def simulated_systems(count, scratch):
    """Each has fan-out, retries and a noisy bystander. Every other service is a decoy."""
    rows = []
    for seed in range(count):
        system, fault = simulated.random_system(seed)
        folder = scratch / f"system-{seed}"
        simulated.write_otlp(folder, simulated.spans_of(system, fault, traces=900, seed=seed))
        decoys = [simulated.Fault(service, fault.kind) for service in system.calls if service != fault.service]
        table = Workbench.paths(folder, injections=simulated.write_injections(folder / "faults.csv", fault, *decoys))
        found, true = simulated.edges_in(table.path[0]), system.true_edges(fault.service)
        rows.append([fault.kind, 2 * len(found & true) / (len(found) + len(true)), table.verified[1:].mean()])
    table = pd.DataFrame(rows, columns=["kind", "edge_f1", "decoys_verified"])
    print(table.groupby("kind").mean().round(3))
    print(f"All {count}: edge F1 {table.edge_f1.mean():.3f}, decoys verified {table.decoys_verified.mean():.1%}")


def timed(folder):
    """The command's seconds, and its peak memory."""
    began = time.perf_counter()
    command = [Path(sys.executable).with_name("pitfalls"), "paths", folder]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    assert process.returncode == 0
    return f"{time.perf_counter() - began:.1f} s, {peak / 1e6:,.0f} MB"


def growth(scratch):
    system, fault = simulated.random_system(0)
    for traces in (2_000, 20_000, 200_000):
        spans = simulated.spans_of(system, fault, traces=traces)
        simulated.write_openrca(scratch / f"traces-{traces}", spans, fault)
        print(f"{len(spans):,} spans: {timed(scratch / f'traces-{traces}')}")


def verified_of(folder, decoys, scratch):
    table = pd.DataFrame(decoys, columns=["service", "kind", "start", "end"])
    table.to_csv(scratch / "decoys.csv", index_label="case_id")
    found = Workbench.paths(folder, injections=scratch / "decoys.csv")
    return f"{found.verified.sum():,} of {len(found):,} ({found.verified.mean():.1%})"


def dataset(folder, scratch):
    """Decoys are the services that have calls at the time, since another could not be verified."""
    print(f"The command: {timed(folder)}")
    real = Workbench.paths(folder)
    print(real.groupby("kind").verified.agg(["sum", "count"]))
    files = TelemetryFolder.at(folder)
    with files.reading(files.recordings[0], [ALL_TIME]) as telemetry:
        requests = telemetry.requests(ALL_TIME)
    requests["at"] = pd.to_datetime(requests.time, unit="s")

    neighbours, others = [], []
    for fault in real.itertuples():
        meanwhile = requests[requests["at"].between(fault.start, fault.start + timedelta(minutes=3))]
        beside = {*meanwhile.caller[meanwhile.service == fault.service]}
        beside |= {*meanwhile.service[meanwhile.caller == fault.service]}
        for service in sorted(set(meanwhile.service) - {fault.service}):
            (neighbours if service in beside else others).append([service, fault.kind, fault.start, None])
    calm = []
    for _, day in requests[requests.fault_free].groupby(requests["at"].dt.date):
        span = [day["at"].min().floor("s"), day["at"].max().ceil("s")]
        calm += [[service, kind, *span] for service in day.service.unique() for kind in KINDS]
    for name, decoys in (("callers and callees", neighbours), ("other services", others), ("fault-free times", calm)):
        print(f"Decoys verified, {name}: {verified_of(folder, decoys, scratch)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="Nezha's TrainTicket data, in place of simulations.")
    parser.add_argument("--systems", type=int, default=40)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.folder:
            dataset(arguments.folder, Path(scratch))
        else:
            simulated_systems(arguments.systems, Path(scratch))
            growth(Path(scratch))


if __name__ == "__main__":
    main()
