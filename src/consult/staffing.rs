//! Who answers for a seat: a model, a program or a tool.
//!
//! What the user has named answers or fails. A default is used only on a provider that the user has
//! chosen, since credentials in the environment are no choice. Otherwise the provider in use stands in.

use std::collections::BTreeSet;

use super::cli::Cli;
use super::personas::{self, Persona};
use super::tool::ToolSeat;
use crate::base::text;
use crate::config::consult::{Backend, BackendKind, ConsultConfig, SeatConfig};
use crate::host::models::{ModelInfo, Models, Thinking};
use crate::model::{DEFAULT_WINDOW, ModelChoice, find_model};

#[derive(Clone, Copy)]
pub struct DefaultModel {
    pub model: &'static str,
    pub thinking: Thinking,
    /// Whether a stand-in should cost less than the primary agent's model.
    pub is_cheap: bool,
}

impl DefaultModel {
    pub const STRONG: Self = Self { model: "anthropic/claude-sonnet-4-6", thinking: Thinking::High, is_cheap: false };
    const QUICK: Self = Self { model: "google/gemini-2.5-flash", thinking: Thinking::Low, is_cheap: true };
}

/// What the settings ask for one seat.
pub struct Wish {
    pub seat: SeatConfig,
    pub default: DefaultModel,
}

impl Wish {
    pub fn solo(config: &ConsultConfig) -> Self {
        Self { seat: config.modes.solo.seat.clone(), default: DefaultModel::STRONG }
    }

    pub fn gut_check(config: &ConsultConfig) -> Self {
        Self { seat: config.modes.gut_check.seat.clone(), default: DefaultModel::QUICK }
    }

    pub fn synthesizer(config: &ConsultConfig) -> Self {
        Self { seat: config.modes.council.synthesizer.clone(), default: DefaultModel::STRONG }
    }

    fn all(config: &ConsultConfig) -> impl Iterator<Item = Self> {
        let personas = personas::names(config).into_iter().filter_map(|name| Persona::find(config, name).ok());
        let of_modes = [Self::solo, Self::gut_check, Self::synthesizer].map(|wish| wish(config));
        of_modes.into_iter().chain(personas.map(|persona| persona.wish(config)))
    }

    fn named_model(&self) -> Option<&str> {
        self.seat.model.as_deref().filter(|name| !name.is_empty())
    }
}

#[derive(Clone)]
pub enum Voice {
    /// `spare` is the primary agent's model, for a seat whose own the user did not name: a provider's
    /// catalog also lists models that an account cannot use.
    Model {
        choice: ModelChoice,
        spare: Option<Box<ModelChoice>>,
    },
    Cli(Cli),
    Tool(ToolSeat),
    Nobody {
        wanted: String,
        reason: String,
    },
}

impl Voice {
    pub fn name(&self) -> String {
        match self {
            Self::Model { choice, .. } => choice.model.key(),
            Self::Cli(cli) => format!("cli:{}", cli.command),
            Self::Tool(tool) => format!("tool:{}", tool.name),
            Self::Nobody { wanted, .. } => wanted.clone(),
        }
    }

    /// The same for seats that would give the same answers. One program can run many models.
    pub fn identity(&self) -> String {
        match self {
            Self::Cli(cli) => format!("{} {:?}", self.name(), cli.backend.args),
            Self::Tool(tool) => format!("{} {:?}", self.name(), tool.backend.arguments),
            _ => self.name(),
        }
    }

    /// 0 when unknown.
    pub fn window(&self) -> u32 {
        /// For a program or a tool that states none.
        const CAUTIOUS: u32 = 32_000;
        match self {
            Self::Model { choice, .. } => choice.model.context_window,
            Self::Cli(Cli { backend, .. }) | Self::Tool(ToolSeat { backend, .. }) if backend.context_window > 0 => {
                backend.context_window
            }
            Self::Cli(cli) => cli.preset_window().unwrap_or(CAUTIOUS),
            _ => CAUTIOUS,
        }
    }

    /// The time limit that its back end sets.
    pub fn own_limit_ms(&self) -> Option<u32> {
        match self {
            Self::Cli(Cli { backend, .. }) | Self::Tool(ToolSeat { backend, .. }) => Some(backend.timeout_ms),
            _ => None,
        }
        .filter(|&ms| ms > 0)
    }
}

pub struct Staffing<'a> {
    config: &'a ConsultConfig,
    models: &'a Models,
    chosen_providers: BTreeSet<&'a str>,
}

impl<'a> Staffing<'a> {
    pub fn new(config: &'a ConsultConfig, models: &'a Models) -> Self {
        let mut staffing = Self { config, models, chosen_providers: BTreeSet::new() };
        let inline = Wish::all(config).filter(|wish| staffing.backend(wish).is_none());
        let named = inline.filter_map(|wish| Some(find_model(wish.named_model()?, models)?.0));
        staffing.chosen_providers = named.chain(&models.current).map(|model| model.provider.as_str()).collect();
        staffing
    }

    /// No seat holds more than this.
    pub fn largest_window(&self) -> usize {
        let windows = Wish::all(self.config).map(|wish| self.staff(&wish).window());
        let windows = windows.chain(self.models.current.iter().map(|model| model.context_window));
        windows.map(|window| if window == 0 { DEFAULT_WINDOW } else { window as usize }).max().unwrap_or(DEFAULT_WINDOW)
    }

    pub fn staff(&self, wish: &Wish) -> Voice {
        match self.backend(wish) {
            Some(backend) if backend.kind == Some(BackendKind::Cli) => return Voice::Cli(Cli::new(backend)),
            Some(backend) if backend.kind == Some(BackendKind::Tool) => return ToolSeat::voice(backend),
            Some(_) => {
                let reason =
                    "its back end has a command or a tool, but no valid \"type\". Set that to \"cli\" or \"tool\"";
                return Voice::Nobody { wanted: "back end".into(), reason: reason.into() };
            }
            None => {}
        }
        let choice = |model: &ModelInfo, suffix: Option<Thinking>| {
            ModelChoice::new(model.clone(), wish.seat.thinking_level.or(suffix).unwrap_or(wish.default.thinking))
        };
        let current = self.models.current.as_ref();
        let found = match wish.named_model() {
            Some(name) => find_model(name, self.models).map(|(model, suffix)| (choice(model, suffix), None)),
            None => self.unnamed(wish.default).map(|model| {
                let spare = current.filter(|current| current.key() != model.key());
                (choice(model, None), spare.map(|spare| Box::new(choice(spare, None))))
            }),
        };
        found.map_or_else(|| self.nobody(wish), |(choice, spare)| Voice::Model { choice, spare })
    }

    /// The seat's own back end, or else its model's, unless that is the model itself.
    fn backend<'b>(&'b self, wish: &'b Wish) -> Option<&'b Backend> {
        let spelt_alike =
            |key: &str| if key.contains('/') { key.to_lowercase() } else { key.replacen(':', "/", 1).to_lowercase() };
        let key = spelt_alike(wish.named_model().unwrap_or(wish.default.model));
        let by_model = || self.config.backends.iter().find(|(name, _)| spelt_alike(name) == key).map(|(_, it)| it);
        wish.seat.backend.as_ref().or_else(by_model).filter(|backend| match backend.kind {
            Some(kind) => kind != BackendKind::Inline,
            None => backend.command.is_some() || backend.tool.is_some(),
        })
    }

    fn unnamed(&self, default: DefaultModel) -> Option<&'a ModelInfo> {
        let as_listed = find_model(default.model, self.models).map(|(model, _)| model);
        if let Some(model) = as_listed.filter(|model| self.chosen_providers.contains(model.provider.as_str())) {
            return Some(model);
        }
        let current = self.models.current.as_ref()?;
        Some(default.is_cheap.then(|| cheaper_than(current, &self.models.available)).flatten().unwrap_or(current))
    }

    fn nobody(&self, wish: &Wish) -> Voice {
        let reason = match wish.named_model() {
            Some(name) => {
                let keys: Vec<String> = self.models.available.iter().map(ModelInfo::key).collect();
                let suggestion = text::did_you_mean(name, keys.iter().map(String::as_str));
                format!(
                    "that model is unknown or has no credentials. Log in to its provider, or name another in bpx-consult.json.{suggestion}"
                )
            }
            None => "no model is available. Log in with /login, or pick one with /model".into(),
        };
        Voice::Nobody { wanted: text::one_line(wish.named_model().unwrap_or("no model"), 100), reason }
    }
}

/// The dearest model of the same provider and maker that costs at most half as much. The very
/// cheapest is often a toy or retired. Of those at one price, the one that can think and sorts last.
fn cheaper_than<'a>(current: &ModelInfo, available: &'a [ModelInfo]) -> Option<&'a ModelInfo> {
    const LEAST_WINDOW: u32 = 16_000;
    let maker = |model: &ModelInfo| model.id.rsplit_once('/').map(|(maker, _)| maker.to_owned());
    let candidates = available.iter().filter(|model| {
        model.provider == current.provider
            && maker(model) == maker(current)
            && model.context_window >= LEAST_WINDOW
            && model.input_price > 0.0
            && model.input_price <= current.input_price / 2.0
    });
    let rank = |model: &'a ModelInfo| (model.thinking_levels.len() > 1, (model.input_price * 1e6) as u64, &model.id);
    candidates.max_by_key(|model| rank(model))
}
