-- What has been found of one version of a strategy file, so that a race need not explore it again.
-- Only a run that was executed here adds a row, never an import, and the row goes with that run.
CREATE TABLE locklab.explorations (
    version text COLLATE "C" PRIMARY KEY,
    run_id  text COLLATE "C" NOT NULL REFERENCES locklab.runs ON DELETE CASCADE,
    body    bytea NOT NULL
);
CREATE INDEX explorations_by_run ON locklab.explorations (run_id);
