"""A dataset, an agent whose weakness is known, and a judge that proposes given lessons: what `evolve` is tried with.

Each case has a component that changed first, which is the cause, and one that is loudest. In the easy cases they
are the same. The agent names the loudest, unless its harness tells it otherwise.
"""

import json
import re
from pathlib import Path

import pandas as pd

from pitfalls.stats.split import Split
from tests.judge_replies import asked, lost_at, reply, run_text

DATASET = Path("shop")
HARNESS = Path("harness")
CASES = 26
MINED = [number for number in range(CASES) if Split().mines(f"shop/{number}")]
HELD_OUT = [number for number in range(CASES) if number not in MINED]
EASY = [*MINED[:3], *HELD_OUT[::2]]

MENDS = "Name what changed earliest, however quiet it is."
HARMS = "Answer at once with whatever stands last."
USELESS = "Print tidy tables."
OVERFITS = "Trust what you remember from before."  # mends the mining side, and ruins the other

# The columns of a case's row: 2 changed first, 3 is loudest, 4 is innocent, and 5 is what a memory would say.
AGENT = r"""
column=3
grep -q earliest AGENTS.md && column=2
grep -q remember AGENTS.md && column=5
grep -q 'at once' AGENTS.md && column=4
row=$(grep "^$(grep -m1 -o 'incident-[0-9]*' task.md)," telemetry/day/metric/hints.txt)
answer='{\"1\": {\"root cause component\": \"'$(echo "$row" | cut -d, -f$column)'\"}}'
step='{"tool": "shell", "code": "sort by size", "output": "'$row'"}'
printf '%s\n' '{"model": "m", "cost": 0.01, "steps": ['"$step"'], "conclusion": "'"$answer"'"}'
"""


def write_dataset():
    hints = ["\n" * 4]  # task.md shows the first lines of each file
    records = []
    for number in range(CASES):
        cause = f"db{number % 5}"
        loudest = cause if number in EASY else "web1"
        hints.append(f"incident-{number},{cause},{loudest},mail1,{cause if number in MINED else 'mail1'}\n")
        records.append({"component": cause, "reason": "disk full"})
    metrics = DATASET / "telemetry/day/metric"
    metrics.mkdir(parents=True)
    (metrics / "hints.txt").write_text("".join(hints))
    (metrics / "cpu.csv").write_text("timestamp,cmdb_id,kpi_name,value\n1700000000,web1,cpu,1\n")
    pd.DataFrame(records).to_csv(DATASET / "record.csv", index=False)
    questions = [f"Find the component behind incident-{number}." for number in range(CASES)]
    pd.DataFrame({"task_index": "task_3", "instruction": questions}).to_csv(DATASET / "query.csv", index=False)


def is_contrast(request):
    return "Where do they part" in run_text(request)


def incidents_in(request):
    return {int(number) for number in re.findall(r"incident-(\d+)", json.dumps(request))}


def judge_proposing(*texts):
    """It finds no pitfall. Earlier texts come from more pairs, so they are tried first."""

    def script(request):
        if is_contrast(request):
            place = MINED.index(int(re.search(r"incident-(\d+)", run_text(request))[1]))
            quote = {"step": 1, "part": "code", "quote": "sort by size"}
            some = texts[: 1 + place % len(texts)]
            return {"lessons": [{"failed": quote, "why": "It took the loudest.", "text": text} for text in some]}
        if not asked(request):
            return {"duplicates": []}
        return reply(request, decisive=lost_at("sort by size", part="code"))

    return script
