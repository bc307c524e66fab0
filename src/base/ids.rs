//! Identifiers that are text in JSON and on screen, and types of their own in the code.

use serde::{Deserialize, Serialize};

/// An identifier can be read as a `str`, but a `str` never becomes one without a conversion.
macro_rules! text_id {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                self.0 == *other
            }
        }
    };
}

text_id! {
    /// Names one run, and with it the run's journal, lock and worktrees.
    RunId
}

text_id! {
    /// Names one step within its route. The journal refers to a step by its position instead.
    StepId
}

text_id! {
    /// Names one model, as `provider/id`.
    ModelRef
}

impl RunId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }
}

impl StepId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }
}

impl ModelRef {
    pub fn new(provider: &str, id: &str) -> Self {
        Self(format!("{provider}/{id}"))
    }
}
