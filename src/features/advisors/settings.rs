//! The advisors' settings. Their file and its keys are those of bpx-consult.
//!
//! A model that is absent here was not named by the user, and only such a one may be replaced.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::json;
use crate::base::schema::{self, Reader};
use crate::host::models::Thinking;
use crate::kernel::config::{Format, Lists, Settings};
use crate::named_enum;

named_enum! {
    pub enum ConsultMode { Solo = "solo", Council = "council", Debate = "debate", GutCheck = "gut-check" }
}

named_enum! {
    pub enum Feedback { Steer = "steer", Pipe = "pipe", Show = "show" }
}

named_enum! {
    pub enum Stance { For = "for", Against = "against", Neutral = "neutral" }
}

named_enum! {
    pub enum BackendKind { Inline = "inline", Cli = "cli", Tool = "tool" }
}

/// The advisors' settings, in `bpx-consult.json` in Pi's agent folder or a project's `.pi/`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ConsultConfig {
    /// False stops the tool, the phrases and the triggers.
    pub enabled: bool,
    pub default_mode: ConsultMode,
    /// How advice that you ask for reaches the primary agent. With `show` it never does.
    pub feedback_mode: Feedback,
    /// For the primary agent's own consults, and apart from them for the triggers'. 0 is no limit.
    pub max_consults_per_turn: u32,
    pub modes: Modes,
    pub personas: BTreeMap<String, PersonaConfig>,
    /// What answers in place of a model, by the model's key.
    pub backends: BTreeMap<String, Backend>,
    pub triggers: TriggerConfig,
    pub context_budget: ContextBudget,
    /// Primary models that consult nobody, or only from a thinking level on.
    pub disabled_for_models: Vec<DisabledModel>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Modes {
    pub solo: SoloConfig,
    /// Laid over `solo`, but for the model, the back end and the thinking level.
    pub gut_check: SoloConfig,
    pub council: CouncilConfig,
    pub debate: DebateConfig,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SeatConfig {
    /// `provider/id`, or a key of `backends`.
    pub model: Option<String>,
    #[schemars(extend("x-sensitive" = false))]
    pub thinking_level: Option<Thinking>,
    pub backend: Option<Backend>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SoloConfig {
    #[serde(flatten)]
    pub seat: SeatConfig,
    /// Asks for a few sentences, and caps the answer at 1,024 tokens.
    #[schemars(extend("x-sensitive" = false))]
    pub terse: Option<bool>,
    /// 0 is no limit.
    pub timeout_ms: Option<u32>,
    pub feedback_mode: Option<Feedback>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CouncilConfig {
    /// Names of personas.
    pub members: Vec<String>,
    /// Also closes debates.
    pub synthesizer: SeatConfig,
    pub parallel: bool,
    /// For each seat. 0 is no limit.
    pub timeout_ms: Option<u32>,
    pub feedback_mode: Option<Feedback>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DebateConfig {
    pub advocate: String,
    pub critic: String,
    /// 1 to 4.
    pub rounds: u32,
    /// For the whole debate. 0 is no limit.
    pub timeout_ms: u32,
    pub feedback_mode: Option<Feedback>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PersonaConfig {
    /// What results call it.
    #[schemars(extend("x-sensitive" = false))]
    pub name: Option<String>,
    /// Required for a persona that is not built in.
    #[schemars(extend("x-sensitive" = false))]
    pub system_prompt: Option<String>,
    #[schemars(extend("x-sensitive" = false))]
    pub stance: Option<Stance>,
    pub default_model: Option<String>,
    #[schemars(extend("x-sensitive" = false))]
    pub thinking_level: Option<Thinking>,
    pub backend: Option<Backend>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Backend {
    #[serde(rename = "type")]
    pub kind: Option<BackendKind>,
    /// `codex`, `claude`, `opencode`, or any program that reads the text and prints its answer.
    pub command: Option<String>,
    /// In place of the preset's.
    #[schemars(extend("x-verbatim" = true))]
    pub args: Vec<String>,
    /// The name of another extension's or an MCP server's tool.
    pub tool: Option<String>,
    /// The tool's parameter that gets the text. By default its only required one.
    pub argument: Option<String>,
    /// The tool's other arguments.
    pub arguments: Map<String, Value>,
    pub timeout_ms: u32,
    pub context_window: u32,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TriggerConfig {
    /// Has the work reviewed once, when the primary agent would stop.
    pub on_done: bool,
    /// Consults after this many failed or identical calls in a row. 0 is off.
    pub when_stuck: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ContextBudget {
    /// The room for an answer. Reasoning comes on top.
    #[schemars(range(min = 1))]
    pub response_reserve_tokens: u32,
    /// The most that one request holds: by default 64,000, and 8,000 for a gut-check. 0 is no cap.
    pub max_input_tokens: Option<u32>,
    /// This many of the latest pieces shrink to a line rather than vanish.
    pub keep_last: u32,
    /// This and the four after it are accepted, and have no effect.
    keep_first: Option<u32>,
    user_chars: Option<u32>,
    assistant_chars: Option<u32>,
    tool_arg_chars: Option<u32>,
    tool_result_chars: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum DisabledModel {
    Always(String),
    Below { model: String, min_effort: Option<Thinking> },
}

impl Default for ConsultConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            default_mode: ConsultMode::Solo,
            feedback_mode: Feedback::Steer,
            max_consults_per_turn: 3,
            modes: Modes::default(),
            personas: BTreeMap::new(),
            backends: BTreeMap::new(),
            triggers: TriggerConfig::default(),
            context_budget: ContextBudget::default(),
            disabled_for_models: Vec::new(),
        }
    }
}

impl Default for CouncilConfig {
    fn default() -> Self {
        let members = ["architect", "critic", "simplifier"].map(String::from).into();
        Self { members, synthesizer: SeatConfig::default(), parallel: true, timeout_ms: None, feedback_mode: None }
    }
}

impl Default for DebateConfig {
    fn default() -> Self {
        Self {
            advocate: "architect".into(),
            critic: "critic".into(),
            rounds: 2,
            timeout_ms: 180_000,
            feedback_mode: None,
        }
    }
}

impl Default for ContextBudget {
    fn default() -> Self {
        Self {
            response_reserve_tokens: 4_096,
            max_input_tokens: None,
            keep_last: 12,
            keep_first: None,
            user_chars: None,
            assistant_chars: None,
            tool_arg_chars: None,
            tool_result_chars: None,
        }
    }
}

impl ContextBudget {
    pub fn input_cap(&self, mode: ConsultMode) -> Option<usize> {
        let cap = self.max_input_tokens.unwrap_or(if mode == ConsultMode::GutCheck { 8_000 } else { 64_000 });
        (cap > 0).then_some(cap as usize)
    }
}

impl ConsultConfig {
    pub fn feedback_for(&self, mode: ConsultMode) -> Feedback {
        let own = match mode {
            ConsultMode::Solo => self.modes.solo.feedback_mode,
            ConsultMode::GutCheck => self.modes.gut_check.feedback_mode,
            ConsultMode::Council => self.modes.council.feedback_mode,
            ConsultMode::Debate => self.modes.debate.feedback_mode,
        };
        own.unwrap_or(self.feedback_mode)
    }

    /// As in bpx-consult, a least effort does not apply while thinking is off.
    pub fn is_disabled_for(&self, primary: &str, thinking: Thinking) -> bool {
        self.disabled_for_models.iter().any(|entry| {
            let (model, least) = match entry {
                DisabledModel::Always(model) => (model, None),
                DisabledModel::Below { model, min_effort } => (model, *min_effort),
            };
            (model.eq_ignore_ascii_case(primary) || model.replacen(':', "/", 1).eq_ignore_ascii_case(primary))
                && least.is_none_or(|least| thinking != Thinking::Off && thinking < least)
        })
    }
}

pub static FORMAT: Format<ConsultConfig> = Format { schema: || &SCHEMA, read: json::take };

static SCHEMA: LazyLock<Value> = LazyLock::new(|| schema::of::<ConsultConfig>(Reader::Person));

impl Settings for ConsultConfig {
    const LISTS: Lists = Lists::Replace;

    fn is_tightened_by(&self, name: &str, value: &Value) -> bool {
        let limit = u64::from(self.max_consults_per_turn);
        match name {
            "enabled" | "triggers.onDone" => value == false,
            "triggers.whenStuck" => value == 0,
            "maxConsultsPerTurn" => value.as_u64().is_some_and(|new| new > 0 && (limit == 0 || new < limit)),
            _ => false,
        }
    }
}
