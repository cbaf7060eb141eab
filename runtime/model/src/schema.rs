use std::fmt;

use serde::Serialize;

/// The name of a column that carries all of a record's columns that its mapper does not name.
pub const OTHER_COLUMNS: &str = "other_columns";
/// The name of a column that carries a record as it is in its file.
pub const ORIGINAL_RECORD: &str = "original_record";

/// What a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Text,
    Bytes,
    Int,
    Float,
    Bool,
}

impl Kind {
    /// Whether values vary in length.
    pub fn is_packed(self) -> bool {
        matches!(self, Kind::Text | Kind::Bytes)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A column's declaration.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Field {
    pub name: String,
    pub kind: Kind,
    pub nullable: bool,
}

impl Field {
    pub fn new(name: &str, kind: Kind) -> Self {
        Self {
            name: name.to_string(),
            kind,
            nullable: false,
        }
    }

    pub fn nullable_text(name: &str) -> Self {
        Self {
            nullable: true,
            ..Self::new(name, Kind::Text)
        }
    }

    /// Whether a role that declares `self` can be given a column declared as `given`.
    pub fn accepts(&self, given: &Field) -> bool {
        let same_kind = self.kind == given.kind;
        let text_as_bytes = (self.kind, given.kind) == (Kind::Bytes, Kind::Text);
        (same_kind || text_as_bytes) && (self.nullable || !given.nullable)
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let optional = if self.nullable { "?" } else { "" };
        write!(f, "{}: {}{optional}", self.name.escape_debug(), self.kind)
    }
}

/// Columns as messages show them: `(word: text, count: int)`.
pub fn signature(fields: &[Field]) -> String {
    let fields: Vec<_> = fields.iter().map(Field::to_string).collect();
    format!("({})", fields.join(", "))
}
