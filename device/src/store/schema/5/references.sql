-- From format 4 to 5: the hospital's own reports, and what the model's drafts are compared by.

-- Whether the node was last started silent, and whether a study came while it was.
ALTER TABLE node ADD COLUMN silent INTEGER NOT NULL DEFAULT 0;
ALTER TABLE studies ADD COLUMN silent INTEGER NOT NULL DEFAULT 0;

-- The latest version of each. Its numbers are spelt as `reference_reports::key` spells them.
CREATE TABLE reference_reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    accession TEXT NOT NULL,
    -- A list of its patient's IDs, which may be empty.
    patients TEXT NOT NULL,
    source TEXT NOT NULL,
    received INTEGER NOT NULL,
    -- Its Version, unless it has only come without one.
    version TEXT,
    -- Names the labeller that read it. Null until one has.
    labeller TEXT,
    -- The states of its raised findings. Null if the labeller cannot read it.
    labels TEXT,
    -- The states that people have given findings instead.
    corrections TEXT NOT NULL DEFAULT '{}',
    -- Empty once it is cancelled, so that a late copy does not bring it back.
    text TEXT NOT NULL
) STRICT;
CREATE INDEX reference_reports_by_accession ON reference_reports (accession);

-- Derived from the studies. A change to one marks its row as stale, and its content is made again when it is needed.
CREATE TABLE cases (
    study INTEGER PRIMARY KEY REFERENCES studies ON DELETE CASCADE,
    accession TEXT NOT NULL,
    is_stale INTEGER NOT NULL,
    -- Case, in postcard. Null for a study that does not count.
    content BLOB
) STRICT;
CREATE INDEX cases_by_accession ON cases (accession);
CREATE INDEX cases_stale ON cases (study) WHERE is_stale;
CREATE INDEX audit_of_arrivals ON audit (study) WHERE event = 'received';
