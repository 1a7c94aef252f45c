-- From format 3 to 4: studies and their images.

ALTER TABLE examinations RENAME TO analyses;
ALTER TABLE analyses RENAME COLUMN verdict TO analysis;
UPDATE analyses SET analysis = json_set(analysis -> 'examination', '$.failure', analysis -> 'failure');
