//! What one kind of settings file may hold.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Key, Lists};

/// The settings of one kind of file.
pub trait Settings: Serialize + 'static {
    const LISTS: Lists;

    /// Whether this value only narrows what these settings allow, and so needs no trust.
    fn is_tightened_by(&self, name: &str, value: &Value) -> bool;

    /// A key that covers this one, and so takes its place from a later layer.
    fn broader(_: &Key) -> Option<Key> {
        None
    }
}

/// How such a file is checked and read. It is a value, since the kernel cannot name the features' types.
pub struct Format<T> {
    /// It is made on first use, which an empty file is not.
    pub schema: fn() -> &'static Value,
    pub read: fn(Value) -> serde_json::Result<T>,
}

impl<T> Format<T> {
    pub fn schema(&self) -> &'static Value {
        (self.schema)()
    }

    pub fn defaults(&self) -> T {
        self.read_checked(json!({}))
    }

    pub(super) fn read_checked(&self, document: Value) -> T {
        (self.read)(document).expect("every setting was checked against the schema of this type")
    }

    /// Whether a change to this setting reopens the question of trust. It does unless the setting has
    /// `x-sensitive: false`, which is for one that starts no program, names no server and loosens no safety.
    pub fn is_sensitive(&self, key: &[String]) -> bool {
        let mut schema = self.schema();
        for name in key {
            schema = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
            if schema["x-sensitive"] == false {
                return false;
            }
        }
        true
    }
}
