-- From format 4 to 5: whose each image is, and on whose word.

-- A person has said that it is its study's patient's.
ALTER TABLE images ADD COLUMN vouched INTEGER NOT NULL DEFAULT 0;
-- The study that it was in before any join.
ALTER TABLE images ADD COLUMN origin INTEGER;
-- The copy that it would have replaced, had the study not been signed.
ALTER TABLE images ADD COLUMN corrects INTEGER;
-- A hash of its decoded pixels, once it is analysed as a chest.
ALTER TABLE images ADD COLUMN picture BLOB;
CREATE INDEX images_by_uid ON images (sop_uid);
CREATE INDEX images_by_picture ON images (picture) WHERE picture IS NOT NULL AND NOT replaced;

ALTER TABLE studies ADD COLUMN joined_into INTEGER;
-- That study's Identity before and after the join.
ALTER TABLE studies ADD COLUMN lent TEXT;
CREATE INDEX studies_joined ON studies (joined_into) WHERE joined_into IS NOT NULL;

-- Format 4 kept these only in the audit trail.
CREATE TEMP TABLE joins AS SELECT max(id), study, detail FROM audit WHERE event = 'joined' GROUP BY study;
UPDATE studies SET joined_into = detail ->> 'into' FROM joins
WHERE joins.study = studies.id AND dismissed LIKE 'Joined with study #%';
UPDATE images SET origin = first.study, vouched = 1 FROM (
    SELECT min(joins.rowid), value AS image, study FROM joins, json_each(detail, '$.images')
    WHERE study IN (SELECT id FROM studies WHERE joined_into IS NOT NULL) GROUP BY value
) AS first WHERE first.image = images.id;
DROP TABLE joins;
UPDATE images SET vouched = 1 WHERE study IN (SELECT study FROM audit WHERE event = 'patient set');

-- What a person has to check. The words hold no patient data.
CREATE TABLE doubts (
    study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    kind TEXT NOT NULL, -- DoubtKind
    words TEXT NOT NULL,
    -- The Identity in a header that was not followed.
    claim TEXT,
    PRIMARY KEY (study, kind)
) STRICT;

-- The instances that X-ray units have taken back. One may be named before it comes.
CREATE TABLE rejections (
    note INTEGER NOT NULL REFERENCES images ON DELETE CASCADE,
    sop_uid TEXT NOT NULL,
    identity TEXT NOT NULL, -- The note's Identity
    reason TEXT NOT NULL,
    PRIMARY KEY (sop_uid, note)
) STRICT;
CREATE INDEX rejections_by_note ON rejections (note);

-- The date and time of the exam, as text that sorts.
ALTER TABLE worklist ADD COLUMN taken TEXT NOT NULL DEFAULT '';
DROP INDEX worklist_by_patient;
CREATE INDEX worklist_by_patient ON worklist (patient, taken);

-- The Acts that the drafter is to add to its next revision, after its images or its patient have changed.
ALTER TABLE studies ADD COLUMN pending TEXT;

-- The revision whose findings are in the table agreement. Format 4 counted the first signature.
ALTER TABLE studies ADD COLUMN counted INTEGER;
UPDATE studies SET counted = (SELECT min(number) FROM revisions WHERE study = id AND content ->> 'signer' IS NOT NULL)
WHERE status = 'signed';

-- Those who were told of a study's critical result.
CREATE TABLE listeners (
    study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    whom TEXT NOT NULL COLLATE NOCASE,
    -- It has been corrected or withdrawn since.
    is_owed INTEGER NOT NULL,
    PRIMARY KEY (study, whom)
) STRICT;
INSERT OR IGNORE INTO listeners
SELECT study, content ->> '$.critical.told.whom', 0 FROM revisions WHERE content ->> '$.critical.told.whom' IS NOT NULL;
