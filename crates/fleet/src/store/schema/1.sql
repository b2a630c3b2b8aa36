-- Version 1. Times are milliseconds since 1970. States: 0 trusted, 1 failed, 2 silent, 3 revoked.
-- Columns marked "sealed" are encrypted under the master key. ROWKEY is a 64-bit primary key.

CREATE TABLE fleet (
    mode TEXT NOT NULL,
    ca_certificate BYTEA NOT NULL,
    ca_key BYTEA NOT NULL,          -- sealed
    api_token BYTEA NOT NULL,       -- sealed
    next_request BIGINT NOT NULL,
    webhook_cursor BIGINT,          -- the last event delivered
    webhook_lease BIGINT NOT NULL   -- until when one controller is delivering
);

CREATE TABLE devices (
    seq ROWKEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL UNIQUE,
    verifier TEXT NOT NULL,
    mac BYTEA,
    measurement BYTEA NOT NULL,
    previous BYTEA,                 -- also allowed, until previous_until
    previous_until BIGINT,
    device_key BYTEA,               -- sealed
    pending_key BYTEA,              -- sealed; replaces device_key once the device holds it
    token BYTEA,                    -- SHA-256 of the one-time token
    token_until BIGINT,
    certificate BYTEA,              -- SHA-256 of the certificate that the built-in CA issued
    revision BIGINT NOT NULL        -- unique; grows whenever a verifier must hear of a change
);
CREATE INDEX devices_revision ON devices (revision);
CREATE INDEX devices_rollout ON devices (previous_until) WHERE previous_until IS NOT NULL;
CREATE INDEX devices_token ON devices (token) WHERE token IS NOT NULL;

-- Apart from devices, because a round rewrites every row.
CREATE TABLE verdicts (
    seq ROWKEY,
    state BIGINT NOT NULL,
    outdated BIGINT NOT NULL,       -- 1 if trusted with the previous measurement
    request BIGINT NOT NULL,        -- only a round with at least this number may write here
    since BIGINT NOT NULL,
    checked BIGINT,
    expires BIGINT
);

CREATE TABLE events (
    id ROWKEY,
    seq BIGINT NOT NULL,
    at BIGINT NOT NULL,
    before BIGINT NOT NULL,
    after BIGINT NOT NULL,
    cause TEXT NOT NULL
);
CREATE INDEX events_device ON events (seq, id);

-- A row that has not started is an order, which any controller of its verifier may take.
CREATE TABLE rounds (
    id ROWKEY,
    verifier TEXT NOT NULL,
    seq BIGINT,                     -- the one device, or null for all
    ordered BIGINT NOT NULL,
    started BIGINT,
    finished BIGINT,
    trusted BIGINT NOT NULL DEFAULT 0,
    failed BIGINT NOT NULL DEFAULT 0,
    silent BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX rounds_waiting ON rounds (verifier, id) WHERE started IS NULL;
CREATE INDEX rounds_whole ON rounds (verifier, id) WHERE seq IS NULL;

CREATE TABLE verifiers (
    name TEXT PRIMARY KEY,
    certificate BYTEA               -- SHA-256 of the certificate that may fetch its table
);
