"""What is waiting in each review queue, and who holds it. `app/review/` hands items to reviewers through this.

No queue is stored: each is worked out from the labels when it is asked for. Only the holds are kept, so that two
reviewers are not given the same item at once.
"""

from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.labels.audits import AUDIT_LABEL, OWN_LABEL, own_verdicts_sql
from pitfalls.runs_db.labels.decisive_steps import FAILED_WITH_STEPS
from pitfalls.runs_db.labels.label_rows import label_from_row, now
from pitfalls.runs_db.labels.verdicts import REVIEWER, opinions_sql
from pitfalls.runs_db.portions import portions
from pitfalls.runs_db.runs.graded_scores import NEEDS_GRADE
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.decisive import DECISIVE
from pitfalls.taxonomy.grade import GRADE
from pitfalls.taxonomy.label import Label, Queue

HOLD = timedelta(minutes=15)  # how long an item is kept from other reviewers

_OVERLAP_SETTING = "review_overlap"
_DEFAULT_OVERLAP = 0.2
# A number from 0 to 1, made from six hex digits of the hash of a run's id, so it is the same for every reviewer.
_RUNS_LOT = f"('0x' || md5(run_id)[:6])::INTEGER / {16**6}"
_OPINIONS_WANTED = f"if({_RUNS_LOT} < $overlap, 2, 1)"
_IS_MINE = f"{REVIEWER} = lower($reviewer)"  # a condition on `labels`
_TO_GRADE = f"SELECT run_id FROM runs WHERE {NEEDS_GRADE}"
_ASSUMED_CONFIDENCE = 0.75  # of a label that states none


class Item(NamedTuple):
    """What a reviewer decides on: one pitfall of one run."""

    run_id: str
    pitfall: str


class Desk(NamedTuple):
    """Who is reviewing what."""

    reviewer: str
    queue: Queue
    pitfalls: tuple[str, ...]  # ids, in the order in which a run's items are shown
    filters: Filters  # which runs


class OpenItems(NamedTuple):
    first: list[Item]
    total: int  # how many the reviewer could take in all
    skipped: set[Item]  # those of `first` that the reviewer has put off


class AuditOpinions(NamedTuple):
    wanted: int  # how many opinions each pitfall of the run is to get
    given: list[tuple[str, str]]  # (pitfall, the reviewer's name in lower case)


def overlap(store: Store) -> float:
    """The share of runs that a second reviewer is given too."""
    with store.reading() as db:
        return float(db.setting(_OVERLAP_SETTING, _DEFAULT_OVERLAP))


def set_overlap(store: Store, share: float) -> None:
    with store.writing() as db:
        db.set_setting(_OVERLAP_SETTING, share)


def open_items(
    store: Store, desk: Desk, limit: int, among: Collection[str] | None = None, *, held_too: bool = False
) -> OpenItems:
    """The first items that this reviewer can take, with those of one run together.

    Those that the reviewer already holds come first, and those they skipped last. `among` narrows the search to
    some runs, which makes it quick in a large store. `held_too` disregards what other reviewers hold.
    """
    where, parameters = desk.filters.where()
    parameters |= _desk_parameters(desk)
    if among is not None:
        searches = ["run_id IN (SELECT unnest($among::VARCHAR[]))"]
        parameters["among"] = list(among)
    else:
        searches = portions(store) if desk.queue is Queue.TRIAGE else ["true"]  # only triage reads every label
    parameters["held_since"] = None if held_too else now() - HOLD

    rows = []
    total = 0
    for searched in searches:
        query = _open_items_sql(_waiting_sql(desk.queue, searched), where, limit)
        with store.reading() as db:
            found = db.records(query, parameters | {"overlap": overlap(store)})
        rows += found
        total += found[0]["total"] if found else 0
    rows = sorted(rows, key=lambda row: row["place"])[:limit]
    items = [Item(row["run_id"], row["pitfall"]) for row in rows]
    skipped = {item for item, row in zip(items, rows, strict=True) if row["skipped_at"]}
    return OpenItems(items, total, skipped)


def hold(store: Store, desk: Desk, items: Sequence[Item], *, skipped: bool = False) -> None:
    """Keep `items` for this reviewer in place of what they held, or put them at the end of the reviewer's queue."""
    owner = {"reviewer": desk.reviewer, "queue": desk.queue.value}
    delete_own = "DELETE FROM review_holds WHERE lower(reviewer) = lower($reviewer) AND queue = $queue"
    item_keys = [f"{run_id} {pitfall}" for run_id, pitfall in items]
    with store.writing() as db:
        if not skipped:
            db.execute(f"{delete_own} AND NOT skipped", owner)
        db.execute(
            f"{delete_own} AND list_contains($items::VARCHAR[], run_id || ' ' || pitfall)",
            owner | {"items": item_keys},
        )
        held = owner | {"skipped": skipped, "time": now()}
        db.insert("review_holds", [held | item._asdict() for item in items])


def recent_labels(store: Store, desk: Desk, limit: int) -> list[Label]:
    """All that the reviewer gave or took back at this desk on the `limit` items they touched last, oldest first."""
    where, parameters = desk.filters.where()
    query = f"""
        SELECT labels.*, max(label_id) OVER (PARTITION BY run_id, pitfall) AS last_touched
        FROM labels
        JOIN runs r USING (run_id)
        WHERE origin = 'human' AND {_IS_MINE} AND queue = $queue AND list_contains($pitfalls, pitfall) AND {where}"""
    latest = f"""
        FROM ({query})
        QUALIFY dense_rank() OVER (ORDER BY last_touched DESC) <= {limit:d}
        ORDER BY label_id"""
    with store.reading() as db:
        rows = db.records(latest, parameters | _desk_parameters(desk))
    return [label_from_row(row) for row in rows]


def audit_opinions(store: Store, run_id: str | None = None) -> dict[str, AuditOpinions]:
    """How far the audit of each drawn run has come, or of one."""
    chosen = "run_id = coalesce($run, run_id)"
    with store.reading() as db:
        drawn = db.rows(
            f"SELECT run_id, {_OPINIONS_WANTED} FROM audit_runs WHERE {chosen}",
            {"run": run_id, "overlap": overlap(store)},
        )
        if not drawn:
            return {}
        audit_labels = opinions_sql(f"{AUDIT_LABEL} AND {chosen}")
        given = db.rows(f"SELECT run_id, pitfall, {REVIEWER} FROM ({audit_labels})", {"run": run_id})
    by_run = {drawn_id: AuditOpinions(wanted, []) for drawn_id, wanted in drawn}
    for drawn_id, pitfall, reviewer in given:
        by_run[drawn_id].given.append((pitfall, reviewer))
    return by_run


def _desk_parameters(desk: Desk) -> dict[str, Any]:
    return {"reviewer": desk.reviewer, "queue": desk.queue.value, "pitfalls": list(desk.pitfalls)}


def _open_items_sql(waiting: str, where: str, limit: int) -> str:
    return f"""
        WITH waiting AS ({waiting}),
        holds AS (
            SELECT run_id, pitfall,
                   max(time) FILTER (is_mine AND skipped) AS skipped_at,
                   count(*) FILTER (is_mine AND NOT skipped) AS mine,
                   count(*) FILTER (NOT is_mine AND NOT skipped AND time > $held_since) AS theirs
            FROM (SELECT *, lower(reviewer) = lower($reviewer) AS is_mine FROM review_holds)
            WHERE queue = $queue
            GROUP BY ALL
        ),
        -- Another reviewer's fresh hold counts as an opinion that is on its way. Disputes are few, and whoever
        -- comes to settle them must find them, so there a hold only puts the item last.
        free AS (
            SELECT run_id, pitfall, urgency, skipped_at, mine, theirs
            FROM waiting
            LEFT JOIN holds USING (run_id, pitfall)
            WHERE pitfall IN (SELECT unnest($pitfalls))
              AND run_id IN (SELECT run_id FROM runs r WHERE {where})
              AND CASE WHEN $queue = 'adjudication' OR given + coalesce(theirs, 0) = 0 THEN true
                       ELSE given + coalesce(theirs, 0) < {_OPINIONS_WANTED}
                  END
        ),
        leading_runs AS (
            SELECT run_id, max(urgency) AS run_urgency
            FROM free
            GROUP BY ALL
            ORDER BY bool_and(skipped_at IS NOT NULL), max(mine) > 0 IS NOT TRUE, run_urgency DESC, run_id
            LIMIT {limit:d}
        )
        SELECT run_id, pitfall, skipped_at, (SELECT count(*) FROM free) AS total,
               (coalesce(epoch_us(skipped_at), 0), -coalesce(mine, 0), coalesce(theirs, 0),
                -run_urgency, run_id, -urgency, list_position($pitfalls, pitfall)) AS place
        FROM free
        JOIN leading_runs USING (run_id)
        ORDER BY place
        LIMIT {limit:d}"""


def _waiting_sql(queue: Queue, searched: str) -> str:
    """A query for a queue's items: run_id, pitfall, given (the opinions so far), urgency (the highest goes first).

    `searched` is a condition on `run_id`.
    """
    if queue is Queue.ADJUDICATION:
        return _disputed_items_sql(searched)
    if queue is Queue.AUDIT:
        return _new_to_reviewer_sql(_audit_items_sql(searched), f"{AUDIT_LABEL} AND {searched}")
    return _new_to_reviewer_sql(_triage_items_sql(searched), f"{OWN_LABEL} AND {searched}")


def _new_to_reviewer_sql(items: str, counting_labels: str) -> str:
    """Those of `items` on which $reviewer has no opinion yet, each with the number of other people's."""
    return f"""
        WITH items AS ({items}),
        opinions AS (
            SELECT run_id, pitfall, count(DISTINCT {REVIEWER}) AS given, bool_or({_IS_MINE}) AS by_me
            FROM ({opinions_sql(counting_labels)})
            GROUP BY ALL
        )
        SELECT run_id, pitfall, coalesce(given, 0) AS given, urgency
        FROM items
        LEFT JOIN opinions USING (run_id, pitfall)
        WHERE by_me IS NOT TRUE"""


def _disputed_items_sql(searched: str) -> str:
    """Those in which $reviewer is no party go first."""
    adjudications = opinions_sql("queue = 'adjudication'")
    return f"""
        SELECT run_id, pitfall, 0 AS given, -count(vote) FILTER (reviewer = lower($reviewer)) AS urgency
        FROM ({own_verdicts_sql(searched)})
        ANTI JOIN ({adjudications}) USING (run_id, pitfall)
        GROUP BY run_id, pitfall
        HAVING count(DISTINCT vote) > 1"""


def _audit_items_sql(searched: str) -> str:
    """Every pitfall of every drawn run, and its grade if it needs one, in the order of drawing."""
    return f"""
        SELECT run_id, pitfall, -position AS urgency
        FROM audit_runs, (SELECT unnest($pitfalls) AS pitfall)
        WHERE {searched} AND (pitfall <> '{GRADE}' OR run_id IN ({_TO_GRADE}))"""


def _triage_items_sql(searched: str) -> str:
    """The machine's verdicts, the most doubtful first. Each sign of doubt outweighs all the later ones together.

    An answer that no judge has graded is an item too, as urgent as a verdict of no confidence.
    """
    return f"""
        WITH assessed AS (
            SELECT run_id, pitfall, machine_label_id
            FROM verdicts
            WHERE {searched}
              AND machine_verdict <> 'not_assessable'
              AND (pitfall <> '{DECISIVE}' OR run_id IN (SELECT run_id FROM runs WHERE {FAILED_WITH_STEPS}))
              -- A drawn run stays out of triage, where its machine verdicts would show.
              AND run_id NOT IN (SELECT run_id FROM audit_runs)
        ),
        -- The rules have said otherwise than the judge that counts, or a judge than the rule.
        contested AS (
            SELECT DISTINCT run_id, pitfall, true AS is_contested
            FROM (FROM labels WHERE {searched}) other
            JOIN (FROM verdicts WHERE {searched}) USING (run_id, pitfall)
            WHERE other.origin <> 'human'
              AND other.origin <> machine_origin
              AND NOT withdrawn
              AND other.verdict <> 'not_assessable'
              AND other.verdict <> machine_verdict
        )
        SELECT assessed.run_id, assessed.pitfall,
               if(unverified, 8, 0)
                   + if(is_contested, 4, 0)
                   + if(split, 2, 0)
                   + if(certain, 0, 1 - coalesce(confidence, {_ASSUMED_CONFIDENCE})) AS urgency
        FROM assessed
        LEFT JOIN contested USING (run_id, pitfall)
        JOIN (FROM labels WHERE {searched}) machine ON machine.label_id = machine_label_id
        UNION ALL
        SELECT run_id, '{GRADE}', 1
        FROM ({_TO_GRADE})
        WHERE {searched}
          AND run_id NOT IN (SELECT run_id FROM verdicts WHERE pitfall = '{GRADE}' AND machine_verdict IS NOT NULL)
          AND run_id NOT IN (SELECT run_id FROM audit_runs)"""
