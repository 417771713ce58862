"""Money spent on model calls, and a limit that calls in flight cannot pass. A job's clients share one."""

import threading

from pitfalls.llm.chat import Stopped


class BudgetReached(Stopped):
    """The next call could pass the budget."""


class Budget:
    """Each call reserves the most that it could cost, and settles what it did cost. Safe across threads."""

    def __init__(self, limit: float | None = None) -> None:
        self.limit = limit
        self.spent = 0.0  # with an estimate for the lost calls
        self.lost_calls = 0  # their replies never arrived whole, and may have been billed all the same
        self.lost_cost = 0.0  # their part of `spent`
        self._doubtful = 0.0  # what they could have cost on top of that
        self._reserved: list[float] = []
        self._changed = threading.Condition()

    def reserve(self, most: float) -> None:
        """Waits for room, since calls in flight usually cost less than they reserved."""
        with self._changed:
            while self.limit is not None and self._committed() + most > self.limit:
                if not self._reserved:
                    raise BudgetReached(
                        f"Stopped within the budget of ${self.limit:g}: the next call could cost up to ${most:.2f}."
                    )
                self._changed.wait()
            self._reserved.append(most)

    def settle(self, most: float, cost: float, *, lost: bool = False) -> None:
        """Ends a reservation. A `lost` call's cost is an estimate, so all that it reserved stays set aside."""
        with self._changed:
            self._reserved.remove(most)
            self.spent += cost
            if lost:
                self.lost_calls += 1
                self.lost_cost += cost
                self._doubtful += max(most - cost, 0.0)
            self._changed.notify_all()

    def _committed(self) -> float:
        """The most that the calls so far, finished or in flight, can come to."""
        return self.spent + self._doubtful + sum(self._reserved)
