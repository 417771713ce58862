"""The card `path`: whether the traces bear out each hop of a claimed path from a cause to a symptom."""

from itertools import pairwise

import pandas as pd

from pitfalls.telemetry.cards.scene import Exhibit, Scene
from pitfalls.telemetry.stories import check_edges

_NOTE = "A supported hop shows that trouble was passed on. It does not show that the first component is where it began."


def path(scene: Scene, *components: str) -> list[Exhibit]:
    """`components` go from the cause, through those that call it, to the symptom."""
    checks = check_edges(scene.traces, list(pairwise(components)), scene.window, [])
    rows = [
        {"cause": check.cause, "effect": check.effect, "finding": check.finding.value, "detail": check.reason}
        for check in checks
    ]
    return [Exhibit("Each hop, from a callee to its caller", pd.DataFrame(rows), _NOTE)]
