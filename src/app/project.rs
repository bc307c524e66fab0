//! The settings and agents that apply here and now. They are loaded for each call, so an edit needs
//! no restart, and this is the one place where a project's files meet the trust gate.

use std::collections::BTreeMap;

use super::Call;
use super::offer::{describe_features, describe_modes, describe_offer, fingerprint};
use crate::base::diagnostic::Diagnostic;
use crate::features::agents::folders::{self, Found};
use crate::features::agents::{Agent, Catalog, Scope};
use crate::features::memory::location;
use crate::features::prompts::modes::{ModeFile, Modes};
use crate::features::routes::plan::gate::Policy;
use crate::features::routes::run::{history, migration};
use crate::host::HostResult;
use crate::host::session::GetFacts;
use crate::kernel::config::consult::ConsultConfig;
use crate::kernel::config::environment::Environment;
use crate::kernel::config::{Config, Stack};
use crate::kernel::layout::Layout;
use crate::kernel::trust::{Asking, Offer, Record, Verdict};

pub const CONFIG_FILE: &str = "config.json";

pub struct Project {
    pub layout: Layout,
    pub environment: Environment,
    pub config: Config,
    pub consult: ConsultConfig,
    /// The files that those two come from.
    pub settings: Stack<Config>,
    pub consult_settings: Stack<ConsultConfig>,
    pub policy: Policy,
    pub catalog: Catalog,
    /// Those of the project's folders that apply.
    pub modes: Modes,
    /// The keys of those that do not.
    pub ignored_modes: Vec<String>,
    pub trust: Verdict,
    /// What the project's files would change if they were trusted.
    pub ignored: Vec<String>,
    /// Stored runs that are not shown, because they came with the repository.
    pub ignored_runs: Vec<String>,
    /// The folders of the features that are not used, for the same reason.
    pub ignored_features: Vec<String>,
    /// Where the project's memory is. Nothing unless the call said that it needs memory.
    pub memory_home: Option<Layout>,
    /// Whether that store came with the repository and is not trusted.
    pub ignores_memory: bool,
    pub diagnostics: Vec<Diagnostic>,
}

/// How much a call needs, each with all before it. Finding out who wrote stored state starts git.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Need {
    Agents,
    Memory,
    Artifacts,
    Runs,
}

impl Call<'_> {
    pub(super) async fn layout(&self) -> HostResult<Layout> {
        Layout::find(&self.host, self.host.request(GetFacts).await?).await
    }

    pub(super) async fn project(&self, need: Need, asking: Asking) -> HostResult<Project> {
        let host = &self.host;
        let environment = Environment::read(host).await?;
        let layout = self.layout().await?;
        if !self.app.is_migrated.get() {
            let is_done = migration::move_out_of_project(host, &layout).await;
            // Nothing can leave a read-only project, however often it is tried.
            self.app.is_migrated.set(is_done || layout.has_read_only_state(host).await);
        }
        let mut diagnostics = Vec::new();
        let record = Record::load(host, &layout).await.unwrap_or_else(|error| {
            diagnostics.push(Diagnostic::new(&error.path, error.problem));
            Record::default()
        });
        let files = [layout.user_file(CONFIG_FILE), layout.project_file(CONFIG_FILE)];
        let settings = Stack::<Config>::load(host, files, &record.own_settings, &mut diagnostics).await;
        let (mut on_top, environment_problems) = environment.layer();
        on_top.change(self.app.session_settings.borrow().settings());
        diagnostics.extend(environment_problems);
        let (user_config, if_trusted) = (settings.of_user(), settings.merged(true, Some(&on_top)));
        let consult = if user_config.features.consult || if_trusted.features.consult {
            let files = [layout.consult_file(), layout.project_consult_file()];
            Stack::<ConsultConfig>::load(host, files, &BTreeMap::new(), &mut diagnostics).await
        } else {
            Stack::default()
        };

        let mut found = Found::default();
        self.app.agent_files.load(host, &folders::project_folders(&layout), &mut found).await;
        let has_modes = user_config.features.modes || if_trusted.features.modes;
        let mut modes = if has_modes { Modes::of_project(host, &layout).await } else { Modes::default() };
        let is_users_own = |file: &ModeFile| {
            record.own_settings.get(&own_mode_setting(&file.path)).is_some_and(|it| *it == file.digest)
        };
        let foreign_modes: Vec<_> =
            modes.files.iter().filter(|file| file.mode.is_some() && !is_users_own(file)).cloned().collect();
        let tracked_runs = if need == Need::Runs { history::tracked_ids(host, &layout).await } else { Vec::new() };
        let tracked_features =
            if need >= Need::Artifacts { self.app.features.tracked(host, &layout).await } else { Vec::new() };
        let (mut memory_home, mut has_tracked_memory) = (None, false);
        if need >= Need::Memory && (if_trusted.features.memory || user_config.features.memory) {
            let home = memory_home.insert(location::home(host, &layout).await);
            has_tracked_memory = self.app.memory.tracking.is_tracked(host, home).await;
        }
        let built_in = Catalog::new(Vec::new());
        let consult_changes = consult.changes.iter().map(|change| format!("advisors: {change}"));
        let mut changes: Vec<String> = settings.changes.iter().cloned().chain(consult_changes).collect();
        changes.extend(describe_modes(&foreign_modes, &layout));
        changes.extend(describe_offer(&found, &built_in, &tracked_runs));
        changes.extend(describe_features(&tracked_features));
        changes.extend(
            has_tracked_memory.then(|| "a memory store tracked in git, whose notes would reach your models".into()),
        );
        let sensitive =
            consult.sensitive.lines().fold(settings.sensitive.clone(), |all, line| all + "consult." + line + "\n");
        let offer = Offer { changes, fingerprint: fingerprint(sensitive, &found, &built_in) };

        // A project that has switched Chalin off has nothing to ask about on a prompt.
        let may_be_on = if_trusted.enabled && (if_trusted.features.routes || if_trusted.features.memory)
            || !consult.changes.is_empty()
            || !foreign_modes.is_empty();
        let asking = if asking == Asking::BeforePrompt && !may_be_on { Asking::Never } else { asking };
        let decision = self.cancel.guard(self.app.trust.decide(host, &layout, &offer, &record, asking)).await;
        let trust = decision.unwrap_or(Verdict::Unanswered);

        let (mut more_folders, mut ignored_modes) = (Vec::new(), Vec::new());
        if trust.applies() {
            more_folders = folders::configured_folders(&layout, Scope::Project, &settings.of_project().agents.paths);
        } else {
            found = Found::problems_of(found);
            modes.files.retain(|file| file.mode.is_none() || is_users_own(file));
            ignored_modes.extend(foreign_modes.iter().map(|file| file.name.clone()));
        }
        let configured = folders::configured_folders(&layout, Scope::User, &user_config.agents.paths);
        for folder in more_folders.iter().chain(&configured) {
            if host.stat(folder.path()).await.is_ok_and(|entry| entry.is_none()) {
                diagnostics
                    .push(Diagnostic::new(folder.path(), "agents.paths names this folder, but it is not there."));
            }
        }
        more_folders.extend(folders::user_folders(&layout).into_iter().chain(configured));
        self.app.agent_files.load(host, &more_folders, &mut found).await;

        let mut config = settings.merged(trust.applies(), Some(&on_top));
        if layout.facts.lacks_network {
            config.keep_off_the_network();
        }
        let mut lost_denials = settings.lost_denials.clone();
        lost_denials.iter_mut().for_each(|lost| lost.file = layout.display(&lost.file));
        if !lost_denials.is_empty() {
            // A run that was approved with the denials in force must pass the gate again to be resumed.
            self.app.dispatch.approved.borrow_mut().clear();
        }
        let (policy, approve_problem) = Policy::new(&config, &environment, &layout.facts, lost_denials);
        diagnostics.extend(approve_problem.into_iter().chain(found.diagnostics));
        diagnostics.extend(crate::features::web::host_problems(&config.web));
        diagnostics.iter_mut().for_each(|diagnostic| diagnostic.source = layout.display(&diagnostic.source));
        let (ignored, ignored_runs, ignored_features) =
            if trust.applies() { Default::default() } else { (offer.changes, tracked_runs, tracked_features) };
        Ok(Project {
            layout,
            environment,
            config,
            consult: consult.merged(trust.applies(), None),
            settings,
            consult_settings: consult,
            policy,
            catalog: Catalog::new(found.agents),
            modes,
            ignored_modes,
            trust,
            ignored,
            ignored_runs,
            ignored_features,
            memory_home,
            ignores_memory: has_tracked_memory && !trust.applies(),
            diagnostics,
        })
    }
}

/// Under this key the record of trust has the hash of a mode that the user saved through our editor.
pub fn own_mode_setting(path: &str) -> String {
    format!("mode:{path}")
}

impl Project {
    pub fn source_of(&self, agent: &Agent) -> String {
        if agent.scope == Scope::BuiltIn { agent.qualified_name() } else { self.layout.display(&agent.path) }
    }

    /// A sentence on what is ignored and why, if anything is.
    pub fn ignored_note(&self) -> Option<String> {
        (!self.ignored.is_empty())
            .then(|| format!("This project's own Chalin files are ignored, because {}.", self.trust.explanation()))
    }
}
