"""Inspect Scout's side of `against_scout.py`. It runs in an environment with inspect-scout, and writes where it is.

python scout_jobs.py insert|scan FOLDER_OF_OPENRCA_RUNS
"""

import asyncio
import json
import sys
from pathlib import Path

import inspect_scout as scout
from inspect_ai import model

DATABASE = "transcripts"
MESSAGE_OF_ROLE = {"system": model.ChatMessageSystem, "user": model.ChatMessageUser}
# A rough stand-in for some of the rules.
SIGNS = {
    "crash": r"Traceback \(most recent call last\)",
    "error": r"\b(?:FileNotFound|Key|Name|Type|Value)Error\b",
    "no_rows": r"Empty DataFrame|no (?:data|records) found",
    "out_of_steps": r"maximum (?:reasoning )?steps",
    "time": r"\b\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\b",
}


def transcript_of(number, file):
    messages = []
    for message in json.loads(file.read_bytes())["messages"]:
        kind = MESSAGE_OF_ROLE.get(message["role"], model.ChatMessageAssistant)
        messages.append(kind(content=message["content"] or ""))
    return scout.Transcript(transcript_id=str(number), source_type="openrca", task_id=file.stem, messages=messages)


async def insert(files):
    async with scout.transcripts_db(DATABASE) as database:
        await database.insert(transcript_of(number, file) for number, file in enumerate(files))


def scan(files):
    @scout.scanner(messages="all")
    def signs():
        return scout.grep_scanner(SIGNS, regex=True)

    status = scout.scan([signs()], scout.transcripts_from(DATABASE), scans="scans", display="none")
    assert status.complete
    assert status.summary.scanners["signs"].scans == len(files)


if __name__ == "__main__":
    job, folder = sys.argv[1:]
    prompt_files = sorted(Path(folder).rglob("prompt/*.json"))
    if job == "insert":
        asyncio.run(insert(prompt_files))
    else:
        scan(prompt_files)
