"""What a judge has answered, what is left for it, and which judges a store has. `app/judging/` plans from this."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.labels.label_rows import label_from_row
from pitfalls.runs_db.labels.verdicts import JUDGE_SETTING, opinions_sql
from pitfalls.runs_db.portions import portions
from pitfalls.runs_db.runs.graded_scores import NEEDS_GRADE
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.decisive import DECISIVE_QUESTION
from pitfalls.taxonomy.grade import GRADE, GRADE_QUESTION, NOT_PITFALLS
from pitfalls.taxonomy.label import Label
from pitfalls.taxonomy.pitfall import Pitfall

if TYPE_CHECKING:
    import pandas as pd

_LEFT_OUT_SETTING = "judges_left_out"
# Conditions on a label, with the parameters of `_judge_parameters`.
_BY_THIS_JUDGE = "origin = 'judge' AND list_contains($authors::VARCHAR[], author)"
# It is newer than the evidence in its run, and answers today's wording of the pitfall.
_UP_TO_DATE = "label.time >= r.changed_at AND list_contains($wordings, label.pitfall || ' ' || label.definition)"


def runs_to_judge(
    store: Store, authors: Sequence[str], catalogue: Sequence[Pitfall], filters: Filters, *, limit: int | None
) -> dict[str, bool]:
    """The ids of the chosen runs that have steps or need a grade, and whether this judge has work left in each.

    Their order is random and fixed, so the first few are a fair sample, and a larger `limit` only adds runs.
    A label that awaits a repair is work left.
    """
    where, parameters = filters.where()
    chosen = f"""
        SELECT run_id
        FROM runs r
        WHERE (r.steps > 0 OR {NEEDS_GRADE}) AND {where}
        ORDER BY md5(run_id)
        LIMIT $limit"""
    with store.reading() as db:
        ids = db.column(chosen, parameters | {"limit": limit})
    has_work_left: dict[str, bool] = {}
    for portion in portions(store):
        with store.reading() as db:
            has_work_left.update(db.rows(_work_left_sql(portion, catalogue), _judge_parameters(authors, catalogue)))
    return {run_id: has_work_left[run_id] for run_id in ids if run_id in has_work_left}


def _work_left_sql(portion: str, catalogue: Sequence[Pitfall]) -> str:
    return f"""
        WITH answered AS (
            SELECT run_id,
                   count(DISTINCT pitfall) FILTER (pitfall NOT IN {NOT_PITFALLS} AND NOT awaits_repair) AS pitfalls,
                   bool_or(pitfall IN {NOT_PITFALLS} AND awaits_repair) AS awaits_repair,
                   bool_or(pitfall = '{GRADE}') AS is_graded
            FROM ({opinions_sql(f"{_BY_THIS_JUDGE} AND {portion}")}) label
            JOIN runs r USING (run_id)
            WHERE {_UP_TO_DATE}
            GROUP BY run_id
        )
        SELECT r.run_id,
               (r.steps > 0 AND coalesce(pitfalls, 0) < {len(catalogue):d})
                   OR ({NEEDS_GRADE} AND is_graded IS NOT TRUE)
                   OR awaits_repair IS TRUE AS has_work_left
        FROM runs r
        LEFT JOIN answered USING (run_id)
        WHERE {portion}"""


def has_labelled(store: Store, authors: Sequence[str]) -> bool:
    """Whether any of these judges ever has."""
    with store.reading() as db:
        return bool(db.value(f"SELECT true FROM labels WHERE {_BY_THIS_JUDGE} LIMIT 1", {"authors": list(authors)}))


def known_labels(
    store: Store, authors: Sequence[str], catalogue: Sequence[Pitfall], run_ids: Sequence[str]
) -> list[Label]:
    """What the judge need not be asked of these runs: the certain rule labels, and its own that are up to date."""
    standing = opinions_sql(f"run_id IN (SELECT unnest($ids)) AND (origin = 'rule' OR {_BY_THIS_JUDGE})")
    query = f"""
        SELECT label.*
        FROM ({standing}) label
        JOIN runs r USING (run_id)
        WHERE CASE WHEN origin = 'rule' THEN certain AND verdict <> 'not_assessable' ELSE {_UP_TO_DATE} END
          AND list_contains(list_transform($wordings, lambda wording: split_part(wording, ' ', 1)), pitfall)
        ORDER BY label_id"""
    with store.reading() as db:
        rows = db.records(query, _judge_parameters(authors, catalogue) | {"ids": list(run_ids)})
    return [label_from_row(row) for row in rows]


def list_judges(store: Store) -> "pd.DataFrame":
    """One row a judge: author, chosen, runs, labels, counting (those that are effective), unverified, split, last,
    and left_out (what its calls had to do without)."""
    query = f"""
        SELECT label.author,
               coalesce(label.author = $chosen, false) AS chosen,
               count(DISTINCT label.run_id) AS runs,
               count(*) AS labels,
               count(verdicts.label_id) AS counting,
               count(*) FILTER (unverified) AS unverified,
               count(*) FILTER (split) AS split,
               date_trunc('second', max(time)) AS last
        FROM ({opinions_sql("origin = 'judge'")}) label
        LEFT JOIN verdicts USING (label_id)
        GROUP BY label.author
        ORDER BY max(label.label_id) DESC"""
    with store.reading() as db:
        table = db.frame(query, {"chosen": db.setting(JUDGE_SETTING)})
        left_out = db.setting(_LEFT_OUT_SETTING, {})
    return table.assign(left_out=[", ".join(left_out.get(author, [])) for author in table["author"]])


def record_left_out(store: Store, author: str, parameters: Collection[str]) -> None:
    """Remember that some of this judge's calls were made without these, such as its schema or its temperature."""
    if not parameters:
        return
    with store.writing() as db:
        left_out = db.setting(_LEFT_OUT_SETTING, {})
        left_out[author] = sorted({*left_out.get(author, []), *parameters})
        db.set_setting(_LEFT_OUT_SETTING, left_out)


def record_requests(store: Store, judge: str, run_ids: Mapping[str, str]) -> None:
    """Remember the requests that were written to a batch file, so that their responses can be read later.

    `run_ids` gives each request's run by the request's id, and `judge` is the JSON of the options that made them.
    """
    if not run_ids:
        return
    rows = [{"request_id": request_id, "run_id": run_id, "judge": judge} for request_id, run_id in run_ids.items()]
    with store.writing() as db:
        db.execute("DELETE FROM judge_requests WHERE request_id IN (SELECT unnest(?))", [list(run_ids)])
        db.insert("judge_requests", rows)


def recorded_requests(store: Store, request_ids: Collection[str]) -> dict[str, list[str]]:
    """For each judge that wrote some of these requests, the runs of all the requests that it wrote."""
    query = """
        SELECT judge, list(DISTINCT run_id)
        FROM judge_requests
        WHERE judge IN (SELECT judge FROM judge_requests WHERE request_id IN (SELECT unnest(?)))
        GROUP BY judge
        ORDER BY judge"""
    with store.reading() as db:
        return dict(db.rows(query, [list(request_ids)]))


def _judge_parameters(authors: Sequence[str], catalogue: Sequence[Pitfall]) -> dict[str, Any]:
    wordings = [f"{pitfall.id} {pitfall.version}" for pitfall in (*catalogue, DECISIVE_QUESTION, GRADE_QUESTION)]
    return {"authors": list(authors), "wordings": wordings}
