"""Which pitfall to work on first, for `pitfalls findings priorities` and the Improve page."""

from collections.abc import Sequence

import pandas as pd

from pitfalls.taxonomy.pitfall import Pitfall
from pitfalls.taxonomy.remedies import remedy_for


def priorities(by_outcome: pd.DataFrame, catalogue: Sequence[Pitfall]) -> pd.DataFrame:
    """Ranks the pitfalls that failed runs have, from the table of `association.by_outcome`.

    `priority` is the lower bound of the rate in failed runs, plus the lower bound of its excess over right runs.
    Lower bounds keep a handful of labels from topping the list. A pitfall that the truth defines gets nothing for
    its excess, which it has by definition. Adds the columns: priority remedy support evidence.
    """
    table = by_outcome[by_outcome.failed_rate > 0]
    excess = table.ci_low.clip(lower=0).fillna(0)
    excess = excess.mask(table.uses_truth, 0)
    by_id = {pitfall.id: pitfall for pitfall in catalogue}
    remedies = [remedy_for(by_id[pitfall]) for pitfall in table.pitfall]
    table = table.assign(
        priority=table.failed_low + excess,
        remedy=[remedy.action for remedy in remedies],
        support=[remedy.support.value for remedy in remedies],
        evidence=[remedy.evidence for remedy in remedies],
    )
    return table.sort_values("priority", ascending=False, kind="stable", ignore_index=True)
