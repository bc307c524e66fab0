//! Who answers for a seat: a model, a program or a tool.
//!
//! What the user has named answers or fails. Any other seat stays with the primary agent's provider,
//! since credentials in the environment are no choice to send a conversation elsewhere.

use super::cli::Cli;
use super::default_seat::DefaultSeat;
use super::personas::{self, Persona};
use super::settings::{Backend, BackendKind, ConsultConfig, SeatConfig};
use super::tool::ToolSeat;
use crate::base::text;
use crate::host::models::{ModelInfo, Models, Thinking};
use crate::kernel::model::{DEFAULT_WINDOW, ModelChoice, find_model};

/// What the settings ask for one seat.
pub struct SeatRequest {
    pub seat: SeatConfig,
    pub default: DefaultSeat,
}

impl SeatRequest {
    pub fn solo(config: &ConsultConfig) -> Self {
        Self { seat: config.modes.solo.seat.clone(), default: DefaultSeat::SAME }
    }

    pub fn gut_check(config: &ConsultConfig) -> Self {
        Self { seat: config.modes.gut_check.seat.clone(), default: DefaultSeat::CHEAPEST }
    }

    pub fn synthesizer(config: &ConsultConfig) -> Self {
        Self { seat: config.modes.council.synthesizer.clone(), default: DefaultSeat::SAME }
    }

    fn all(config: &ConsultConfig) -> impl Iterator<Item = Self> {
        let personas = personas::names(config).into_iter().filter_map(|name| Persona::find(config, name).ok());
        let of_modes = [Self::solo, Self::gut_check, Self::synthesizer].map(|seat_request| seat_request(config));
        of_modes.into_iter().chain(personas.map(|persona| persona.seat_request(config)))
    }

    fn named_model(&self) -> Option<&str> {
        self.seat.model.as_deref().filter(|name| !name.is_empty())
    }
}

#[derive(Clone)]
pub enum Responder {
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

impl Responder {
    pub fn name(&self) -> String {
        match self {
            Self::Model { choice, .. } => choice.model.key().into(),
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
}

impl<'a> Staffing<'a> {
    pub fn new(config: &'a ConsultConfig, models: &'a Models) -> Self {
        Self { config, models }
    }

    /// No seat holds more than this.
    pub fn largest_window(&self) -> usize {
        let windows = SeatRequest::all(self.config).map(|seat_request| self.staff(&seat_request).window());
        let windows = windows.chain(self.models.current.iter().map(|model| model.context_window));
        windows.map(|window| if window == 0 { DEFAULT_WINDOW } else { window as usize }).max().unwrap_or(DEFAULT_WINDOW)
    }

    pub fn staff(&self, seat_request: &SeatRequest) -> Responder {
        match self.backend(seat_request) {
            Some(backend) if backend.kind == Some(BackendKind::Cli) => return Responder::Cli(Cli::new(backend)),
            Some(backend) if backend.kind == Some(BackendKind::Tool) => return ToolSeat::responder(backend),
            Some(_) => {
                let reason =
                    "its back end has a command or a tool, but no valid \"type\". Set that to \"cli\" or \"tool\"";
                return Responder::Nobody { wanted: "back end".into(), reason: reason.into() };
            }
            None => {}
        }
        let choice = |model: &ModelInfo, suffix: Option<Thinking>| {
            let named_level = seat_request.seat.thinking_level.or(suffix);
            ModelChoice::new(model.clone(), named_level.unwrap_or_else(|| seat_request.default.thinking(model)))
        };
        let current = self.models.current.as_ref();
        let found = match seat_request.named_model() {
            Some(name) => find_model(name, self.models).map(|(model, suffix)| (choice(model, suffix), None)),
            None => current.map(|current| {
                let model = seat_request.default.model(current, &self.models.available);
                let spare = (model.id != current.id).then(|| Box::new(choice(current, None)));
                (choice(model, None), spare)
            }),
        };
        found.map_or_else(|| self.nobody(seat_request), |(choice, spare)| Responder::Model { choice, spare })
    }

    /// The seat's own back end, or else its model's, unless that is the model itself.
    fn backend<'b>(&'b self, seat_request: &'b SeatRequest) -> Option<&'b Backend> {
        let is_for_seat = |key: &str| match seat_request.named_model() {
            Some(name) => is_same_key(key, name),
            None => seat_request.default.is_bpx_default(key) && !self.is_named_by_a_seat(key),
        };
        let by_model = || self.config.backends.iter().find(|(key, _)| is_for_seat(key)).map(|(_, backend)| backend);
        seat_request.seat.backend.as_ref().or_else(by_model).filter(|backend| match backend.kind {
            Some(kind) => kind != BackendKind::Inline,
            None => backend.command.is_some() || backend.tool.is_some(),
        })
    }

    fn is_named_by_a_seat(&self, key: &str) -> bool {
        SeatRequest::all(self.config)
            .any(|seat_request| seat_request.named_model().is_some_and(|name| is_same_key(key, name)))
    }

    fn nobody(&self, seat_request: &SeatRequest) -> Responder {
        let reason = match seat_request.named_model() {
            Some(name) => {
                let keys: Vec<_> = self.models.available.iter().map(ModelInfo::key).collect();
                let suggestion = text::did_you_mean(name, keys.iter().map(|key| key.as_str()));
                format!(
                    "that model is unknown or has no credentials. Log in to its provider, or name another in bpx-consult.json.{suggestion}"
                )
            }
            None => format!("no model is available. {}", self.models.how_to_get_one().trim_end_matches('.')),
        };
        Responder::Nobody { wanted: text::one_line(seat_request.named_model().unwrap_or("no model"), 100), reason }
    }
}

/// `provider:id` is another way to write `provider/id`.
fn is_same_key(a: &str, b: &str) -> bool {
    let with_slash = |key: &str| if key.contains('/') { key.to_owned() } else { key.replacen(':', "/", 1) };
    with_slash(a).to_lowercase() == with_slash(b).to_lowercase()
}
