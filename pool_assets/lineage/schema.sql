-- Times are UTC. docs/lineage.md describes each table.

CREATE TABLE schema_version (version INTEGER NOT NULL);

CREATE TABLE runs (
    run_id VARCHAR PRIMARY KEY,
    job VARCHAR,
    area VARCHAR,
    status VARCHAR,
    started_at TIMESTAMP,
    updated_at TIMESTAMP
);

CREATE TABLE artefacts (
    fingerprint VARCHAR PRIMARY KEY,
    asset VARCHAR,
    area VARCHAR,
    created_at TIMESTAMP,
    seconds DOUBLE,
    inputs JSON,
    metadata JSON
);

CREATE TABLE artefact_parents (
    fingerprint VARCHAR,
    parent VARCHAR,
    PRIMARY KEY (fingerprint, parent)
);

CREATE TABLE materializations (
    run_id VARCHAR,
    fingerprint VARCHAR,
    reused BOOLEAN,
    recorded_at TIMESTAMP,
    PRIMARY KEY (run_id, fingerprint)
);

CREATE TABLE models (
    model_hash VARCHAR PRIMARY KEY,
    name VARCHAR,
    parent_hash VARCHAR,
    threshold DOUBLE,
    labels JSON,
    info JSON,
    recorded_at TIMESTAMP
);

CREATE TABLE metrics (
    subject VARCHAR,
    name VARCHAR,
    value DOUBLE,
    PRIMARY KEY (subject, name)
);

CREATE TABLE deliveries (
    area VARCHAR,
    delivery VARCHAR,
    created_at TIMESTAMP,
    run_id VARCHAR,
    model_hash VARCHAR,
    provenance JSON,
    PRIMARY KEY (area, delivery)
);

-- No key, since an index would slow large deliveries: a delivery's rows are replaced as a whole.
CREATE TABLE delivered_rows (
    area VARCHAR,
    delivery VARCHAR,
    pool_id VARCHAR,
    household_id VARCHAR,
    destination VARCHAR,
    address VARCHAR,
    address_id VARCHAR,
    address_source VARCHAR,
    link_method VARCHAR,
    link_confidence DOUBLE,
    review_reason VARCHAR,
    score DOUBLE,
    origin VARCHAR,
    verdict VARCHAR,
    verdict_id VARCHAR,
    lon DOUBLE,
    lat DOUBLE
);
