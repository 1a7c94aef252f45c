-- From format 3 to 4: the outbound queue.

-- What became of each format, as a list of FormatOutcome.
ALTER TABLE deliveries ADD COLUMN formats TEXT NOT NULL DEFAULT '[]';
UPDATE deliveries SET formats =
    (SELECT json_group_array(json_object('format', value, 'state', 'delivered')) FROM json_each(taken));
ALTER TABLE deliveries DROP COLUMN taken;
ALTER TABLE revisions DROP COLUMN delivered;

-- The identifiers of what is sent for it derive from its number alone, and not from its time too.
ALTER TABLE revisions ADD COLUMN named_by_number INTEGER NOT NULL DEFAULT 0;
UPDATE revisions SET named_by_number = 1;

CREATE TABLE prior_searches (
    study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    destination TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    -- Null once it is over.
    next_attempt INTEGER,
    PRIMARY KEY (study, destination)
) STRICT;
