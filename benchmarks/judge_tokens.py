"""The tokens that the judge reads for a run, by where they stand in the request.

    python benchmarks/judge_tokens.py FOLDER_OF_RUNS

It writes the batch requests, and counts them with gpt-4o's tokenizer, which litellm brings along. The reply's schema
is counted apart, as JSON, since each provider puts it to the model in its own way.
"""

import argparse
import json
import os
import re
import tempfile
from collections import Counter
from pathlib import Path

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or importing litellm fetches its prices

import litellm

import pitfalls

MODEL = "gpt-4o"
PARTS = ("briefing", "question", "analysis", "instruction", "code", "error", "output", "summary", "conclusion")


def tokens(text):
    return litellm.token_counter(model=MODEL, text=text)


def tokens_by_part(request):
    system, user = (message["content"] for message in request["messages"])
    counts = Counter({"task and rubric": tokens(system)})
    marks = "|".join(re.findall(r"^\[(\w+) begin\]$", user, re.MULTILINE))
    _, *pieces = re.split(rf"^\[(?:{marks}) (?:step \d+ )?(\w+).*\]\n", user, flags=re.MULTILINE)
    for heading, text in zip(pieces[::2], pieces[1::2], strict=True):
        counts[heading if heading in PARTS else "answer, truth, rules and what is asked"] += tokens(text)
    counts["frames"] = tokens(system) + tokens(user) - counts.total()
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    with tempfile.TemporaryDirectory() as folder:
        study = pitfalls.open(Path(folder, "study.duckdb"))
        study.import_paths(parser.parse_args().data)
        file = Path(folder, "requests.jsonl")
        study.classify(MODEL, write_requests=file)
        lines = [json.loads(line) for line in file.read_text("utf-8").splitlines()]
        runs = int((study.runs()["steps"] > 0).sum())
    counts = Counter()
    schemas = 0
    for line in lines:
        counts.update(tokens_by_part(line["body"]))
        schemas += tokens(json.dumps(line["body"]["response_format"], separators=(",", ":")))
    print(f"Mean tokens of {runs:,} runs, in {len(lines):,} requests")
    for part, count in [*counts.most_common(), ("in all", counts.total()), ("the schema, besides", schemas)]:
        print(f"{count / runs:8,.0f}  {part}")


if __name__ == "__main__":
    main()
