-- When the worker before this one was last known to be alive. Null if that is not known.
ALTER TABLE workers ADD COLUMN down_since INTEGER;
