//! Queries about a table. Each is given its schema and its name, and selects only text.

use crate::dialect::Dialect;

/// The schema and the name as the database has them. An empty schema is the default.
pub(crate) fn full_name(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Postgres => {
            "SELECT coalesce(nullif($1, ''),
                        (SELECT nspname::text
                         FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
                         WHERE pg_class.oid = to_regclass(quote_ident($2))),
                        current_schema()::text, ''),
                    $2"
        }
        Dialect::MySql => {
            "SELECT CAST(IF(@@lower_case_table_names = 1, LOWER(home), home) AS CHAR),
                    CAST(IF(@@lower_case_table_names = 1, LOWER(name), name) AS CHAR)
             FROM (SELECT COALESCE(NULLIF(?, ''), DATABASE(), '') AS home, ? AS name) AS given"
        }
        Dialect::Sqlite => {
            "SELECT coalesce(nullif(lower(?1), ''), 'main'),
                    coalesce((SELECT name FROM sqlite_schema WHERE name = ?2 COLLATE NOCASE), ?2)"
        }
    }
}

/// Each column's name and type, and "required" if it must be given a value.
pub(crate) fn columns(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Postgres => {
            "SELECT attname::text,
                    format_type(coalesce(nullif(typbasetype, 0), atttypid), NULL),
                    CASE WHEN attnotnull AND NOT atthasdef AND attidentity = ''
                         THEN 'required' ELSE '' END
             FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
             WHERE attrelid = to_regclass(format('%I.%I', $1, $2))
               AND attnum > 0 AND NOT attisdropped
             ORDER BY attnum"
        }
        Dialect::MySql => {
            "SELECT CAST(column_name AS CHAR), CAST(data_type AS CHAR),
                    IF(is_nullable = 'NO' AND column_default IS NULL AND extra = '',
                       'required', '')
             FROM information_schema.columns
             WHERE table_schema = ? AND table_name = ?
             ORDER BY ordinal_position"
        }
        Dialect::Sqlite => {
            "SELECT name, type,
                    iif(\"notnull\" AND dflt_value IS NULL AND NOT (pk AND type LIKE 'integer'),
                        'required', '')
             FROM pragma_table_info(?2, ?1)"
        }
    }
}

/// What it is, if it is not a table whose load can be undone.
pub(crate) fn unsafe_kind(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Postgres => {
            "SELECT 'a view, or is kept elsewhere' FROM pg_class
             WHERE oid = to_regclass(format('%I.%I', $1, $2)) AND relkind NOT IN ('r', 'p')"
        }
        Dialect::MySql => {
            "SELECT CAST(COALESCE(CONCAT('stored by ', engine), 'a view') AS CHAR)
             FROM information_schema.tables LEFT JOIN information_schema.engines USING (engine)
             WHERE table_schema = ? AND table_name = ? AND NOT transactions <=> 'YES'"
        }
        Dialect::Sqlite => {
            "SELECT 'a view' FROM pragma_table_list(?2) WHERE schema = ?1 AND type = 'view'"
        }
    }
}

/// The other tables that a foreign key changes when this one's rows are deleted.
pub(crate) fn dependents(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Postgres => {
            "WITH whole AS (SELECT to_regclass(format('%I.%I', $1, $2)) AS id),
                  own AS (SELECT id FROM whole UNION SELECT relid FROM whole, pg_partition_tree(id))
             SELECT conrelid::regclass::text FROM pg_constraint
             WHERE confdeltype IN ('c', 'n', 'd')
               AND confrelid IN (TABLE own) AND conrelid NOT IN (TABLE own)"
        }
        Dialect::MySql => {
            "SELECT CAST(table_name AS CHAR) FROM information_schema.referential_constraints
             WHERE unique_constraint_schema = ? AND referenced_table_name = ?
               AND delete_rule NOT IN ('RESTRICT', 'NO ACTION')
               AND (constraint_schema, table_name)
                   <> (unique_constraint_schema, referenced_table_name)"
        }
        Dialect::Sqlite => {
            "SELECT other.name
             FROM sqlite_schema AS other, pragma_foreign_key_list(other.name, ?1) AS link
             WHERE link.\"table\" = ?2 COLLATE NOCASE AND other.name <> ?2
               AND link.on_delete NOT IN ('RESTRICT', 'NO ACTION')"
        }
    }
}

/// Takes a lock on the name, which lasts as long as the load. A SQLite transaction needs none.
pub(crate) fn lock(dialect: Dialect) -> Option<&'static str> {
    match dialect {
        Dialect::Postgres => {
            Some("SELECT pg_advisory_xact_lock(hashtextextended($1 || '.' || $2, 0))::text")
        }
        Dialect::MySql => {
            Some("SELECT CAST(GET_LOCK(LEFT(SHA2(CONCAT(?, '.', ?), 256), 64), 1e8) AS CHAR)")
        }
        Dialect::Sqlite => None,
    }
}
