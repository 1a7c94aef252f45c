-- From format 4 to 5: a reader's work. Each revision also gains its proposal and its actions.

-- Revision: the signed report, reopened for an addendum that is not signed yet.
ALTER TABLE studies ADD COLUMN amendment TEXT;
