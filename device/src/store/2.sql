CREATE TABLE users (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    -- As signed reports give it.
    full_name TEXT NOT NULL,
    -- Argon2id, as a PHC string.
    password TEXT NOT NULL
) STRICT;

CREATE TABLE logins (
    -- SHA-256 of the cookie's value.
    token BLOB PRIMARY KEY,
    user TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    created INTEGER NOT NULL,
    last_used INTEGER NOT NULL
) STRICT;

-- From here on, `unsent` counts the latest revisions that wait: addenda can pile up behind a report.
ALTER TABLE studies ADD COLUMN last_edited INTEGER NOT NULL DEFAULT 0;

-- Derived from the studies, and filled again after every migration. Its rows are short and in the
-- list's order, so that a search can read them all.
CREATE TABLE worklist (
    -- 0 urgent, 1 to read, 2 signed.
    tier INTEGER NOT NULL,
    place INTEGER NOT NULL,
    study INTEGER NOT NULL UNIQUE REFERENCES studies ON DELETE CASCADE,
    received INTEGER NOT NULL,
    needs_attention INTEGER NOT NULL,
    -- The ids of its raised findings, each between spaces.
    raised TEXT NOT NULL,
    words TEXT NOT NULL,
    PRIMARY KEY (tier, place, study)
) STRICT, WITHOUT ROWID;

-- How the model's proposals were signed. It outlives the studies.
CREATE TABLE agreement (
    model TEXT NOT NULL,
    finding TEXT NOT NULL,
    proposed TEXT NOT NULL,
    signed TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (model, finding, proposed, signed)
) STRICT;
INSERT INTO agreement
SELECT content ->> '$.record.model', value ->> 'name', value ->> '$.proposed.state', value ->> '$.finding.state', count(*)
FROM revisions, json_each(content, '$.record.outcome.drafted.findings')
WHERE content ->> 'signer' IS NOT NULL GROUP BY 1, 2, 3, 4;
