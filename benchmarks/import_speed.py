"""How long `pitfalls import` and `pitfalls --help` take, each as a fresh process.

    python benchmarks/import_speed.py FOLDER_OF_OPENRCA_RUNS [--runs 1675 6667] [--keep DIR]

The real runs are imported as they are, and then copied up to each size. Every copy has another model, other times,
other numbers in all its outputs, and its prose in an alphabet of its own, so that copies do not compress into each
other. Words that the importer or the rules go by are kept, so that each copy costs them what its original does.
"""

import argparse
import ast
import json
import os
import random
import re
import string
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

import pitfalls

NUMBERS = re.compile(r"(?<=\d\.)\d{3,}|(?:(?<![\w\\])|(?<=\\n))\d{7,}")
PROSE = re.compile(r"(?<= )[a-z]+(?= )")
YEAR_OF_LAUNCH = re.compile(r"2\d\d\d(?=-\d\d-\d\d(?:_| [\d:.]+\x1b))")
RESULT_TABLES = "agent-*gpt-4o.csv"
READERS = (
    "taxonomy/scoring/*.py",
    "importers/formats/openrca/*.py",
    "classifiers/evidence/*.py",
    "classifiers/rules/*.py",
)


class Timing(NamedTuple):
    seconds: float  # by the clock
    peak_mb: float  # of the command and its workers together
    last_line: str  # of what it printed


def meaningful_words(data):
    """The words of the questions and answers, and those in the readers' own string constants."""
    texts = [table.read_text("utf-8") for table in data.rglob(RESULT_TABLES)]
    for pattern in READERS:
        for file in Path(pitfalls.__file__).parent.glob(pattern):
            nodes = list(ast.walk(ast.parse(file.read_text("utf-8"))))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            texts += [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    return set(re.findall("[a-z]+", " ".join(texts)))


def shuffled(signs, seed):
    """A table for `str.translate` that swaps these signs among themselves."""
    return str.maketrans(signs, "".join(random.Random(seed).sample(signs, len(signs))))


def varied(text, copy, kept):
    """The text as copy number `copy` has it. The words in `kept` stay."""
    digits = shuffled(string.digits, copy)
    letters = shuffled(string.ascii_lowercase, copy)
    text = PROSE.sub(lambda word: word[0] if word[0] in kept else word[0].translate(letters), text)
    text = NUMBERS.sub(lambda number: number[0].translate(digits), text)
    text = YEAR_OF_LAUNCH.sub(str(2100 + copy), text)
    return text.replace("gpt-4o", f"gpt-{copy}")


def write_copies(data, size, target):
    logs = sorted(data.rglob("history/*.log"))
    kept = meaningful_words(data)
    for number in range(size):
        copy, position = divmod(number, len(logs))
        log = logs[position]
        launch = log.parents[1]
        files = [log, launch / "prompt" / f"{log.stem}.json", launch / "trajectory" / f"{log.stem}.ipynb"]
        begins_a_whole_copy = position == 0 and number + len(logs) <= size
        if begins_a_whole_copy:
            files += data.rglob(RESULT_TABLES)
        for file in filter(Path.exists, files):
            path = target / varied(str(file.relative_to(data)), copy, kept)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(varied(file.read_text("utf-8"), copy, kept), "utf-8")


def write_new_log(folder, target):
    """The log of a run that the folder lacks: one of its own, launched in another year."""
    log = min(folder.rglob("history/*.log"))
    new_log = target / "new.log"
    new_log.write_text(YEAR_OF_LAUNCH.sub("1999", log.read_text("utf-8")), "utf-8")
    return new_log


def timed(*arguments):
    """Run `pitfalls` with these arguments."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "pitfalls", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    peak_bytes = 0
    with ThreadPoolExecutor(1) as reader:
        finished = reader.submit(process.communicate)
        while not wait([finished], timeout=0.2).done:
            with suppress(psutil.Error):
                family = [process, *process.children()]
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in family))
    printed, _ = finished.result()
    if process.returncode:
        sys.exit(printed)
    return Timing(time.perf_counter() - start, peak_bytes / 1e6, printed.strip().splitlines()[-1])


def measure_import(folder, repeats):
    """The best of several times: for the first import, for the same again, and with one new file."""
    firsts, agains, with_new_file = [], [], []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as scratch:
            store = Path(scratch, "store.duckdb")
            firsts.append(timed("import", folder, "--db", store))
            agains.append(timed("import", folder, "--db", store))
            store_bytes = store.stat().st_size
            with_new_file.append(timed("import", folder, write_new_log(folder, Path(scratch)), "--db", store))
            assert " 1 added" in with_new_file[-1].last_line
    best = min(firsts)
    runs = int(re.search(r"([\d,]+) added", best.last_line)[1].replace(",", ""))
    return {
        "runs": runs,
        "seconds": round(best.seconds, 2),
        "again_seconds": round(min(agains).seconds, 2),
        "one_new_file_seconds": round(min(with_new_file).seconds, 2),
        "one_new_file_share": round(min(with_new_file).seconds / best.seconds, 3),
        "files": sum(path.is_file() for path in folder.rglob("*")),
        "peak_mb": round(max(first.peak_mb for first in firsts)),
        "store_kb_per_run": round(store_bytes / runs / 1000, 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, nargs="*", default=[1675, 6667])
    parser.add_argument("--keep", type=Path, help="keep the copies here, and use those that are there")
    arguments = parser.parse_args()
    quickest_help = min(timed("--help") for _ in range(5))
    print(json.dumps({"help_seconds": round(quickest_help.seconds, 2), "load": os.getloadavg()[0]}))
    print(json.dumps(measure_import(arguments.data, 3)))
    with tempfile.TemporaryDirectory() as scratch:
        for size in arguments.runs:
            folder = (arguments.keep or Path(scratch)) / str(size)
            if not folder.exists():
                write_copies(arguments.data, size, folder)
            print(json.dumps(measure_import(folder, 3 if size < 5000 else 1)))


if __name__ == "__main__":
    main()
