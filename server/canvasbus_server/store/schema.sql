CREATE TABLE IF NOT EXISTS documents (
    doc TEXT PRIMARY KEY,
    history TEXT NOT NULL,
    -- The position of the snapshot.
    revision INTEGER NOT NULL,
    hash INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS snapshot_parts (
    doc TEXT NOT NULL,
    part INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (doc, part)
);

-- One row for each group commit: a MessagePack map from document to batch.
CREATE TABLE IF NOT EXISTS journal (
    sequence INTEGER PRIMARY KEY,
    batches BLOB NOT NULL
);

-- Runs of one document's batches, as a MessagePack list, with the position at their end.
CREATE TABLE IF NOT EXISTS segments (
    doc TEXT NOT NULL,
    last INTEGER NOT NULL,
    hash INTEGER NOT NULL,
    batches BLOB NOT NULL,
    PRIMARY KEY (doc, last)
);

CREATE TABLE IF NOT EXISTS blobs (
    doc TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (doc, kind, name)
);
