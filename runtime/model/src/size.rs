use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;
pub const GIB: usize = 1 << 30;

/// A number of bytes as users type and read it. `256M`, `256MB` and `256MiB` are the same size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Written")]
pub struct Size(pub usize);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a size such as \"256M\"")]
enum Written {
    Bytes(usize),
    WithUnit(String),
}

impl TryFrom<Written> for Size {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        match written {
            Written::Bytes(bytes) => Ok(Size(bytes)),
            Written::WithUnit(text) => text.parse(),
        }
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Without the B, every unit is read as a power of two.
        let digits_and_unit = text.trim().trim_end_matches(['B', 'b']);
        parse_size::Config::new()
            .with_binary()
            .parse_size(digits_and_unit)
            .map(|bytes| Size(bytes as usize))
            .map_err(|_| "expected a size such as 256M or 2GiB".to_string())
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(GIB << 10, "TiB"), (GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")];
        match units.into_iter().find(|&(unit, _)| self.0 >= unit) {
            Some((unit, name)) if self.0.is_multiple_of(unit) => {
                write!(f, "{} {name}", self.0 / unit)
            }
            Some((unit, name)) => write!(f, "{:.1} {name}", self.0 as f64 / unit as f64),
            None => write!(f, "{} B", self.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_the_same_size() {
        for text in ["256M", "256m", "256MB", "256MiB", "256 MiB", "0.25G"] {
            assert_eq!(text.parse(), Ok(Size(256 * MIB)), "{text}");
        }
        assert_eq!("7".parse(), Ok(Size(7)));
        for text in ["", "M", "-1", "12 parsecs"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
    }

    #[test]
    fn sizes_are_shown_in_the_largest_unit() {
        assert_eq!(Size(41).to_string(), "41 B");
        assert_eq!(Size(64 * MIB).to_string(), "64 MiB");
        assert_eq!(Size(1536 * MIB).to_string(), "1.5 GiB");
    }
}
