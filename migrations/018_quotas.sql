-- When the run's present step first had to wait for a quota.
ALTER TABLE occurrences ADD COLUMN quota_since INTEGER;

CREATE TABLE spent_routes (
  name     TEXT PRIMARY KEY,
  until    INTEGER NOT NULL,
  refusals INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The model that took the turn, and the one that its session began with.
ALTER TABLE agent_turns ADD COLUMN model TEXT;
ALTER TABLE agent_turns ADD COLUMN default_model TEXT;
-- Tokens read from the provider's cache, and how many of those `tokens` includes.
ALTER TABLE agent_turns ADD COLUMN cache_reads INTEGER NOT NULL DEFAULT 0;
ALTER TABLE agent_turns ADD COLUMN charged_reads INTEGER NOT NULL DEFAULT 0;

ALTER TABLE inbox ADD COLUMN answer TEXT;

-- Every turn is now summed here, by model too. `scope` is a schedule's lineage, a single run that has a daily cap, or
-- empty. `requests`, `tokens` and `cost_usd` are what was charged, and the other amounts say how.
CREATE TABLE use_by_model (
  day              TEXT NOT NULL,
  scope            TEXT NOT NULL,
  model            TEXT NOT NULL DEFAULT '',
  schedule         TEXT,
  requests         INTEGER NOT NULL,
  tokens           INTEGER NOT NULL,
  cost_usd         REAL NOT NULL,
  estimated_tokens INTEGER NOT NULL DEFAULT 0,
  unknown_tokens   INTEGER NOT NULL,
  unknown_cost_usd REAL NOT NULL,
  cache_reads      INTEGER NOT NULL DEFAULT 0,
  charged_reads    INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (day, scope, model)
) STRICT, WITHOUT ROWID;

INSERT INTO use_by_model (day, scope, requests, tokens, cost_usd, estimated_tokens, unknown_tokens, unknown_cost_usd)
SELECT date(turn.started_at / 1000, 'unixepoch', 'localtime') AS day,
       coalesce(lineage_id, (SELECT max(scope) FROM daily_use WHERE scope = run.id), '') AS scope,
       count(*), sum(tokens), sum(cost_usd), sum(iif(tokens_basis = 'estimated', tokens, 0)),
       sum(iif(tokens_basis = 'unknown', tokens, 0)), sum(iif(cost_usd_basis = 'unknown', cost_usd, 0))
FROM agent_turns AS turn JOIN occurrences AS run USING (task_id)
LEFT JOIN definitions ON definitions.id = run.definition_id
GROUP BY 1, 2;

-- A cap's sums outlive pruned turns. How those were charged is no longer known.
INSERT INTO use_by_model (day, scope, requests, tokens, cost_usd, unknown_tokens, unknown_cost_usd)
SELECT day, scope, requests, tokens, cost_usd, tokens, cost_usd FROM daily_use WHERE TRUE
ON CONFLICT DO UPDATE
SET requests = max(requests, excluded.requests),
    tokens = max(tokens, excluded.tokens), unknown_tokens = unknown_tokens + max(0, excluded.tokens - tokens),
    cost_usd = max(cost_usd, excluded.cost_usd), unknown_cost_usd = unknown_cost_usd + max(0, excluded.cost_usd - cost_usd);

UPDATE use_by_model SET schedule = (SELECT name FROM definitions WHERE lineage_id = scope ORDER BY seq DESC);

DROP TABLE daily_use;
ALTER TABLE use_by_model RENAME TO daily_use;
