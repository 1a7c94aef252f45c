-- From format 3 to 4: studies and their images. The first two tables are made anew, since SQLite
-- cannot drop a constraint. Their numbers go on from where they were.

CREATE TABLE new_studies (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    study_uid TEXT NOT NULL,
    identity TEXT NOT NULL, -- Identity
    first_received INTEGER NOT NULL,
    last_received INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'received', -- StudyStatus
    revision INTEGER NOT NULL DEFAULT 0,
    -- Another patient has this study's UID.
    conflict INTEGER NOT NULL DEFAULT 0,
    -- Images that came after it was signed.
    late_images INTEGER NOT NULL DEFAULT 0,
    -- When the drafter should look at it. Null while its revision covers all its images.
    due INTEGER,
    -- How many of its latest revisions have not been offered to the destinations yet.
    unsent INTEGER NOT NULL DEFAULT 0,
    -- A person has dropped a delivery of its revision.
    given_up INTEGER NOT NULL DEFAULT 0,
    last_edited INTEGER NOT NULL DEFAULT 0,
    -- ModelKey of the model that began it. Null until the drafter takes it up.
    model TEXT,
    -- Why it was taken off the worklist without a report.
    dismissed TEXT,
    -- Those of the late images that correct an earlier one.
    late_corrections INTEGER NOT NULL DEFAULT 0,
    -- It changed while the clock was wrong, so it is younger than its times say.
    misdated INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO sqlite_sequence SELECT 'new_studies', seq FROM sqlite_sequence WHERE name = 'studies';
INSERT INTO new_studies
SELECT id, study_uid, identity, first_received, last_received, status, revision, conflict, late_images,
       due, unsent, given_up, last_edited, model, NULL, 0, last_received < unixepoch('2026-01-01') * 1000
FROM studies;
DROP TABLE studies;
ALTER TABLE new_studies RENAME TO studies;
CREATE INDEX studies_by_uid ON studies (study_uid);
CREATE INDEX studies_due ON studies (due) WHERE due IS NOT NULL;
CREATE INDEX studies_unsent ON studies (status) WHERE unsent;
CREATE INDEX studies_flagged ON studies (id) WHERE conflict OR late_images;
CREATE INDEX studies_by_status ON studies (status, last_received);
CREATE INDEX studies_by_model ON studies (model) WHERE status != 'signed';
CREATE INDEX studies_misdated ON studies (id) WHERE misdated;

CREATE TABLE new_images (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    sop_uid TEXT NOT NULL,
    sop_class TEXT NOT NULL,
    series_uid TEXT NOT NULL,
    -- Why it is not for analysis.
    excluded TEXT,
    -- The UID that it came under, if that is not its study's.
    study_uid TEXT,
    -- Another copy stands for it. Its file is kept as a record.
    replaced INTEGER NOT NULL DEFAULT 0,
    -- Novelty: whether people's edits have yet to be checked against it.
    unseen INTEGER NOT NULL DEFAULT 1,
    -- Of the file as it came. Null if it was damaged before any hash was kept.
    sha256 BLOB,
    -- The file's size and time when it was last compared with its hash.
    stamp TEXT,
    damaged INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO sqlite_sequence SELECT 'new_images', seq FROM sqlite_sequence WHERE name = 'images';
INSERT INTO new_images (id, study, sop_uid, sop_class, series_uid, excluded, unseen)
SELECT id, study, sop_uid, sop_class, series_uid, excluded, id NOT IN (
    SELECT value FROM revisions r, json_each(r.content, '$.images')
    WHERE r.study = images.study AND number = (SELECT revision FROM studies WHERE id = images.study))
FROM images;
DROP TABLE images;
ALTER TABLE new_images RENAME TO images;
CREATE INDEX images_by_study ON images (study, sop_uid);
CREATE INDEX images_moved ON images (study_uid) WHERE study_uid IS NOT NULL;
CREATE INDEX images_damaged ON images (study) WHERE damaged AND NOT replaced;
CREATE INDEX images_unhashed ON images (id) WHERE sha256 IS NULL AND NOT damaged;

ALTER TABLE examinations RENAME TO analyses;
ALTER TABLE analyses RENAME COLUMN verdict TO analysis;
UPDATE analyses SET analysis = json_set(analysis -> 'examination', '$.failure', analysis -> 'failure');

-- What the running node's classifier runs in. Null after a clean stop.
ALTER TABLE node ADD COLUMN runtime TEXT;

-- One row: the latest time at which the store was written by a clock that seemed right.
CREATE TABLE clock (latest INTEGER) STRICT;
INSERT INTO clock VALUES (NULL);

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
