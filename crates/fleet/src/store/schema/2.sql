-- Version 2.

-- New ids of events and audit entries are above the floor, and lead the clock by these microseconds.
ALTER TABLE fleet ADD id_floor BIGINT NOT NULL DEFAULT 0;
ALTER TABLE fleet ADD id_lead BIGINT NOT NULL DEFAULT 0;

-- The name that a renamed device still gives when it calls.
ALTER TABLE devices ADD enrolled_as TEXT;
-- The previous and previous_until of an overlap that the clock ended, in case the clock was wrong.
ALTER TABLE devices ADD ended BYTEA;
ALTER TABLE devices ADD ended_until BIGINT;
CREATE INDEX devices_enrolled_as ON devices (enrolled_as) WHERE enrolled_as IS NOT NULL;
CREATE INDEX devices_ended ON devices (ended_until) WHERE ended_until IS NOT NULL;

-- When its last right proof was stored.
ALTER TABLE verdicts ADD answered BIGINT;
-- What it was last seen with, or added with: 0 the expected measurement, 1 the previous, 2 neither.
ALTER TABLE verdicts ADD runs BIGINT NOT NULL DEFAULT 0;
UPDATE verdicts SET answered = checked, runs = outdated WHERE state = 0;
UPDATE verdicts
    SET answered = (SELECT MAX(at) FROM events e WHERE e.seq = verdicts.seq AND after = 0)
    WHERE state <> 0;
UPDATE verdicts SET runs = 1
    WHERE state <> 0 AND seq IN (SELECT seq FROM devices WHERE previous_until IS NOT NULL);

ALTER TABLE events ADD mac BYTEA;
ALTER TABLE events ADD expires BIGINT;

CREATE INDEX rounds_unfinished ON rounds (verifier, id) WHERE finished IS NULL;

-- How many of its devices can be in a rollout at once; null if all.
ALTER TABLE verifiers ADD rollout_room BIGINT;

-- What verifiers and the history need of a removed device. Its seq is never used again.
CREATE TABLE removed (
    seq ROWKEY,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    revision BIGINT NOT NULL
);
CREATE INDEX removed_revision ON removed (revision);

-- Names for which a certificate of the operator's CA may be in the wrong hands.
CREATE TABLE retired_names (
    name TEXT PRIMARY KEY           -- in lower case, without a final dot
);
INSERT INTO retired_names
    SELECT DISTINCT RTRIM(LOWER(name), '.') FROM devices JOIN verdicts USING (seq) WHERE state = 3;

CREATE TABLE api_tokens (
    name TEXT PRIMARY KEY,
    hash BYTEA NOT NULL UNIQUE,     -- SHA-256 of the token
    read_only BIGINT NOT NULL,
    created BIGINT NOT NULL
);

CREATE TABLE audit (
    id ROWKEY,
    at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    detail TEXT NOT NULL
);
