//! Why a search or a page gave no text.

use super::audit::Outcome;
use super::rules::Forbidden;
use crate::features::guard::Refusal;
use crate::host::{HostError, HostErrorKind};

/// Messages stand outside the marking of untrusted text, so they quote no more of a server than a name.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Forbidden(#[from] Forbidden),
    #[error("it holds what looks like a secret, and was not sent")]
    Secret,
    #[error("only whole http and https URLs, without a login in them, can be read")]
    BadUrl,
    #[error("{0}")]
    BadRequest(String),
    #[error("{} Search for the page, or follow a link to it", .0.with_advice())]
    Unasked(Refusal),
    #[error("it is {0}, and only HTML, JSON and text can be read")]
    Type(String),
    #[error("PI_OFFLINE is set, so only the cache is used, and {0}")]
    Offline(&'static str),
    #[error("the web is not available here, because this host cannot make such requests")]
    Unavailable,
    #[error("{0} is limiting requests. {1}")]
    RateLimited(String, String),
    #[error("{name} reported an error")]
    Service { name: &'static str, said: String },
    #[error("{0}")]
    Failed(String),
}

impl From<HostError> for Failure {
    fn from(error: HostError) -> Self {
        if error.kind == HostErrorKind::Unsupported { Self::Unavailable } else { Self::Failed(error.message) }
    }
}

impl Failure {
    /// The text for the user's log, without what a refusal advises the model.
    pub fn cause(&self) -> String {
        if let Self::Unasked(refusal) = self { refusal.to_string() } else { self.to_string() }
    }

    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Forbidden(_)
            | Self::Secret
            | Self::BadUrl
            | Self::BadRequest(_)
            | Self::Unasked(_)
            | Self::Type(_) => Outcome::Refused,
            Self::RateLimited(..) => Outcome::RateLimited,
            Self::Offline(_) | Self::Unavailable | Self::Service { .. } | Self::Failed(_) => Outcome::Failed,
        }
    }
}
