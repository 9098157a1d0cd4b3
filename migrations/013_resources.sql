-- What an attempt's processes used, and whether a `cgroup` counted that or it was `sampled`.
ALTER TABLE attempts ADD COLUMN peak_memory INTEGER;
ALTER TABLE attempts ADD COLUMN cpu_ms INTEGER;
ALTER TABLE attempts ADD COLUMN measured_by TEXT;

-- For a run with a limit on its root's growth: the bytes that the root took before anything ran in it.
ALTER TABLE occurrences ADD COLUMN root_bytes INTEGER;
