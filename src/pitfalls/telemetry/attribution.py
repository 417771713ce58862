"""Where the time is spent, and where a failure began. A caller of a slow service is slow too, and is not its origin."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pitfalls.taxonomy.injection import Effect
from pitfalls.telemetry.baseline import LEAST_EXCESS, SLOWER_BY

MOST = 0.5  # a service explains a slow call if it added at least this share of the excess
_NO_OTHER_LINK = 0.5  # a service with one link is likelier at fault than one whose others are well, and no more


def explained_by(requests: pd.DataFrame, origin: str, other_end: str = "") -> dict[Effect, "pd.Series[bool]"]:
    """For each effect, the requests that show it because of what happened at `origin`, in them or beneath them.

    `requests` are a `Contrast`'s. A slow call can fail by a time-out, and a failed one be slow through its retries.
    """
    parents = requests["parent"].to_numpy()
    is_origin = (requests["service"] == origin).to_numpy()
    failed = requests["failed"].to_numpy()
    above_a_failure = np.isin(np.arange(len(requests)), parents[failed])
    failures_beneath = _with_descendants(is_origin & failed & ~above_a_failure, parents) > 0

    added = _with_descendants(_time_added_at(requests, origin, other_end), parents)
    explains_the_wait = requests["slow"] & (added >= MOST * requests["excess_wait"])
    is_above = requests["service"] != origin
    return {
        Effect.SLOW: explains_the_wait | (requests["slow"] & failures_beneath & is_above),
        Effect.FAILED: requests["failed"] & (failures_beneath | (explains_the_wait & is_above)),
    }


def above(requests: pd.DataFrame, origin: str) -> NDArray[np.bool_]:
    """The requests of `origin`, and those that one of them was made for."""
    is_origin = (requests["service"] == origin).to_numpy()
    return _with_descendants(is_origin, requests["parent"].to_numpy()) > 0


def _time_added_at(requests: pd.DataFrame, origin: str, other_end: str) -> NDArray[np.float64]:
    """For each request of `origin`, the excess in its own work and on the links that are its to answer for."""
    neighbours = {*_neighbours_to_blame_it_for(requests, origin), other_end}
    is_origin = requests["service"] == origin
    transit = requests["excess_transit"].fillna(0)
    inward = transit.where(is_origin & requests["caller"].isin(neighbours), 0)
    added = (requests["excess_own"].fillna(0).where(is_origin, 0) + inward).to_numpy(float, copy=True)
    outward = (requests["caller"] == origin) & requests["service"].isin(neighbours) & (requests["parent"] >= 0)
    np.add.at(added, requests["parent"][outward].to_numpy(), transit[outward].to_numpy())
    return added


def _neighbours_to_blame_it_for(requests: pd.DataFrame, origin: str) -> list[str]:
    """A slow link has two ends. The one whose other links are slow more often gets the blame; in a tie, both."""
    calls = requests[requests["during"] & requests["excess_transit"].notna()]
    is_slow = calls["excess_transit"] > (SLOWER_BY * calls["usual_wait"]).clip(lower=LEAST_EXCESS)
    shares = is_slow.groupby([calls["caller"], calls["service"]]).mean()
    slow_links = dict(zip(map(frozenset, shares.index), shares >= MOST * shares.max(), strict=True))

    def others_slow(service: str, link: frozenset[str]) -> float:
        others = [is_slow for other, is_slow in slow_links.items() if service in other and other != link]
        return sum(others) / len(others) if others else _NO_OTHER_LINK

    neighbours = []
    for link in slow_links:
        for neighbour in link - {origin} if origin in link else ():
            if others_slow(origin, link) >= others_slow(neighbour, link):
                neighbours.append(neighbour)
    return neighbours


def _with_descendants(
    values: NDArray[np.float64] | NDArray[np.bool_], parents: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Each request's value plus those of all the requests beneath it."""
    totals = values.astype(float)
    places = np.flatnonzero(values)
    carried = totals[places]
    for _ in range(len(parents)):  # as deep as the traces; the bound is for ids that form a ring
        has_parent = parents[places] >= 0
        places, carried = parents[places[has_parent]], carried[has_parent]
        if not len(places):
            break
        np.add.at(totals, places, carried)
    return totals
