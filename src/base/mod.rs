//! Small pure helpers that every other module may use. Nothing here knows about Chalin's features.

pub(crate) mod arguments;
pub(crate) mod diagnostic;
pub(crate) mod glob;
pub(crate) mod ids;
pub(crate) mod json;
pub mod path;
pub(crate) mod schema;
pub(crate) mod spelling;
pub mod text;
pub mod time;
pub(crate) mod unicode;
pub(crate) mod url;

use sha2::{Digest, Sha256};

/// SHA-256 in lower-case hex.
pub fn sha256(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Declares an enum whose variants have one spelling each, the same in JSON, files and messages.
#[macro_export]
macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema, ts_rs::TS)]
        pub enum $name { $($(#[$variant_meta])* #[serde(rename = $text)] $variant),* }

        #[allow(dead_code, reason = "not every enum is listed and parsed")]
        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];
            pub const NAMES: &[&str] = &[$($text),*];

            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }

            /// Reads a name as a person may have typed it.
            pub fn parse(text: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.name().eq_ignore_ascii_case(text.trim()))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str(self.name())
            }
        }
    };
}
