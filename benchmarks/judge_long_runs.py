"""How the time to prepare one run for the judge grows with its steps.

    python benchmarks/judge_long_runs.py

The runs are synthetic. Each step cites numbers that no output holds, which is the most work: they are looked for in
all outputs. The time is the processor's, from loading the run to the written requests, and the best of three.
"""

import random
import sys
import tempfile
import time
from pathlib import Path

import pitfalls
from pitfalls import Run, Step

SIZES = (2000, 4000, 8000)
MOST_GROWTH = 1.5  # of the time a step, from the shortest run to the longest; quadratic growth would give 4


def long_run(steps):
    draw = random.Random(1).random

    def step(number):
        rows = [f"2021-03-04 14:{minute:02}:00 db cpu_used {100 * draw():.3f}" for minute in range(5)]
        return Step(
            number=number,
            analysis=f"The CPU was at {100 * draw():.2f}, and the heap at {1e6 * draw():.1f}.",
            instruction=f"Load metric_{number}.csv and rank the components.",
            code=f"pd.read_csv('metric_{number}.csv').head()",
            output="\n".join(rows),
            summary=f"The peak is {100 * draw():.2f}.",
        )

    return Run(model="synthetic", synthetic=True, question="What broke?", steps=tuple(map(step, range(1, steps + 1))))


def seconds_to_prepare(steps):
    with tempfile.TemporaryDirectory() as folder:
        study = pitfalls.open(Path(folder, "study.duckdb"))
        study.add_runs([long_run(steps)])
        tries = []
        for attempt in range(3):
            start = time.process_time()
            study.classify("gpt-4o", write_requests=Path(folder, f"requests-{attempt}.jsonl"))
            tries.append(time.process_time() - start)
    return min(tries)


def main():
    per_step = []
    for steps in SIZES:
        seconds = seconds_to_prepare(steps)
        per_step.append(seconds / steps)
        print(f"{steps:,} steps: {seconds:.1f} s, {1000 * per_step[-1]:.2f} ms a step")
    return int(per_step[-1] > MOST_GROWTH * per_step[0])


if __name__ == "__main__":
    sys.exit(main())
