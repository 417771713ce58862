"""A period's requests beside the fault-free ones that they are held against, each with how far it departs from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from pitfalls.telemetry.reading import Period, Telemetry, during_any

LOOK_BACK = 30 * 60.0  # seconds before a fault from which its baseline comes
# A call is slow if it takes half as long again as is usual for it. The floor is for clocks that count milliseconds.
SLOWER_BY = 0.5
LEAST_EXCESS = 0.005  # seconds

GUARD = 120.0  # seconds; faults have been seen to begin this much before their recorded start
_ENOUGH_TRACES = 30
_TIMES = ["wait", "own", "transit"]
_EDGE = ["caller", "service"]


@dataclass(frozen=True, slots=True)
class Contrast:
    """`requests` has, beyond the columns of `requests.py`:

    before and during (which it belongs to); usual_wait and usual_own; excess_wait, excess_own and excess_transit
    (seconds over the median of the same call before); slow; and parent (the position of the request that made it,
    or -1).
    """

    requests: pd.DataFrame
    window: Period
    before_sql: str  # the condition on `requests` for the baseline


def period_to_read(window: Period) -> Period:
    """The window, and the time before it from which its baseline comes."""
    return Period(window.start - LOOK_BACK, window.end)


def contrast(telemetry: Telemetry, window: Period, other_faults: Sequence[Period]) -> Contrast:
    """The baseline is what the dataset calls fault-free, and the half hour before, as clear of faults as it can be."""
    read = period_to_read(window)
    earlier = Period(read.start, window.start)
    requests = telemetry.requests(read)
    near = [fault for fault in other_faults if fault.widened(GUARD).overlaps(read)]
    guarded = [fault.widened(GUARD) for fault in (window, *near)]
    for avoided in (guarded, [window, *near], [window]):
        is_clear = _within(requests, [earlier]) & ~_within(requests, avoided)
        before = (requests["fault_free"] & ~_within(requests, [window])) | is_clear
        if requests.loc[before, "trace_id"].nunique() >= _ENOUGH_TRACES:
            break
    before_sql = f"((fault_free AND NOT {window.sql}) OR ({earlier.sql} AND NOT {during_any(avoided)}))"
    requests = requests.assign(before=before, during=_within(requests, [window]))
    return Contrast(_with_excesses(_with_parents(requests)), window, before_sql)


def is_slow(excess: "pd.Series[float]", usual: "pd.Series[float]") -> "pd.Series[bool]":
    return excess > (SLOWER_BY * usual).clip(lower=LEAST_EXCESS)


def _within(requests: pd.DataFrame, periods: Sequence[Period]) -> "pd.Series[bool]":
    inside = pd.Series(False, index=requests.index)
    for period in periods:
        inside |= requests["time"].between(period.start, period.end, inclusive="left")
    return inside


def _with_parents(requests: pd.DataFrame) -> pd.DataFrame:
    keys = pd.Index(requests["trace_id"] + " " + requests["request_id"])
    parent_ids = requests["parent_request"].astype(str)  # the column has no type if no service calls another
    return requests.assign(parent=keys.get_indexer(pd.Index(requests["trace_id"] + " " + parent_ids)))


def _with_excesses(requests: pd.DataFrame) -> pd.DataFrame:
    """An operation that the baseline lacks is held against all calls between its two services."""
    baseline = requests[_TIMES].where(requests["before"])
    of_operation = baseline.groupby([requests[key] for key in (*_EDGE, "operation")]).transform("median")
    of_edge = baseline.groupby([requests[key] for key in _EDGE]).transform("median")
    usual = of_operation.fillna(of_edge)
    excesses = {f"excess_{name}": requests[name] - usual[name] for name in _TIMES}
    slow = is_slow(excesses["excess_wait"], usual["wait"])
    return requests.assign(usual_wait=usual["wait"], usual_own=usual["own"], slow=slow, **excesses)
