-- JSON: the patterns with which `--allow` would have covered the operation.
ALTER TABLE approvals ADD COLUMN allow TEXT NOT NULL DEFAULT '[]';
