//! A problem with something that the user wrote. Loaders return these beside what they could load.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    /// A file's path or a variable's name.
    pub source: String,
    pub message: String,
}

impl Diagnostic {
    pub fn new(source: &str, message: impl fmt::Display) -> Self {
        Self { source: source.to_owned(), message: message.to_string() }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.source, self.message)
    }
}
