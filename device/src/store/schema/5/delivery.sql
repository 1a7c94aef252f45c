-- From format 4 to 5: taking back what was sent.

-- All that was sent for a study, up to a revision, no longer holds.
CREATE TABLE withdrawals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    identity TEXT NOT NULL, -- The Identity that it was sent under
    at INTEGER NOT NULL,
    reason TEXT NOT NULL,
    -- Null where the node itself took a draft back.
    person TEXT,
    -- Every destination is still to be told, since the store does not know which has something.
    unsent INTEGER NOT NULL
) STRICT;
CREATE INDEX withdrawals_by_study ON withdrawals (study);
CREATE INDEX withdrawals_unsent ON withdrawals (id) WHERE unsent;

CREATE TABLE new_deliveries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    -- The withdrawal that it gives notice of, or 0 for a report.
    withdrawal INTEGER NOT NULL DEFAULT 0,
    destination TEXT NOT NULL,
    queued INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    -- Null once it is over.
    next_attempt INTEGER,
    last_error TEXT,
    formats TEXT NOT NULL DEFAULT '[]', -- Outcomes
    -- Offer. It is written before the first byte leaves, so the destination has nothing while it is null.
    offer TEXT,
    UNIQUE (study, revision, withdrawal, destination)
) STRICT;
INSERT INTO new_deliveries
SELECT id, study, revision, 0, destination, queued, attempts, next_attempt, last_error, formats,
       CASE WHEN attempts > 0 OR next_attempt IS NULL THEN '{}' END
FROM deliveries;
DROP TABLE deliveries;
ALTER TABLE new_deliveries RENAME TO deliveries;
CREATE INDEX deliveries_waiting ON deliveries (destination, next_attempt) WHERE next_attempt IS NOT NULL;

-- Until then its signer can take the report back, and it is not queued.
ALTER TABLE studies ADD COLUMN leaves_at INTEGER;
-- It is from before a restore, so destinations may have more of it than the store knows.
ALTER TABLE studies ADD COLUMN untracked INTEGER NOT NULL DEFAULT 0;
-- In a backup, when that was made. Null once a person has confirmed the restore.
ALTER TABLE node ADD COLUMN backed_up INTEGER;
-- The account comes from a backup, and nobody has said that it still holds.
ALTER TABLE users ADD COLUMN suspended INTEGER NOT NULL DEFAULT 0;
