"""Notes and errors are worded for a terminal. On a page, their flags become the names of its fields."""

import re

# The label of the field that does what a flag does.
FIELDS = {
    "model": "Model",
    "domain": "Domain",
    "config": "Config",
    "names": "Names from the path",
    "encoding": "Encoding",
    "map": "Map of fields",
    "tag": "Tags",
    "truth": "Truth or scores by case",
    "reviewer": "Your name",
    "limit": "Runs at most",
    "context": "Context in tokens",
    "again": "Also runs that it judged under an earlier prompt",
}
_REWORDINGS = {
    r" \(pitfalls [^)]*\)": "",
    r" with: pitfalls import .*--truth \w+": " on the Data page.",
    r": pitfalls (lessons add TEXT|classify)": ".",
    r"with `judges --use`, or ": "",
    r"; `pitfalls rename --undo` goes back": "",
    r" To move a study, export it with `labels --all`\.": " To move a study, export “Every label”.",
    r"The same command": "Starting again",
    r"--map (\S+=[^\s:;)]*)": r"\1 in --map",
}
_FLAG = re.compile(rf"(?<![^\s(])--({'|'.join(FIELDS)})(?![\w-]|\.\w)")


def for_a_page(message: object) -> str:
    """For example, "--map says where" becomes "“Map of fields” says where"."""
    text = str(message)
    for pattern, replacement in _REWORDINGS.items():
        text = re.sub(pattern, replacement, text)
    return _FLAG.sub(lambda flag: f"“{FIELDS[flag[1]]}”", text)
