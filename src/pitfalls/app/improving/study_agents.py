"""The agents that `study.py` can put to work, each with its way of keeping to a budget."""

import threading
from dataclasses import replace
from typing import Protocol

from pitfalls.agent.dataset import Case, Dataset
from pitfalls.agent.drivers.driver import Driver
from pitfalls.agent.settings import OutsideSettings, Settings
from pitfalls.llm.budget import Budget, BudgetReached
from pitfalls.llm.chat import Stopped
from pitfalls.llm.client import ModelClient
from pitfalls.llm.model_facts import facts_of
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.plurals import counted
from pitfalls.taxonomy.run import Ending, Run

_LEAST_PATIENCE = 300  # seconds for one call


class Agent(Protocol):
    """What a study needs of an agent. Several threads use one."""

    def investigate(self, case: Case) -> Run:
        """Make one run. What it raises stops the study."""

    def waiting(self) -> str:
        """A sentence on what holds the runs up, if anything does."""

    def stop(self) -> None:
        """End the runs in progress."""

    def spending(self) -> tuple[float | None, str]:
        """US dollars so far if that is known, and a sentence on what the figure leaves out or assumes."""


class ReferenceAgent:
    """Its budget is kept call by call."""

    def __init__(
        self, dataset: Dataset, settings: Settings, model: str, api_base: str | None, budget: float | None
    ) -> None:
        self._dataset = dataset
        self._settings = settings
        self._cancel = threading.Event()
        patience = max(_LEAST_PATIENCE, settings.timeout / 3)  # for one call, so that a hung one can be tried again
        self._client = ModelClient(model, api_base=api_base, timeout=patience, budget=Budget(budget), stop=self._cancel)
        self._is_priced = self._client.facts.cost(1, 1) is not None
        if settings.max_cost and not self._is_priced:
            raise PitfallsError(f"{model} has no known price, so --max-cost cannot be kept. Use --max-steps.")

    def investigate(self, case: Case) -> Run:
        from pitfalls.agent.controller import investigate

        return investigate(self._dataset, case, self._settings, self._client, self._cancel)

    def waiting(self) -> str:
        return self._client.traffic.waiting()

    def stop(self) -> None:
        self._cancel.set()

    def spending(self) -> tuple[float | None, str]:
        return (self._client.budget.spent if self._is_priced else None), ""


class OutsideAgent:
    """It tells a run's cost only at the end. So a run starts if the budget has room for the dearest one so far."""

    def __init__(self, driver: Driver, settings: OutsideSettings, model: str, budget: float | None) -> None:
        if budget is not None and settings.agent == "codex" and facts_of(model).cost(1, 1) is None:
            raise PitfallsError(
                "codex reports no cost, so --budget needs a --model whose price is known. Or use --limit."
            )
        self._driver = driver
        self._settings = settings
        self._model = model
        self._budget = budget
        self._cancel = threading.Event()
        self._changed = threading.Condition()  # guards all that follows
        self._at_work = 0
        self._costs: list[float] = []
        self._at_list_price = 0  # runs whose cost was worked out from their tokens
        self._unpriced = 0  # runs with no known cost
        self._named_model = ""  # by the latest trace that named one

    def investigate(self, case: Case) -> Run:
        self._wait_for_room()
        run = None
        try:
            run = self._driver.investigate(case, self._cancel)
            self._named_model = run.model or self._named_model  # a run that timed out may have printed nothing
            run = replace(run, model=self._model or self._named_model or self._settings.agent_name)
            return run
        finally:
            with self._changed:
                if run:
                    self._count(run)
                self._at_work -= 1
                self._changed.notify_all()

    def waiting(self) -> str:
        return ""

    def stop(self) -> None:
        """Returns when their processes are gone, which could otherwise outlive this one."""
        with self._changed:
            self._cancel.set()
            self._changed.wait_for(lambda: not self._at_work)

    def spending(self) -> tuple[float | None, str]:
        if not self._costs:
            return None, ""
        remarks = []
        if self._at_list_price:
            runs = counted(self._at_list_price, "run")
            remarks.append(f"The cost takes the tokens of {runs} at list price, with no discount for caching.")
        if self._unpriced:
            remarks.append(f"The cost leaves out {counted(self._unpriced, 'run')} that reported none.")
        return sum(self._costs), " ".join(remarks)

    def _wait_for_room(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._at_work or not self._objection())
            if self._cancel.is_set():
                raise Stopped("Interrupted.")
            if objection := self._objection():
                raise BudgetReached(objection)
            self._at_work += 1

    def _objection(self) -> str:
        """Why the budget lets no run start now. Until one has shown what a run costs, they go one at a time."""
        if self._budget is None:
            return ""
        if self._unpriced and not self._costs:
            return "The agent reported no cost, so --budget cannot be kept. Use --limit."
        dearest = max(self._costs, default=self._budget)
        committed = sum(self._costs) + dearest * (self._unpriced + self._at_work)
        if self._budget and committed + dearest <= self._budget:
            return ""
        if not self._costs:
            return f"The budget of ${self._budget:g} allows no run."
        return f"Stopped at the budget of ${self._budget:g}: a run has cost up to ${dearest:.2f}."

    def _count(self, run: Run) -> None:
        if run.ending is Ending.PROVIDER_ERROR and not run.steps and not run.cost:
            return  # it never got going, and shows nothing of what a run costs
        if run.cost is not None:
            self._costs.append(run.cost)
        elif run.tokens_in and (cost := facts_of(run.model).cost(run.tokens_in, run.tokens_out or 0)) is not None:
            self._costs.append(cost)
            self._at_list_price += 1
        else:
            self._unpriced += 1
