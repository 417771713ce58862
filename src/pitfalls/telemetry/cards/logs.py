"""The card `logs`: kinds of line that are new, and kinds that no longer follow where they always did."""

from pitfalls.telemetry.cards.scene import Exhibit, Scene, top
from pitfalls.telemetry.departures import FEWEST_CALLS
from pitfalls.telemetry.recording import Kind, literal

_MOST_ROWS = 12
_WORDS = 10  # that tell a line's kind; later ones tend to be its data
_NEARLY_ALWAYS = 0.95

# Ids, times and amounts hold digits, so words with a digit are dropped.
_WORDS_OF_TEXT = r"regexp_extract_all(regexp_replace(text, '\w*\d\w*', ' ', 'g'), '\pL{3,}')"
_LINES = f"SELECT *, array_to_string({_WORDS_OF_TEXT}[:{_WORDS}], ' ') AS pattern FROM seen WHERE {{where}}"

_NEW = """
    WITH lines AS ({lines})
    SELECT service AS component, bool_or(is_error) AS is_error, count(*) AS lines,
           min(time) AS first, max(time) AS last, arg_min(text, (time, line)) AS detail
    FROM lines
    GROUP BY service, pattern
    HAVING bool_and(during) AND (bool_or(is_error) OR count(*) >= {fewest})
    ORDER BY 2 DESC, 3 DESC, first, component"""

_BROKEN_OFF = """
    WITH lines AS ({lines}),
    followed AS (
        SELECT *, lead(pattern, 1, '') OVER (PARTITION BY service, trace_id, span_id ORDER BY time, line) AS next
        FROM lines
        WHERE span_id <> '' AND trace_id <> ''
    ),
    habits AS (
        SELECT service, pattern, mode(next) AS usual_next, count(*) AS times_before,
               list_max(map_values(histogram(next))) AS kept_before
        FROM followed
        WHERE NOT during
        GROUP BY ALL
        HAVING times_before >= {fewest} AND kept_before >= {always} * times_before AND usual_next <> ''
    )
    SELECT service AS component,
           count(*) FILTER (next <> usual_next) AS broke_off, count(*) AS "of",
           times_before - kept_before AS broke_before, times_before AS of_before,
           min(time) FILTER (next <> usual_next) AS first, max(time) FILTER (next <> usual_next) AS last,
           concat('after [', pattern, '] came [',
                  coalesce(nullif(mode(next) FILTER (next <> usual_next), ''), 'nothing'),
                  '] and not [', usual_next, ']') AS detail
    FROM followed
    JOIN habits USING (service, pattern)
    WHERE during
    GROUP BY service, pattern, usual_next, times_before, kept_before
    HAVING broke_off >= 2 AND broke_off / "of" > 2 * (1 - {always})
    ORDER BY broke_off / "of" DESC, broke_off DESC, first, component"""


def logs(scene: Scene, component: str = "") -> list[Exhibit]:
    service = component and (scene.traces.service_named(component) or component)
    where = f"service = {literal(service)}" if service else "true"
    counts = scene.rows(
        Kind.LOGS, f"SELECT count(*) FILTER (during), count(*) FILTER (NOT during) FROM seen WHERE {where}"
    )
    during, before = counts.iloc[0]
    if not during:
        return [Exhibit("Logs", note=f"There are no logs{f' of {component}' if component else ''} in this window.")]
    rests_on = f"Held {during:,} lines against {before:,} earlier ones. The fewer those are, the more is new by chance."
    lines = _LINES.replace("{where}", where)
    new = _NEW.format(lines=lines, fewest=FEWEST_CALLS)
    broken_off = _BROKEN_OFF.format(lines=lines, fewest=FEWEST_CALLS, always=_NEARLY_ALWAYS)
    return [
        _exhibit(scene, "Kinds of line that the baseline lacks, errors first", new, rests_on),
        _exhibit(
            scene, "Lines that did not follow where they used to", broken_off, "Only lines with a span's id count."
        ),
    ]


def _exhibit(scene: Scene, title: str, query: str, note: str) -> Exhibit:
    table, rest = top(scene.rows(Kind.LOGS, query), _MOST_ROWS)
    table = table.assign(first=table["first"].map(scene.clock), last=table["last"].map(scene.clock))
    return Exhibit(title, table, note + rest)
