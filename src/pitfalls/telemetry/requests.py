"""From spans to requests, as SQL. A *request* is one service's work on one call; its *wait* is what the caller saw.

`REQUESTS` follows the tables `spans` and `logs` in a WITH RECURSIVE. It gives `requests`, with:

| Column | Holds |
|---|---|
| trace_id, request_id, parent_request, time, fault_free | Which request, under which other, and when it began |
| service, operation, caller | `caller` is empty for a request from outside |
| is_orphan | It names a parent span that the recording lacks: a lost one, or that of an untraced client |
| wait | Seconds, by the caller's client span where there is one |
| own | Seconds in the service itself, and in whatever it calls that leaves no span |
| transit | Seconds between the client span and the request: the network, and queues. NULL without a client span. |
| failed | Its span or its client span says so, it logged an error, or it was never answered |
"""

# Ids in a path would make each call an operation of its own.
PLAIN_OPERATION = r"regexp_replace(coalesce(operation, ''), '/(\d+|[^/ ]*\d[^/ ]*\d[^/ ]*)|\?.*', '/*', 'g')"
_NEARLY_ALWAYS = 0.9
_NO_PARENT = "0*|-1|root|none|null|nan"  # how datasets say so, unless by the span's own id

REQUESTS = f"""
    distinct_spans AS (
        SELECT DISTINCT ON (trace_id, span_id) * REPLACE ({PLAIN_OPERATION} AS operation) FROM spans
    ),
    linked AS MATERIALIZED (
        SELECT span.*,
               parent.service AS parent_service,
               parent.service IS DISTINCT FROM span.service AS is_request,
               parent.service IS NULL AND span.parent_id IS DISTINCT FROM span.span_id
                   AND NOT regexp_full_match(lower(coalesce(span.parent_id, '')), '{_NO_PARENT}') AS is_orphan
        FROM distinct_spans span
        LEFT JOIN distinct_spans parent
            ON (parent.trace_id, parent.span_id) = (span.trace_id, span.parent_id) AND span.parent_id <> span.span_id
    ),
    within (trace_id, span_id, request_id) AS (
        SELECT trace_id, span_id, span_id FROM linked WHERE is_request
        UNION ALL
        SELECT linked.trace_id, linked.span_id, request_id
        FROM within
        JOIN linked ON (linked.trace_id, linked.parent_id) = (within.trace_id, within.span_id) AND NOT is_request
    ),
    -- Children can overlap, so each covers only what lies beyond the ends of those that began before it.
    children AS (
        SELECT trace_id, parent_id AS span_id,
               sum(greatest(0, time + seconds - greatest(time, covered_until))) AS covered,
               count(*) = 1 AND bool_and(is_request) AS is_one_call,
               any_value(service) AS callee,
               any_value(operation) AS callees_operation
        FROM (
            SELECT *, max(time + seconds) OVER (
                PARTITION BY trace_id, parent_id ORDER BY time, span_id ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW
            ) AS covered_until
            FROM linked
            WHERE parent_service IS NOT NULL
        )
        GROUP BY ALL
    ),
    placed AS MATERIALIZED (
        SELECT linked.*, request_id, callee, callees_operation,
               coalesce(is_one_call AND NOT is_request, false) AS is_client,
               covered IS NULL AS is_leaf,
               greatest(0, seconds - coalesce(covered, 0)) AS exclusive,
               (trace_id, span_id) IN (SELECT (trace_id, span_id) FROM logs WHERE is_error) AS logged_error,
               max(operation) FILTER (is_request) OVER (PARTITION BY trace_id, request_id) AS requests_operation,
               row_number() OVER (PARTITION BY trace_id, request_id, operation ORDER BY time, span_id) AS nth
        FROM linked
        JOIN within USING (trace_id, span_id)
        LEFT JOIN children USING (trace_id, span_id)
    ),
    -- A dead service leaves no span. Its caller's client span stands for it, known by whom it calls at other times.
    usual_callees AS (
        SELECT service, requests_operation, operation, nth,
               mode(callee) AS usual_callee, mode(callees_operation) AS usual_operation
        FROM placed
        WHERE is_client
        GROUP BY ALL
        HAVING list_max(map_values(histogram(callee))) >= {_NEARLY_ALWAYS} * count(*)
    ),
    unanswered AS (
        SELECT *
        FROM placed
        JOIN usual_callees USING (service, requests_operation, operation, nth)
        WHERE is_leaf AND failed AND NOT is_request
        QUALIFY row_number() OVER (PARTITION BY trace_id, request_id ORDER BY time, span_id) = 1
    ),
    work AS (
        SELECT trace_id, request_id,
               sum(exclusive) FILTER (NOT is_client AND unanswered.span_id IS NULL) AS own,
               bool_or(logged_error) AS logged_error
        FROM (SELECT trace_id, span_id, request_id, exclusive, is_client, logged_error FROM placed)
        LEFT JOIN (SELECT trace_id, span_id FROM unanswered) unanswered USING (trace_id, span_id)
        GROUP BY ALL
    ),
    all_requests AS MATERIALIZED (
        SELECT span.trace_id, span.request_id, parent.request_id AS parent_request, span.time, span.fault_free,
               span.service, span.operation, coalesce(span.parent_service, '') AS caller, span.is_orphan,
               if(parent.is_client, parent.seconds, span.seconds) AS wait,
               own,
               CASE WHEN parent.is_client THEN parent.exclusive END AS transit,
               coalesce(span.failed OR (parent.is_client AND parent.failed) OR work.logged_error, false) AS failed
        FROM placed span
        JOIN work USING (trace_id, request_id)
        LEFT JOIN placed parent
            ON (parent.trace_id, parent.span_id) = (span.trace_id, span.parent_id) AND span.parent_service IS NOT NULL
        WHERE span.is_request
        UNION ALL
        SELECT trace_id, span_id, request_id, time, fault_free, usual_callee, usual_operation, service, false,
               seconds, 0, seconds, true
        FROM unanswered
    ),
    -- A gateway has one name for all its routes, so a request from outside is also known by its first call.
    first_calls AS (
        SELECT trace_id, parent_request AS request_id,
               first(service || ' ' || operation ORDER BY time, request_id) AS call
        FROM all_requests
        GROUP BY ALL
    ),
    requests AS (
        SELECT all_requests.* REPLACE (if(caller = '', concat_ws(' > ', operation, call), operation) AS operation)
        FROM all_requests
        LEFT JOIN first_calls USING (trace_id, request_id)
    )"""
