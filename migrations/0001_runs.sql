-- A run is stored as documents: JSON compressed with zstd. Unlike jsonb they
-- keep any text and the order of keys, and a new field needs no migration.
-- Every other column is derived from them, to find a run by.

CREATE TABLE locklab.version (version integer NOT NULL);
INSERT INTO locklab.version VALUES (0);

-- Kept narrow, as a search reads all of it.
CREATE TABLE locklab.runs (
    id          text COLLATE "C" PRIMARY KEY,
    status      text NOT NULL,
    created_at  timestamptz NOT NULL,
    fingerprint text COLLATE "C" NOT NULL,
    title       text COLLATE "C" NOT NULL, -- case-folded, as is words
    words       text COLLATE "C" NOT NULL,
    tags        text[] COLLATE "C" NOT NULL,
    strategies  text[] COLLATE "C" NOT NULL,
    verdicts    text[] COLLATE "C" NOT NULL,
    sales_per_s double precision NOT NULL  -- of the fastest result that held
);
CREATE INDEX runs_by_time ON locklab.runs (created_at, id);
CREATE INDEX runs_by_experiment ON locklab.runs (fingerprint, created_at);

CREATE TABLE locklab.documents (
    run_id   text COLLATE "C" PRIMARY KEY REFERENCES locklab.runs ON DELETE CASCADE,
    head     bytea NOT NULL, -- the run without its listings and results
    digest   bytea NOT NULL, -- what a list of runs shows of the results
    listings bytea NOT NULL
);

CREATE TABLE locklab.results (
    run_id text COLLATE "C" REFERENCES locklab.runs ON DELETE CASCADE,
    result integer,
    shown  integer NOT NULL, -- the trial whose records are kept
    body   bytea NOT NULL,
    PRIMARY KEY (run_id, result)
);

-- Per-request records, in parts of bounded size.
CREATE TABLE locklab.records (
    run_id text COLLATE "C",
    result integer,
    trial  integer,
    part   integer,
    body   bytea NOT NULL,
    PRIMARY KEY (run_id, result, trial, part),
    FOREIGN KEY (run_id, result) REFERENCES locklab.results ON DELETE CASCADE
);

-- They are compressed already.
ALTER TABLE locklab.documents ALTER listings SET STORAGE EXTERNAL;
ALTER TABLE locklab.results ALTER body SET STORAGE EXTERNAL;
ALTER TABLE locklab.records ALTER body SET STORAGE EXTERNAL;

-- No foreign key: a run deleted while running keeps its turn until it has stopped.
CREATE TABLE locklab.queue (
    run_id   text COLLATE "C" PRIMARY KEY,
    ticket   bigint GENERATED ALWAYS AS IDENTITY,
    executor text NOT NULL,    -- a word in the application_name of a session that may execute it
    bound    boolean NOT NULL, -- no other session will ever have that name
    running  boolean NOT NULL DEFAULT false,
    stop_by  timestamptz       -- set when a running run is cancelled or deleted
);
CREATE UNIQUE INDEX one_run_at_a_time ON locklab.queue (running) WHERE running;

-- One row. Unlogged, so that writing it waits for no disk and delays no buyer's commit.
CREATE UNLOGGED TABLE locklab.progress (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    run_id text COLLATE "C" NOT NULL,
    body   text NOT NULL
);
