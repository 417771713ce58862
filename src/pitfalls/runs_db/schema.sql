-- Made from tables/ by: python -m pitfalls.runs_db.schema

CREATE TABLE definitions (
    "pitfall" VARCHAR NOT NULL,
    "version" VARCHAR NOT NULL,
    "name" VARCHAR NOT NULL,
    "category" VARCHAR NOT NULL,
    "question" VARCHAR NOT NULL,
    "counts" VARCHAR NOT NULL,
    "does_not_count" VARCHAR NOT NULL,
    "close_calls" VARCHAR NOT NULL,
    "since" TIMESTAMP NOT NULL
);

CREATE TABLE candidates (
    "id" VARCHAR NOT NULL,
    "name" VARCHAR NOT NULL,
    "category" VARCHAR NOT NULL,
    "question" VARCHAR NOT NULL,
    "counts" VARCHAR NOT NULL,
    "does_not_count" VARCHAR NOT NULL,
    "author" VARCHAR NOT NULL,
    "round" BIGINT NOT NULL,
    "rejected" BOOLEAN NOT NULL
);

CREATE TABLE note_places (
    "run_id" VARCHAR NOT NULL,
    "note" VARCHAR NOT NULL,
    "candidate" VARCHAR NOT NULL,
    "round" BIGINT NOT NULL,
    "tries" BIGINT NOT NULL
);

CREATE TABLE lessons (
    "id" VARCHAR NOT NULL,
    "text" VARCHAR NOT NULL,
    "tier" VARCHAR NOT NULL,
    "pitfall" VARCHAR NOT NULL,
    "change" VARCHAR NOT NULL,
    "replaces" VARCHAR NOT NULL,
    "passage" VARCHAR NOT NULL,
    "why" VARCHAR NOT NULL,
    "author" VARCHAR NOT NULL,
    "status" VARCHAR NOT NULL,
    "remarks" VARCHAR NOT NULL,
    "number" BIGINT NOT NULL,
    "compared" BOOLEAN NOT NULL,
    "merged_into" VARCHAR NOT NULL
);

CREATE TABLE lesson_sources (
    "lesson" VARCHAR NOT NULL,
    "run_id" VARCHAR NOT NULL,
    "failed" BOOLEAN NOT NULL,
    "step" BIGINT,
    "part" VARCHAR,
    "quote" VARCHAR NOT NULL
);

CREATE TABLE lesson_versions (
    "version" BIGINT NOT NULL,
    "time" TIMESTAMP NOT NULL,
    "reviewer" VARCHAR NOT NULL,
    "change" VARCHAR NOT NULL,
    "lessons" VARCHAR NOT NULL
);

CREATE TABLE contrasts (
    "run_id" VARCHAR NOT NULL,
    "author" VARCHAR NOT NULL
);

CREATE TABLE judge_notes (
    "run_id" VARCHAR NOT NULL,
    "author" VARCHAR NOT NULL,
    "number" BIGINT NOT NULL,
    "flaw" VARCHAR NOT NULL,
    "step" BIGINT,
    "part" VARCHAR,
    "quote" VARCHAR NOT NULL
);

CREATE TABLE judge_examples (
    "number" BIGINT NOT NULL,
    "author" VARCHAR NOT NULL,
    "run_id" VARCHAR NOT NULL,
    "text" VARCHAR NOT NULL
);

CREATE TABLE judge_requests (
    "request_id" VARCHAR NOT NULL,
    "run_id" VARCHAR NOT NULL,
    "judge" VARCHAR NOT NULL
);

CREATE TABLE labels (
    "label_id" BIGINT NOT NULL,
    "run_id" VARCHAR NOT NULL,
    "pitfall" VARCHAR NOT NULL,
    "verdict" VARCHAR NOT NULL,
    "origin" VARCHAR NOT NULL,
    "author" VARCHAR NOT NULL,
    "reason" VARCHAR NOT NULL,
    "confidence" DOUBLE,
    "occurrences" VARCHAR NOT NULL,
    "first_step" BIGINT,
    "step_count" BIGINT NOT NULL,
    "definition" VARCHAR NOT NULL,
    "certain" BOOLEAN NOT NULL,
    "presence_only" BOOLEAN NOT NULL,
    "unverified" BOOLEAN NOT NULL,
    "split" BOOLEAN NOT NULL,
    "queue" VARCHAR NOT NULL,
    "withdrawn" BOOLEAN NOT NULL,
    "remarks" VARCHAR NOT NULL,
    "time" TIMESTAMP NOT NULL
);

CREATE TABLE verdicts (
    "run_id" VARCHAR NOT NULL,
    "pitfall" VARCHAR NOT NULL,
    "label_id" BIGINT,
    "verdict" VARCHAR,
    "origin" VARCHAR,
    "author" VARCHAR,
    "first_step" BIGINT,
    "step_count" BIGINT,
    "in_rate" BOOLEAN NOT NULL,
    "disputed" BOOLEAN NOT NULL,
    "reviewers" BIGINT NOT NULL,
    "machine_label_id" BIGINT,
    "machine_verdict" VARCHAR,
    "machine_origin" VARCHAR,
    "machine_author" VARCHAR,
    "machine_in_rate" BOOLEAN NOT NULL
);

CREATE TABLE audit_runs (
    "run_id" VARCHAR NOT NULL,
    "audit_id" VARCHAR NOT NULL,
    "position" BIGINT NOT NULL,
    "chance" DOUBLE NOT NULL
);

CREATE TABLE review_holds (
    "reviewer" VARCHAR NOT NULL,
    "queue" VARCHAR NOT NULL,
    "run_id" VARCHAR NOT NULL,
    "pitfall" VARCHAR NOT NULL,
    "skipped" BOOLEAN NOT NULL,
    "time" TIMESTAMP NOT NULL
);

CREATE TABLE settings (
    "key" VARCHAR NOT NULL,
    "value" VARCHAR NOT NULL
);

CREATE TABLE runs (
    "run_id" VARCHAR NOT NULL,
    "source" VARCHAR NOT NULL,
    "model" VARCHAR NOT NULL,
    "domain" VARCHAR NOT NULL,
    "config" VARCHAR NOT NULL,
    "case_id" VARCHAR NOT NULL,
    "sample" BIGINT NOT NULL,
    "task" VARCHAR NOT NULL,
    "difficulty" VARCHAR NOT NULL,
    "fault" VARCHAR NOT NULL,
    "ending" VARCHAR NOT NULL,
    "outcome" VARCHAR NOT NULL,
    "score" DOUBLE,
    "recorded_score" DOUBLE,
    "score_time" DOUBLE,
    "score_component" DOUBLE,
    "score_reason" DOUBLE,
    "steps" BIGINT NOT NULL,
    "tool_calls" BIGINT NOT NULL,
    "started" TIMESTAMP,
    "duration" DOUBLE,
    "tokens_in" BIGINT,
    "tokens_out" BIGINT,
    "tokens" BIGINT,
    "cost" DOUBLE,
    "synthetic" BOOLEAN NOT NULL,
    "leak" BOOLEAN NOT NULL,
    "all_attempts" BOOLEAN NOT NULL,
    "question" VARCHAR NOT NULL USING COMPRESSION zstd,
    "briefing" VARCHAR NOT NULL USING COMPRESSION zstd,
    "conclusion" VARCHAR NOT NULL USING COMPRESSION zstd,
    "ending_note" VARCHAR NOT NULL,
    "time_window" VARCHAR NOT NULL,
    "answer" VARCHAR NOT NULL,
    "truth" VARCHAR NOT NULL,
    "settings" VARCHAR NOT NULL,
    "changed_at" TIMESTAMP NOT NULL,
    "keys" VARCHAR NOT NULL,
    "slot" VARCHAR NOT NULL,
    "digest" VARCHAR NOT NULL
);

CREATE TABLE steps (
    "run_id" VARCHAR NOT NULL,
    "number" BIGINT NOT NULL,
    "agent" VARCHAR NOT NULL,
    "user_text" VARCHAR NOT NULL USING COMPRESSION zstd,
    "analysis" VARCHAR NOT NULL USING COMPRESSION zstd,
    "instruction" VARCHAR NOT NULL USING COMPRESSION zstd,
    "tool" VARCHAR NOT NULL,
    "code" VARCHAR NOT NULL USING COMPRESSION zstd,
    "errors" VARCHAR NOT NULL USING COMPRESSION zstd,
    "output" VARCHAR NOT NULL USING COMPRESSION zstd,
    "failed" BOOLEAN NOT NULL,
    "exit_code" BIGINT,
    "summary" VARCHAR NOT NULL USING COMPRESSION zstd
);

CREATE TABLE run_words (
    "run_id" VARCHAR NOT NULL,
    "plain" VARCHAR NOT NULL USING COMPRESSION zstd,
    "with_digits" VARCHAR NOT NULL USING COMPRESSION zstd
);
