-- The store fills the derived columns from the documents after every migration.
-- From here on, verdicts also holds each strategy with its own, as 'atomic held'.
ALTER TABLE locklab.runs ADD folded_tags text[] COLLATE "C" NOT NULL DEFAULT '{}'; -- in the order of tags

-- Signing in stores nothing, so that it works on a full disk. Signing out adds a row.
CREATE TABLE locklab.sign_outs (
    session text COLLATE "C" PRIMARY KEY,
    expires timestamptz NOT NULL -- from then on the cookie is refused anyway
);
