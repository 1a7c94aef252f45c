-- From format 3 to 4: studies and their images.

ALTER TABLE examinations RENAME TO analyses;
ALTER TABLE analyses RENAME COLUMN verdict TO analysis;
UPDATE analyses SET analysis = json_set(analysis -> 'examination', '$.failure', analysis -> 'failure');

-- Why a person took it off the worklist without a report.
ALTER TABLE studies ADD COLUMN dismissed TEXT;
-- The UID that it came under, if a person has moved it to another study.
ALTER TABLE images ADD COLUMN study_uid TEXT;

-- What was sent and not taken. It holds no patient data.
CREATE TABLE refusals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Of the last one.
    at INTEGER NOT NULL,
    source TEXT NOT NULL,
    cause TEXT NOT NULL,
    count INTEGER NOT NULL DEFAULT 1,
    UNIQUE (source, cause)
) STRICT;
