//! The settings and files that apply here and now. They are loaded for each call, so an edit needs
//! no restart, and this is the one place where a project's files meet the trust gate.

use std::any::Any;

use super::context::Context;
use crate::base::diagnostic::Diagnostic;
use crate::base::sha256;
use crate::host::HostResult;
use crate::kernel::config::environment::Environment;
use crate::kernel::config::{Config, Stack};
use crate::kernel::layout::Layout;
use crate::kernel::trust::{Asking, Proposal, Record, Verdict};

pub const CONFIG_FILE: &str = "config.json";

pub struct Project {
    pub layout: Layout,
    pub environment: Environment,
    pub config: Config,
    /// The files that `config` comes from.
    pub settings: Stack<Config>,
    pub trust: Verdict,
    /// What the project's files would change if they were trusted.
    pub ignored: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
    pub parts: Parts,
}

/// How much a call needs, each with all before it. Finding out who wrote stored state starts git.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Need {
    Agents,
    Memory,
    Artifacts,
    Runs,
}

/// What the features have loaded, each under its type.
#[derive(Default)]
pub struct Parts(Vec<Box<dyn Any>>);

impl Parts {
    pub fn insert(&mut self, part: impl Any) {
        self.0.push(Box::new(part));
    }

    pub fn get_mut<T: Any>(&mut self) -> &mut T {
        self.0.iter_mut().find_map(|part| part.downcast_mut()).expect("each feature inserts its parts on every load")
    }
}

/// What a project's files can change, in the order in which the question of trust lists it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Affected {
    Settings,
    Prompts,
    Agents,
    Routes,
    StoredWork,
}

/// The project before trust is decided.
pub struct Survey<'a> {
    pub layout: &'a Layout,
    pub record: &'a Record,
    pub need: Need,
    pub diagnostics: Vec<Diagnostic>,
    pub parts: Parts,
    /// Whether the files would matter to a prompt. If not, a prompt does not raise the question.
    pub bears_on_prompts: bool,
    /// The settings of the user alone, and with those of the project.
    configs: [Config; 2],
    changes: Vec<(Affected, String)>,
    on_demand: Vec<String>,
    sensitive: Vec<(Affected, String)>,
    commands: Vec<String>,
}

impl Survey<'_> {
    /// Whether a switch is on for one answer or the other.
    pub fn may_be_on(&self, switch: impl Fn(&Config) -> bool) -> bool {
        self.configs.iter().any(switch)
    }

    /// Adds lines to the question.
    pub fn would_change(&mut self, affected: Affected, lines: impl IntoIterator<Item = String>) {
        self.changes.extend(lines.into_iter().map(|line| (affected, line)));
    }

    /// Adds lines to the question, for files that were not written for Chalin. They raise it only with `Asking::OnDemand`.
    pub fn would_offer(&mut self, lines: impl IntoIterator<Item = String>) {
        self.on_demand.extend(lines);
    }

    /// The user's answer holds only while this text stays the same. Stored answers hold its hash,
    /// so a new spelling asks everyone again.
    pub fn fingerprint(&mut self, affected: Affected, text: String) {
        self.sensitive.push((affected, text));
    }

    /// The user's yes holds only while stored work has no command that is new to it.
    pub fn would_run(&mut self, commands: impl IntoIterator<Item = String>) {
        self.commands.extend(commands);
    }

    fn proposal(&self) -> Proposal {
        let in_order = |all: &[(Affected, String)]| -> Vec<String> {
            let mut all = all.to_vec();
            all.sort_by_key(|(affected, _)| *affected);
            all.into_iter().map(|(_, text)| text).collect()
        };
        let changes = [in_order(&self.changes), self.on_demand.clone()].concat();
        Proposal { changes, fingerprint: sha256(&in_order(&self.sensitive).concat()), commands: self.commands.clone() }
    }
}

impl Project {
    pub(super) async fn load(cx: &Context, need: Need, asking: Asking) -> HostResult<Self> {
        let host = &cx.host;
        let environment = Environment::read(host).await?;
        let layout = cx.layout().await?;
        for feature in cx.session.features() {
            feature.before_load(cx, &layout).await;
        }
        let mut diagnostics = Vec::new();
        let record = Record::load(host, &layout).await.unwrap_or_else(|error| {
            diagnostics.push(Diagnostic::new(&error.path, error.problem));
            Record::default()
        });
        let files = [layout.user_file(CONFIG_FILE), layout.project_file(CONFIG_FILE)];
        let format = cx.session.config_format;
        let settings =
            Stack::load(host, &cx.session.config_files, format, files, &record.own_settings, &mut diagnostics).await;
        let (mut on_top, environment_problems) = environment.layer(format);
        on_top.change(cx.session.settings.borrow().settings());
        diagnostics.extend(environment_problems);

        let if_trusted = settings.merged(true, Some(&on_top));
        let mut survey = Survey {
            layout: &layout,
            record: &record,
            need,
            diagnostics,
            parts: Parts::default(),
            bears_on_prompts: if_trusted.enabled && (if_trusted.features.routes || if_trusted.features.memory),
            configs: [settings.of_user(), if_trusted],
            changes: Vec::new(),
            on_demand: Vec::new(),
            sensitive: Vec::new(),
            commands: Vec::new(),
        };
        survey.would_change(Affected::Settings, settings.changes.iter().cloned());
        survey.fingerprint(Affected::Settings, settings.sensitive.clone());
        for feature in cx.session.features() {
            feature.survey(cx, &mut survey).await;
        }
        let proposal = survey.proposal();
        // Until they are wanted, other tools' files alone raise no question and no warning.
        let is_dormant = survey.changes.is_empty() && !matches!(asking, Asking::OnDemand | Asking::Again);
        let Survey { diagnostics, parts, bears_on_prompts, .. } = survey;
        let can_wait = is_dormant || (asking == Asking::BeforePrompt && !bears_on_prompts);
        let asking = if can_wait { Asking::Never } else { asking };
        let decision = cx.session.trust.decide(host, &layout, &proposal, &record, asking);
        let trust = match cx.cancel.guard(decision).await.unwrap_or(Verdict::Unanswered) {
            Verdict::Unanswered | Verdict::NobodyToAsk if is_dormant => Verdict::NothingToTrust,
            verdict => verdict,
        };

        let mut config = settings.merged(trust.applies(), Some(&on_top));
        if layout.facts.lacks_network {
            config.keep_off_the_network();
        }
        let ignored = if trust.applies() || is_dormant { Vec::new() } else { proposal.changes };
        let mut project = Self { layout, environment, config, settings, trust, ignored, diagnostics, parts };
        for feature in cx.session.features() {
            feature.apply_trust(cx, &mut project).await;
        }
        for diagnostic in &mut project.diagnostics {
            diagnostic.source = project.layout.display(&diagnostic.source);
        }
        Ok(project)
    }

    pub fn part<T: Any>(&self) -> &T {
        self.parts.0.iter().find_map(|part| part.downcast_ref()).expect("each feature inserts its parts on every load")
    }

    /// A sentence on what is ignored and why, if anything is.
    pub fn ignored_note(&self) -> Option<String> {
        (!self.ignored.is_empty())
            .then(|| format!("This project's own Chalin files are ignored, because {}.", self.trust.explanation()))
    }
}
