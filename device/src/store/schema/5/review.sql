-- From format 4 to 5: a reader's work. Each revision also gains its proposal and its actions.

-- Revision: the signed report, reopened for an addendum that is not signed yet.
ALTER TABLE studies ADD COLUMN amendment TEXT;

-- A reader's own macros. The key is the name as `Macro::key` has it.
CREATE TABLE macros (
    user TEXT NOT NULL REFERENCES users (name) ON DELETE CASCADE,
    key TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (user, key)
);
