"""Files whose beginning says what they are, such as the tables and printed runs that Pitfalls writes.

Readers look past a program's greeting or a sheet's title for JSON, a log or a heading. In these files they must not:
what they would find is the text of a run.
"""

import re

_QUOTING = re.compile(
    r"""
    [a-z][\w.]*+ (?:(?:,|\ {2,}+) [a-z][\w.]*+){3,}+ \r?\n  # a table's heading, in CSV or aligned
    | \|\ ++[a-z_]++\ ++\|  # in Markdown
    | \\begin\{tabular\}
    | Run\ \S++\ \ .*+\r?\nmodel\   # what `pitfalls show` prints
    | \s*+<!doctype\ html>
    """,
    re.VERBOSE,
)


def only_quotes_the_rest(text: str) -> bool:
    """Whether the first line shows that no other kind of file begins further down."""
    return bool(_QUOTING.match(text))
