"""The card `logs`: kinds of line that are new, and lines and calls that an operation always had and now lacks."""

import pandas as pd

from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.telemetry.cards.scene import Exhibit, Scene, top
from pitfalls.telemetry.departures import FEWEST_CALLS
from pitfalls.telemetry.recording import Kind
from pitfalls.telemetry.requests import PLAIN_OPERATION

_MOST_ROWS = 12
_WORDS = 10  # that tell a line's kind; later ones tend to be its data
_NEARLY_ALWAYS = 0.95
_FEWEST_BEFORE = 5  # spans, to know what an operation always does

# A line's kind is the place in the code that it names early on, such as Cart#41 or cart.go:41. Without one it is its
# first words, but for the names of days and months, and those with a digit, which are ids, times and amounts.
_PLACE = r"nullif(regexp_extract(text[:120], '\w+(#|\.(go|py|java|js|ts|rs|cs|rb|cc):)\d+'), '')"
_DATA = r"\w*\d\w*|\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b"
_FIRST_WORDS = rf"regexp_extract_all(regexp_replace(text, '{_DATA}', ' ', 'g'), '\pL{{3,}}')[:{_WORDS}]"
_PATTERN = f"coalesce({_PLACE}, array_to_string({_FIRST_WORDS}, ' '))"

_LINES = """
    SELECT service AS component, count(*) FILTER (during) AS during, count(*) FILTER (NOT during) AS before
    FROM seen_logs
    GROUP BY service"""

_NEW = f"""
    SELECT service AS component, bool_or(is_error) AS is_error, count(*) AS lines,
           min(time) AS first, max(time) AS last, arg_min(text, (time, text)) AS detail
    FROM seen_logs
    GROUP BY service, {_PATTERN}
    HAVING bool_and(during) AND (bool_or(is_error) OR count(*) >= {FEWEST_CALLS})
    ORDER BY 2 DESC, 3 DESC, first, component"""

_MISSING = f"""
    WITH work AS (
        SELECT DISTINCT ON (trace_id, span_id) * REPLACE ({PLAIN_OPERATION} AS operation) FROM seen_spans
    ),
    -- What a span did: the kinds of line that it logged, and the spans that it began.
    deeds AS (
        SELECT trace_id, span_id, 'log ' || {_PATTERN} AS deed FROM seen_logs
        UNION
        SELECT trace_id, parent_id, concat_ws(' ', 'call', service, operation) FROM work WHERE parent_id <> span_id
    ),
    operations AS (SELECT service, operation, count(*) AS of_before FROM work WHERE NOT during GROUP BY ALL),
    habits AS (
        SELECT service, operation, deed, of_before, of_before - count(*) AS lacking_before
        FROM work
        JOIN deeds USING (trace_id, span_id)
        JOIN operations USING (service, operation)
        WHERE NOT during AND of_before >= {_FEWEST_BEFORE}
        GROUP BY service, operation, deed, of_before
        HAVING count(*) >= {_NEARLY_ALWAYS} * of_before
    ),
    kept AS (
        SELECT service, operation, deed, of_before, lacking_before, time, deeds.span_id IS NULL AS lacks
        FROM work
        JOIN habits USING (service, operation)
        LEFT JOIN deeds USING (trace_id, span_id, deed)
        WHERE during
    ),
    broken AS (
        SELECT service, operation, deed, lacking_before, of_before,
               count(*) FILTER (lacks) AS lacking, count(*) AS "of",
               min(time) FILTER (lacks) AS first, max(time) FILTER (lacks) AS last
        FROM kept
        GROUP BY ALL
        HAVING lacking >= 2 AND lacking > 2 * (1 - {_NEARLY_ALWAYS}) * "of"
    )
    -- A row for each operation, with the counts of what it lacked most often.
    SELECT service AS component, lacking, "of", lacking_before, of_before, first, last,
           operation || ' did not: ' || string_agg(deed, '; ' ORDER BY lacking DESC, deed) OVER own AS detail
    FROM broken
    WINDOW own AS (PARTITION BY service, operation)
    QUALIFY row_number() OVER (PARTITION BY service, operation ORDER BY lacking DESC, deed) = 1
    ORDER BY lacking / "of" * least(lacking, of_before) DESC, first, component, detail"""


def logs(scene: Scene, component: str = "") -> list[Exhibit]:
    service = component and (scene.traces.service_named(component) or component)
    counts = scene.rows(_LINES, Kind.LOGS)
    if service:
        known = {*counts["component"], *scene.requests["service"]}
        if service not in known:
            shown = ", ".join(sorted(known)) or "none"
            raise PitfallsError(f'No log or trace of this time shows "{component}". Those that they show: {shown}.')
        counts = counts[counts["component"] == service]
    during, before = counts["during"].sum(), counts["before"].sum()
    rests_on = f"Held {during:,} lines against {before:,} earlier ones. The fewer those are, the more is new by chance."
    new = scene.rows(_NEW, Kind.LOGS)
    missing = scene.rows(_MISSING, Kind.LOGS, Kind.SPANS)
    if service:
        new, missing = (table[table["component"] == service] for table in (new, missing))
    return [
        _exhibit(scene, "New: kinds of line that the baseline lacks, errors first", new, rests_on),
        _exhibit(scene, "Missing: lines and calls that an operation always had", missing, "It takes traces."),
    ]


def _exhibit(scene: Scene, title: str, found: pd.DataFrame, note: str) -> Exhibit:
    table, rest = top(found, _MOST_ROWS)
    table = table.assign(first=table["first"].map(scene.clock), last=table["last"].map(scene.clock))
    return Exhibit(title, table, note + rest)
