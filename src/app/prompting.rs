//! The mode and the profile of the current branch, on their way into each request.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde::Deserialize;
use ts_rs::TS;

use super::project::{Need, Project};
use super::tools::ROUTE;
use super::{Call, CallError};
use crate::base::text;
use crate::features::agents::Agent;
use crate::features::prompts::composer::{self, Layers, PromptEdits};
use crate::features::prompts::modes::selection::Selection;
use crate::features::prompts::modes::{self, Key, Mode, Modes, Strategy};
use crate::features::prompts::profiles::{self, ToolLimits};
use crate::host::HostResult;
use crate::host::primary::{Configure, IsBusy, WaitUntilIdle};
use crate::host::ui::SetStatus;
use crate::kernel::config::environment::MODE;
use crate::kernel::trust::{Asking, Verdict};
use crate::view::Screen;

#[derive(Default)]
pub struct Stage {
    /// The profile of the branch that Pi is on, for when it moves to another.
    profile: RefCell<profiles::State>,
    /// What that profile allows, as of the last prompt or switch.
    limits: RefCell<Option<Rc<ToolLimits>>>,
    /// What the run that is starting must carry, if a mode or a profile is in force.
    starting: RefCell<Option<PromptEdits>>,
    /// The footer's texts for the mode and the profile.
    footer: RefCell<[Option<String>; 2]>,
}

/// Every extension has had its say on the prompt, and the first request is about to go.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RunStart {
    system_prompt: String,
    /// Whether an extension has put a text of its own in place of Pi's.
    is_forced: bool,
    /// The prompt with a mode's base, as the host rendered it before later extensions had their say.
    #[ts(optional)]
    early_rendering: Option<String>,
}

impl Call<'_> {
    pub(super) async fn modes_obstacle(&self, project: &Project) -> Option<&'static str> {
        match (project.config.features.modes, self.taken_names().await.contains("/mode")) {
            (false, _) => Some("Modes are switched off: features.modes is false in Chalin's config."),
            (_, true) => Some("Another extension has /mode, so Chalin leaves modes to it."),
            _ => None,
        }
    }

    pub(super) async fn profiles_obstacle(&self, project: &Project) -> Option<&'static str> {
        match (project.config.features.profiles, self.taken_names().await.contains("/agent")) {
            (false, _) => Some("Profiles are switched off: features.profiles is false in Chalin's config."),
            (_, true) => Some("Another extension has /agent, so Chalin leaves profiles to it."),
            _ => None,
        }
    }

    pub(super) async fn modes(&self, project: &Project) -> Modes {
        let mut modes = Modes::of_user(&self.host, &project.layout).await;
        modes.files.extend(project.modes.files.iter().cloned());
        modes.diagnostics.extend(project.modes.diagnostics.iter().cloned());
        modes.diagnostics.iter_mut().for_each(|problem| problem.source = project.layout.display(&problem.source));
        modes
    }

    /// For what must not happen in the middle of a run.
    pub(super) async fn wait_until_idle(&self, what: &str) -> HostResult<()> {
        if self.host.request(IsBusy).await? {
            self.host.show(Screen::info(format!("{what} when the agent has finished. Esc stops it now.")));
            self.host.request(WaitUntilIdle).await?;
        }
        Ok(())
    }

    /// `PI_MODE` wins over what the session has saved.
    pub(super) async fn start_with_mode_of_environment(&self, project: &Project) -> HostResult<()> {
        let Some(typed) = project.environment.get(MODE) else { return Ok(()) };
        if self.modes_obstacle(project).await.is_some() {
            return Ok(());
        }
        let modes = self.modes(project).await;
        // The question of trust comes with the first prompt.
        let may_come = project.trust == Verdict::Unanswered
            && project.ignored_modes.iter().any(|key| key.eq_ignore_ascii_case(typed));
        let key = Key::parse(&typed.to_lowercase()).ok().filter(|_| may_come || modes.get(typed).is_some());
        if key.is_none() && !modes::means_no_mode(typed) {
            self.host.show(
                Screen::warning(format!("{MODE} is ignored, and Pi's own prompt is used."))
                    .text(project.why_no_mode(&modes, typed)),
            );
        }
        Selection::save(&self.host, key.as_ref()).await
    }

    pub(super) async fn on_branch_change(&self, (): ()) -> Result<(), CallError> {
        // Their advice would be about the branch that was left.
        self.stop_consults();
        let project = self.project(Need::Agents, Asking::Never).await?;
        if self.profiles_obstacle(&project).await.is_none() {
            let left = self.app.stage.profile.take();
            profiles::State::load(&self.host).await.arrive_from(&self.host, &left).await?;
        }
        self.arrive(&project).await?;
        Ok(())
    }

    /// Brings the tools and the footer in line with the branch.
    pub(super) async fn select(&self, project: &Project) -> HostResult<Layers> {
        let (mut layers, can_route) = self.follow_branch(project, false).await?;
        layers.guidance = can_route.then(|| composer::guidance(project.config.autonomy, &project.catalog));
        Ok(layers)
    }

    /// The same for a session or a branch that has just been opened, and has no prompt to compose yet.
    pub(super) async fn arrive(&self, project: &Project) -> HostResult<()> {
        self.follow_branch(project, true).await.map(drop)
    }

    /// Also says whether the primary agent can route.
    async fn follow_branch(&self, project: &Project, is_arrival: bool) -> HostResult<(Layers, bool)> {
        let mut tools = self.offer_tools(project).await?;
        let mode = self.selected_mode(project).await;
        let mut state = match self.profiles_obstacle(project).await {
            None => profiles::State::load(&self.host).await,
            Some(_) => profiles::State::default(),
        };
        let profile = self.active_profile(project, &mut state).await?;
        if is_arrival && let Some(unsaved) = profiles::State::unsaved_tools(&self.host).await {
            tools = self.host.request(Configure { tools: Some(unsaved), ..Configure::default() }).await?.active_tools;
        }
        if state.active.is_some() {
            tools = state.hold_tools(&self.host, profile.as_deref()).await?.unwrap_or(tools);
        }
        let name = profile.as_ref().map(|agent| agent.name.clone());
        let name = name.or(state.active.as_ref().map(|active| format!("{} (unreadable)", active.name)));
        *self.app.stage.limits.borrow_mut() = ToolLimits::of(&state, profile.as_ref()).map(Rc::new);
        *self.app.stage.profile.borrow_mut() = state;

        let footer = [
            ("chalin-mode", mode.as_ref().map(|mode| format!("mode: {}", mode.key))),
            ("session-agent", name.map(|name| format!("agent: {}", text::printable(&name)))),
        ];
        for (shown, (key, text)) in self.app.stage.footer.borrow_mut().iter_mut().zip(footer) {
            if *shown != text {
                self.host.notify(SetStatus { key, text: text.clone() });
                *shown = text;
            }
        }
        let can_route = tools.iter().any(|tool| tool == ROUTE);
        Ok((Layers { mode, profile, guidance: None }, can_route))
    }

    pub(super) fn limits_tools(&self) -> bool {
        self.app.stage.limits.borrow().is_some()
    }

    /// A host asks only while there are limits, so their absence means that a trap has taken them.
    async fn tool_limits(&self) -> HostResult<Option<Rc<ToolLimits>>> {
        if !self.limits_tools() {
            self.select(&self.project(Need::Agents, Asking::Never).await?).await?;
        }
        Ok(self.app.stage.limits.borrow().clone())
    }

    /// Those of these tools that the primary agent may neither be offered nor call, each with its refusal.
    pub(super) async fn refused_tools(&self, tools: Vec<String>) -> Result<BTreeMap<String, String>, CallError> {
        let Some(limits) = self.tool_limits().await? else { return Ok(BTreeMap::new()) };
        Ok(limits.refusals(&self.host, tools).await?)
    }

    /// Between two turns. A run in the background may be using a tool that the profile lacks, so it is left active then.
    pub(super) async fn withdraw_tools(&self, (): ()) -> Result<(), CallError> {
        if let Some(limits) = self.tool_limits().await?
            && self.app.runs.live.ids().is_empty()
        {
            let mut state = self.app.stage.profile.borrow().clone();
            limits.withdraw_others(&self.host, &mut state).await?;
            *self.app.stage.profile.borrow_mut() = state;
        }
        Ok(())
    }

    async fn selected_mode(&self, project: &Project) -> Option<Rc<Mode>> {
        if self.modes_obstacle(project).await.is_some() {
            return None;
        }
        let key = Selection::load(&self.host).await.key?;
        let modes = self.modes(project).await;
        let mode = modes.get(&key).map(|(mode, _)| mode.clone());
        match &mode {
            None if project.trust == Verdict::Unanswered && project.ignored_modes.contains(&key) => {}
            None => self.warn_once(
                "The selected mode is not in force, so Pi's own prompt is used.",
                &project.why_no_mode(&modes, &key),
            ),
            Some(mode) if mode.strategy == Strategy::ReplaceFinal => self.warn_once(
                &format!("The mode \"{key}\" is the whole system prompt."),
                "Your profile's text and Chalin's routing guidance are left out, as is all that Pi would add.",
            ),
            Some(_) => {}
        }
        if let Some(file) = modes.file_of(&key).filter(|file| mode.is_some() && file.mode.is_none()) {
            self.tell_once(modes.problems_of(file).map(ToString::to_string));
        }
        mode
    }

    /// A profile whose file is gone is cleared. One that only cannot be read keeps its limits.
    async fn active_profile(&self, project: &Project, state: &mut profiles::State) -> HostResult<Option<Rc<Agent>>> {
        let Some(active) = state.active.clone() else { return Ok(None) };
        let agent = active.find(&self.host, &project.catalog).await;
        let file = project.layout.display(&active.path);
        if agent.is_none() && self.host.stat(&active.path).await?.is_none() {
            *state = state.clear(&self.host, false).await?.state;
            let screen =
                Screen::warning(format!("The profile \"{}\" is cleared, because {file} is gone.", active.name));
            self.host.show(if state.tools.is_some() {
                screen.actions([("/agent reset", "restores the tools too")])
            } else {
                screen
            });
        } else if agent.is_none() {
            let cause = format!(
                "{file} is broken, not trusted or in no agent folder. /chalin status says more, and /agent reset drops it."
            );
            self.warn_once(&format!("The text of the profile \"{}\" is not in force.", active.name), &cause);
        }
        Ok(agent)
    }

    pub(super) async fn edits_for_run(&self, layers: Layers, forced: Option<String>) -> PromptEdits {
        let edits = layers.compose();
        let has_selection = layers.mode.is_some() || layers.profile.is_some();
        *self.app.stage.starting.borrow_mut() = has_selection.then(|| edits.clone());
        match forced {
            Some(forced) => PromptEdits { system_prompt: Some(self.merge(&edits, forced).await), ..edits },
            None => edits,
        }
    }

    /// The prompt to send, or nothing to leave it to Pi. A prompt that is not forced yet stays so, because
    /// Pi sends a changed section as a patch, whereas a change in a forced prompt loses the provider's cache.
    pub(super) async fn on_run_start(&self, run: RunStart) -> Result<Option<String>, CallError> {
        let Some(mut edits) = self.app.stage.starting.take().filter(|_| run.is_forced) else { return Ok(None) };
        let mut prompt = run.system_prompt;
        if let Some(early) = run.early_rendering.filter(|early| prompt.contains(early)) {
            // The early rendering lacks the sections of later extensions.
            prompt = prompt.replacen(&early, &edits.render(&self.host).await?, 1);
        }
        // The base was put in when the prompt started, so only an extension's removal of it is left to mend.
        edits.base.take_if(|base| prompt.contains(base.as_str()));
        Ok(Some(self.merge(&edits, prompt).await))
    }

    async fn merge(&self, edits: &PromptEdits, forced: String) -> String {
        let merged = edits.merge_into(&self.host, forced).await;
        if !merged.is_as_meant {
            self.warn_once(
                "Another extension has replaced the system prompt.",
                "The mode could not take the place of Pi's base, so its text is added at the end.",
            );
        }
        merged.prompt
    }

    fn warn_once(&self, title: &str, text: &str) {
        if self.app.told.borrow_mut().insert(format!("{title} {text}")) {
            self.host.show(Screen::warning(title).text(text));
        }
    }
}

impl Project {
    pub(super) fn why_no_mode(&self, modes: &Modes, key: &str) -> String {
        let distrust = self.ignored_note().filter(|_| self.ignored_modes.iter().any(|it| it.eq_ignore_ascii_case(key)));
        distrust.unwrap_or_else(|| modes.why_not(key))
    }
}
