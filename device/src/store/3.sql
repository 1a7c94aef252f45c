-- Deployment: the trusted root and the installed releases. Null until the box is enrolled.
ALTER TABLE node ADD COLUMN deployment TEXT;

-- The model that began it: a release's SHA-256, or 'base'. Null until the drafter takes it up.
ALTER TABLE studies ADD COLUMN model TEXT;
UPDATE studies SET model = 'base' WHERE revision > 0;
CREATE INDEX studies_by_model ON studies (model) WHERE status != 'signed';
