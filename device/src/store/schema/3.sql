-- Store format 3, as released. A new store starts as this, and is migrated like any other.
-- Times are milliseconds since 1970. JSON columns hold the Rust types that are named.

CREATE TABLE node (
    -- Random. The UIDs of all that this node sends are derived from it.
    seed BLOB NOT NULL,
    -- Deployment: the trusted root and the installed releases. Null until the box is enrolled.
    deployment TEXT
) STRICT;

CREATE TABLE studies (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    study_uid TEXT NOT NULL,
    patient_key TEXT NOT NULL,
    identity TEXT NOT NULL, -- Identity
    first_received INTEGER NOT NULL,
    last_received INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'received',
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
    UNIQUE (study_uid, patient_key)
) STRICT;
CREATE INDEX studies_due ON studies (due) WHERE due IS NOT NULL;
CREATE INDEX studies_unsent ON studies (status) WHERE unsent;
CREATE INDEX studies_flagged ON studies (id) WHERE conflict OR late_images;
CREATE INDEX studies_by_status ON studies (status, last_received);
CREATE INDEX studies_by_model ON studies (model) WHERE status != 'signed';

CREATE TABLE images (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    sop_uid TEXT NOT NULL,
    sop_class TEXT NOT NULL,
    series_uid TEXT NOT NULL,
    -- Why it is not for analysis, if its class says so.
    excluded TEXT,
    UNIQUE (study, sop_uid)
) STRICT;

CREATE TABLE examinations (
    image INTEGER PRIMARY KEY REFERENCES images ON DELETE CASCADE,
    model TEXT NOT NULL,
    verdict TEXT NOT NULL, -- Verdict
    -- JPEG, of a frontal view.
    preview BLOB NOT NULL
) STRICT;

CREATE TABLE revisions (
    study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    number INTEGER NOT NULL,
    content TEXT NOT NULL, -- Revision
    -- Whether any destination has had it.
    delivered INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (study, number)
) STRICT;
CREATE TRIGGER revisions_never_change BEFORE UPDATE OF content ON revisions
BEGIN SELECT RAISE(ABORT, 'a revision never changes'); END;

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    destination TEXT NOT NULL,
    queued INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    -- Null once it is delivered.
    next_attempt INTEGER,
    last_error TEXT,
    -- The formats that the destination has taken so far.
    taken TEXT NOT NULL DEFAULT '[]',
    UNIQUE (study, revision, destination)
) STRICT;
CREATE INDEX deliveries_waiting ON deliveries (destination, next_attempt) WHERE next_attempt IS NOT NULL;

-- It names studies by number alone, and outlives them.
CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    study INTEGER,
    event TEXT NOT NULL,
    detail TEXT NOT NULL
) STRICT;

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
