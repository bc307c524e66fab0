//! Modes and profiles as the user meets them, and their way into each request.

mod after_plan;
mod mode;
mod mode_files;
mod profile;
mod prompting;

use std::cell::RefCell;
use std::rc::Rc;

use async_trait::async_trait;

pub use self::after_plan::{note_reply, offer_plan};
use self::mode::open_modes;
pub use self::prompting::{
    RunStart, apply_selection, edits_for_run, has_tool_limits, on_run_start, refused_tools, tell_of_lost_limits,
    withdraw_tools,
};
use self::prompting::{arrive, profiles_obstacle, start_with_mode_of_environment};
use crate::base::{path, text};
use crate::features::prompts::composer::PromptEdits;
use crate::features::prompts::modes::selection::Selection;
use crate::features::prompts::modes::{ModeFile, Modes};
use crate::features::prompts::profiles;
use crate::features::prompts::profiles::ToolLimits;
use crate::host::HostResult;
use crate::host::cancel::Cancel;
use crate::kernel::feature::{Affected, Area, Checkup, Command, Context, Feature, Need, Project, Prompt, Survey};
use crate::kernel::layout::Layout;
use crate::kernel::trust::Asking;
use crate::view::Screen;

#[derive(Default)]
pub struct PromptsFeature {
    /// The profile of the branch that Pi is on, for when it moves to another.
    profile: RefCell<profiles::State>,
    /// What that profile allows, as of the last prompt or switch.
    limits: RefCell<Option<Rc<ToolLimits>>>,
    /// What the run that is starting must carry, if a mode or a profile is in force.
    starting: RefCell<Option<PromptEdits>>,
    /// The footer's texts for the mode and the profile.
    footer: RefCell<[Option<String>; 2]>,
    /// The key of the mode in which the primary agent's latest run began.
    run_mode: RefCell<Option<String>>,
    /// Withdraws the offer to carry out a plan.
    plan_offer: RefCell<Cancel>,
}

/// The modes in the project's folders.
struct ProjectModes {
    applied: Modes,
    /// The keys of those that do not apply, because the project is not trusted.
    ignored: Vec<String>,
    /// The mode files that the user did not write through our editor.
    foreign: Vec<Rc<ModeFile>>,
}

#[async_trait(?Send)]
impl Feature for PromptsFeature {
    fn commands(&self) -> Vec<Command> {
        let any_mode = async |cx: &Context, typed: &str| mode::complete_mode(cx, typed, false).await;
        let own_mode = async |cx: &Context, typed: &str| mode::complete_mode(cx, typed, true).await;
        vec![
            Command::new(
                "agent",
                "Give the primary agent a profile: a name, show, clear or reset",
                profile::profile_command,
            )
            .with_usages(&profile::VERBS.map(|(verb, summary)| (verb, "", summary)))
            .completed_by(profile::complete_profile),
            with_modes("mode", "Switch the prompt mode: a key, or off", Asking::IfUnanswered, mode::mode_command)
                .completed_by(any_mode),
            with_modes(
                "mode-status",
                "Show the active mode, the others, and any problems",
                Asking::Never,
                mode::mode_status,
            ),
            with_modes(
                "mode-preview",
                "Show the system prompt that a mode would send",
                Asking::IfUnanswered,
                mode::mode_preview,
            )
            .completed_by(any_mode),
            with_modes("mode-new", "Write a new mode: [--project] <key>", Asking::IfUnanswered, mode_files::new_mode),
            with_modes("mode-edit", "Change a mode of your own", Asking::IfUnanswered, mode_files::edit_mode)
                .completed_by(own_mode),
            with_modes("mode-delete", "Delete a mode of your own", Asking::IfUnanswered, mode_files::delete_mode)
                .completed_by(own_mode),
        ]
    }

    async fn check(&self, _cx: &Context, project: &Project, checkup: &mut Checkup) -> HostResult<()> {
        checkup.add_broken_files(Area::Config, &project.part::<ProjectModes>().applied.diagnostics);
        Ok(())
    }

    async fn survey(&self, cx: &Context, survey: &mut Survey<'_>) {
        let has_modes = survey.may_be_on(|config| config.features.modes);
        let found = if has_modes { Modes::of_project(&cx.host, survey.layout).await } else { Modes::default() };
        let is_users_own = |file: &ModeFile| {
            survey.record.own_settings.get(&own_mode_setting(&file.path)).is_some_and(|it| *it == file.hash)
        };
        let foreign: Vec<_> =
            found.files.iter().filter(|file| file.mode.is_some() && !is_users_own(file)).cloned().collect();
        survey.bears_on_prompts |= !foreign.is_empty();
        survey.would_change(Affected::Prompts, describe_modes(&foreign, survey.layout));
        survey.parts.insert(ProjectModes { applied: found, ignored: Vec::new(), foreign });
    }

    async fn apply_trust(&self, _cx: &Context, project: &mut Project) {
        if !project.trust.applies() {
            let ProjectModes { applied, ignored, foreign } = project.parts.get_mut();
            applied.files.retain(|file| !foreign.iter().any(|other| Rc::ptr_eq(file, other)));
            ignored.extend(foreign.iter().map(|file| file.name.clone()));
        }
    }

    async fn on_session_start(&self, cx: &Context, project: &Project, is_fresh: bool) -> HostResult<()> {
        if is_fresh {
            start_with_mode_of_environment(cx, project).await?;
        }
        arrive(cx, project).await
    }

    async fn on_prompt_start(&self, cx: &Context, _project: &Project, _prompt: &mut Prompt<'_>) {
        self.plan_offer.take().cancel();
        self.run_mode.replace(Selection::load(&cx.host).await.key);
    }

    async fn on_branch_change(&self, cx: &Context) -> HostResult<()> {
        self.plan_offer.take().cancel();
        let project = cx.project(Need::Agents, Asking::Never).await?;
        if profiles_obstacle(cx, &project).await.is_none() {
            let left = self.profile.take();
            profiles::State::load(&cx.host).await.arrive_from(&cx.host, &left).await?;
        }
        arrive(cx, &project).await
    }

    async fn on_settings_saved(&self, cx: &Context, project: &Project) -> HostResult<()> {
        apply_selection(cx, project).await.map(drop)
    }
}

/// A command that works on the modes, and says so if they are switched off.
fn with_modes(
    name: &'static str,
    description: &'static str,
    asking: Asking,
    run: impl AsyncFn(&Context, &Project, &Modes, &str) -> HostResult<Option<Screen>> + Copy + 'static,
) -> Command {
    Command::new(name, description, async move |cx, typed| match open_modes(cx, asking).await? {
        Ok((project, modes)) => run(cx, &project, &modes, typed).await,
        Err(obstacle) => Ok(Some(obstacle)),
    })
}

/// Under this key the record of trust has the hash of a mode that the user saved through our editor.
pub fn own_mode_setting(path: &str) -> String {
    format!("mode:{path}")
}

pub fn describe_modes(files: &[Rc<ModeFile>], layout: &Layout) -> Vec<String> {
    let folder_of = |file: &Rc<ModeFile>| layout.display(path::parent(&file.path).unwrap_or_default());
    let by_folder = files.chunk_by(|a, b| folder_of(a) == folder_of(b));
    let line = |files: &[Rc<ModeFile>]| {
        format!(
            "the prompt modes in {}: {}",
            folder_of(&files[0]),
            text::short_list(files.iter().map(|file| &file.name), 12)
        )
    };
    by_folder.map(line).collect()
}
