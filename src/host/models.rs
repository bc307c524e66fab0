//! Ports for language models. Only `model::Door` may use `Complete`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::kept_request::RequestContent;
use super::message::{Message, Usage};
use crate::base::ids::ModelRef;
use crate::named_enum;

named_enum! {
    #[derive(Default)]
    pub enum Thinking {
        #[default]
        Off = "off",
        Minimal = "minimal",
        Low = "low",
        Medium = "medium",
        High = "high",
        Xhigh = "xhigh",
        Max = "max",
    }
}

#[derive(Serialize, TS)]
pub struct ListModels;

/// Answered with the `provider/id` of every model that the host knows, with credentials or without.
#[derive(Serialize, TS)]
pub struct ListKnownModels;

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Models {
    /// The models that the user has credentials for.
    pub available: Vec<ModelInfo>,
    /// The primary agent's, if it can be called.
    pub current: Option<ModelInfo>,
    pub thinking: Thinking,
    /// Whether the host lacks Pi's `/login` and `/model`.
    #[serde(default)]
    #[ts(as = "Option<bool>", optional)]
    pub lacks_login: bool,
}

impl Models {
    /// How the user gets a model, as a sentence.
    pub fn how_to_get_one(&self) -> &'static str {
        match self.lacks_login {
            true => "Choose a model, and give its provider a key.",
            false => "Log in with /login, or pick one with /model.",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ModelInfo {
    pub provider: String,
    pub id: String,
    pub name: String,
    /// 0 when unknown.
    pub context_window: u32,
    /// 0 when unknown.
    pub max_tokens: u32,
    pub thinking_levels: Vec<Thinking>,
    /// The smallest budget for thinking that it takes. 0 if it has no such floor, or takes an effort level.
    #[serde(default)]
    pub least_thinking_tokens: u32,
    /// In US dollars for a million input tokens. 0 when unknown.
    #[serde(default)]
    pub input_price: f64,
    /// Empty when unknown.
    #[serde(default)]
    pub prices: Vec<Prices>,
    /// Whether the user has signed in to its provider with a subscription.
    #[serde(default)]
    #[ts(as = "Option<bool>", optional)]
    pub has_subscription: bool,
    /// Whether it is known to take no pictures.
    #[serde(default)]
    #[ts(as = "Option<bool>", optional)]
    pub is_text_only: bool,
    /// Whether its server is known to be on this machine or its local network.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[ts(as = "Option<bool>", optional)]
    pub is_local: bool,
}

/// In US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct Prices {
    /// The prices apply to requests from this size on.
    pub above_tokens: u64,
    pub input: f64,
    pub output: f64,
    pub cache_write: f64,
    #[ts(as = "Option<f64>", optional)]
    pub cache_read: f64,
}

impl ModelInfo {
    pub fn key(&self) -> ModelRef {
        ModelRef::new(&self.provider, &self.id)
    }

    /// The nearest level that it has, looking upwards first, as Pi does.
    pub fn nearest_level(&self, wanted: Thinking) -> Thinking {
        let levels = || self.thinking_levels.iter().copied();
        levels().filter(|&level| level >= wanted).min().or(levels().max()).unwrap_or(Thinking::Off)
    }
}

#[derive(Serialize, TS)]
pub struct GetModelSettings;

/// What the user has set in the host for all requests to models. What they have not set is absent.
#[derive(Default, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct ModelSettings {
    pub retries_enabled: Option<bool>,
    pub max_retries: Option<u32>,
    /// How often the host's client would send a request again within each of those tries.
    pub max_client_retries: Option<u32>,
    pub first_delay_ms: Option<u64>,
    pub longest_delay_ms: Option<u64>,
    /// The longest wait that a provider may ask for. 0 is no limit.
    pub longest_requested_delay_ms: Option<u64>,
    /// 0 is no limit.
    pub idle_timeout_ms: Option<u64>,
    pub blocks_images: Option<bool>,
    /// Whether prompts are cached for an hour, which costs more to write.
    pub keeps_cache_long: Option<bool>,
    /// In tokens, by the name of a level.
    pub thinking_budgets: Option<BTreeMap<String, u32>>,
}

/// Never answered. Until it is aborted, the host may keep a connection for requests with this key.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct KeepConnection {
    pub cache_key: String,
}

/// One request to a provider, sent as it is and never retried. The host pulses as the reply streams.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Complete {
    pub provider: String,
    pub model: String,
    pub thinking: Thinking,
    /// For providers that take a budget in place of a level.
    pub thinking_tokens: u32,
    /// The limit for the whole reply, reasoning included.
    pub max_tokens: u32,
    /// The same for requests that share a prefix, for providers that route their cache by it.
    pub cache_key: String,
    #[serde(flatten)]
    pub content: RequestContent,
}

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Completed {
    /// An assistant message. A failure has `stopReason` "error" and an `errorMessage`.
    #[ts(type = "unknown")]
    pub message: Message,
    /// The status of the last HTTP response, if one was seen.
    pub status: Option<u16>,
    pub retry_after: Option<String>,
    /// Whether the provider's wording is that of a passing fault.
    pub transient: bool,
    /// Whether the provider's wording is that of a request over the window.
    pub overflow: bool,
    /// Whether the provider's wording is that of an account without credit, or of a plan that is used up.
    #[serde(default)]
    #[ts(as = "Option<bool>", optional)]
    pub exhausted: bool,
    /// The provider's error as it came: the body of the response, or the event of the stream.
    #[serde(default)]
    #[ts(as = "Option<String>", optional)]
    pub error_body: String,
}

/// Sends a model's request as the host would, but without its prompt, so that the server has nothing to charge for.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Probe {
    #[ts(as = "String")]
    pub model: ModelRef,
    pub timeout_ms: u64,
}

/// What became of a probe. No text in it holds a credential.
#[derive(Deserialize, TS)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Probed {
    /// The model's client makes no request that could be sent without a prompt.
    NotSent,
    Unreachable {
        address: String,
    },
    /// The server is there, but does not allow the page's origin.
    Blocked {
        address: String,
        origin: String,
    },
    Silent {
        address: String,
    },
    Answered {
        address: String,
        status: u16,
        is_page: bool,
        /// The server's own words.
        message: String,
        /// The member of the request that was left out, such as `messages`.
        omitted: String,
    },
}

/// Adds to the session's totals.
#[derive(Serialize, TS)]
pub struct RecordUsage {
    pub provider: String,
    pub model: String,
    pub usage: Usage,
    pub note: String,
}
