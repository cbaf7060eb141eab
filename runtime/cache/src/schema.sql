-- A realm is 'public', 'directives' or 'user:NAME'. Equal content is stored once in each realm
-- and never shared across them, so that a hit cannot tell one user what another has.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    realm TEXT NOT NULL,
    digest BLOB NOT NULL,
    added_by TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    files INTEGER NOT NULL,
    hits INTEGER NOT NULL DEFAULT 0,
    last_used INTEGER NOT NULL,
    UNIQUE (realm, digest)
) STRICT;

-- Where an entry's content was last seen. The version is null unless any change would alter it.
CREATE TABLE sources (
    path BLOB NOT NULL,
    is_unpacked INTEGER NOT NULL,
    realm TEXT NOT NULL,
    directive INTEGER REFERENCES directives ON DELETE CASCADE,
    version BLOB,
    entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE
) STRICT;
CREATE UNIQUE INDEX sources_by_path ON sources (path, is_unpacked, realm, ifnull(directive, 0));
CREATE INDEX sources_by_entry ON sources (entry, path);
CREATE INDEX sources_by_directive ON sources (directive);

-- A holder is the name of a folder in work/.
CREATE TABLE leases (
    holder TEXT NOT NULL,
    entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    PRIMARY KEY (holder, entry)
) STRICT, WITHOUT ROWID;
CREATE INDEX leases_by_entry ON leases (entry);

-- Listers and adders are names joined by commas.
CREATE TABLE pools (
    name TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    listers TEXT NOT NULL DEFAULT '',
    adders TEXT NOT NULL DEFAULT '',
    max_bytes INTEGER,
    max_ttl INTEGER
) STRICT;
INSERT INTO pools (name, owner) VALUES ('default', 'admin');

CREATE TABLE directives (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    pool TEXT NOT NULL REFERENCES pools ON DELETE CASCADE,
    path BLOB NOT NULL,
    expires INTEGER,
    is_forced INTEGER NOT NULL
) STRICT;

-- It has one row.
CREATE TABLE store (
    max_bytes INTEGER NOT NULL,
    max_entries INTEGER NOT NULL,
    hits INTEGER NOT NULL DEFAULT 0,
    fetches INTEGER NOT NULL DEFAULT 0,
    evictions INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO store (max_bytes, max_entries) VALUES (10 << 30, 10000);
