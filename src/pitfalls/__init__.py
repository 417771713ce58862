"""The public Python API. Every other module is internal. See docs/python.md.

>>> import pitfalls
>>> store = pitfalls.open("study.duckdb")  # doctest: +SKIP
>>> store.add_runs([pitfalls.Run(model="m", steps=(pitfalls.Step(tool="bash", code="ls"),))])  # doctest: +SKIP
>>> store.rates(by="model")  # doctest: +SKIP
"""

from pitfalls.app.card_entry import run_card
from pitfalls.app.workbench import Workbench, open
from pitfalls.taxonomy.diagnosis import Answer, CausalGraph, Fault, Truth, Window
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.run import Ending, Run, Step, StepError

__all__ = [
    "Answer",
    "CausalGraph",
    "Ending",
    "Fault",
    "PitfallsError",
    "Run",
    "Step",
    "StepError",
    "Truth",
    "Window",
    "Workbench",
    "open",
    "run_card",
]
