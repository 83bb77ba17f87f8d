-- Nothing here outlives the processes that it is about, so none of it waits for a disk.
-- River makes its own tables in this schema, when the first agent starts.

-- The agents, and the runs that are using some. Each holds an advisory lock on its id.
CREATE UNLOGGED TABLE locklab.parties (
    id    text COLLATE "C" PRIMARY KEY, -- of one session, and never used again
    agent jsonb,                        -- what an agent says of itself; NULL for a run
    links integer NOT NULL DEFAULT 0,   -- those that are open: one for each instance
    since timestamptz NOT NULL DEFAULT now(),
    seen  timestamptz NOT NULL DEFAULT now()
);

-- Bytes on their way between a run and an instance. Reading one deletes it.
CREATE UNLOGGED TABLE locklab.messages (
    recipient text COLLATE "C" REFERENCES locklab.parties ON DELETE CASCADE,
    id        bigint GENERATED ALWAYS AS IDENTITY,
    sender    text COLLATE "C" NOT NULL,
    link      integer NOT NULL,
    body      bytea NOT NULL, -- empty once the sender has no more to say
    PRIMARY KEY (recipient, id)
);
ALTER TABLE locklab.messages ALTER body SET STORAGE EXTERNAL;
