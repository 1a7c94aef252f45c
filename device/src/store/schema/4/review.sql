-- From format 3 to 4: the worklist and its users.

ALTER TABLE users ADD COLUMN can_sign INTEGER NOT NULL DEFAULT 1;

DROP TABLE worklist;
-- Derived from the studies, and filled again after every migration. Its rows are short and in the
-- list's order, so that a search can read them all.
CREATE TABLE worklist (
    tier INTEGER NOT NULL, -- Tier
    place INTEGER NOT NULL,
    study INTEGER NOT NULL UNIQUE REFERENCES studies ON DELETE CASCADE,
    received INTEGER NOT NULL,
    -- An urgent finding waits for a signature.
    urgent INTEGER NOT NULL,
    needs_attention INTEGER NOT NULL,
    -- It was signed as critical, and nobody has been told.
    uncommunicated INTEGER NOT NULL,
    -- How many of its images are of each kind, once they are analysed.
    frontals INTEGER NOT NULL,
    laterals INTEGER NOT NULL,
    unreadable INTEGER NOT NULL,
    -- The ids of its raised findings, each between spaces.
    raised TEXT NOT NULL,
    words TEXT NOT NULL,
    -- Its patient's ID, folded, for finding priors.
    patient TEXT NOT NULL,
    PRIMARY KEY (tier, place, study)
) STRICT, WITHOUT ROWID;
CREATE INDEX worklist_by_patient ON worklist (patient);
CREATE INDEX worklist_uncommunicated ON worklist (study) WHERE uncommunicated;
CREATE INDEX studies_given_up ON studies (status) WHERE given_up;
