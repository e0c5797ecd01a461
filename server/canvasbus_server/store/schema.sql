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

-- New batches land here, with no index, so that one append for hundreds of documents dirties a few
-- neighbouring pages instead of one for each. They move to `log` in bulk before anything reads it.
CREATE TABLE IF NOT EXISTS journal (
    doc TEXT NOT NULL,
    after INTEGER NOT NULL,
    last INTEGER NOT NULL,
    parent INTEGER NOT NULL,
    hash INTEGER NOT NULL,
    data BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS log (
    doc TEXT NOT NULL,
    after INTEGER NOT NULL,
    last INTEGER NOT NULL,
    parent INTEGER NOT NULL,
    hash INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (doc, last)
);

CREATE TABLE IF NOT EXISTS blobs (
    doc TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (doc, kind, name)
);
