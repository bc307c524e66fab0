//! Routes and their runs as the user and the primary agent meet them.

mod accept;
mod activity;
mod activity_panel;
mod again;
mod apply;
mod attempts_panel;
mod carrying_out;
mod clean;
mod commands;
mod compare;
mod continuing;
mod control;
mod cost;
mod diff;
mod diff_panel;
mod excerpt;
mod export;
mod foreground;
mod health;
mod masking;
mod outcome;
mod placement;
mod recent_runs;
mod rendering;
mod resuming;
mod revising;
mod routing;
mod running;
mod save;
mod saved_loading;
mod saved_routes;
mod score;
mod search_tools;
mod step_panel;
mod step_tools;
mod stored_runs;
mod tools;
mod transcript;
mod undo;
mod undo_choice;
mod verbs;

use std::cell::Cell;

use async_trait::async_trait;

pub use self::activity_panel::{ACTIVITY_LABEL, RunPanel, run_row};
pub use self::diff::{MAX_PAGED_DIFF_BYTES, UNPINNED_HEADING, interruptions, run_diff_command, show_diff};
pub use self::foreground::pass_on_typed;
pub use self::masking::safeguards_without_shell;
pub use self::running::{Settling, on_settling, run_in_background};
pub use self::stored_runs::{find_run, run_ids, run_state};
pub use self::undo::{find_relocations, names_a_run, run_undo_command};
pub use self::undo_choice::Choice as UndoChoice;
pub use self::verbs::stored_ids;
use crate::base::text;
use crate::features::guard::settings::Safety;
use crate::features::routes::plan::gate::{APPROVE_FLAG, Gate, Policy};
use crate::features::routes::run::state::RunState;
use crate::features::routes::run::{Runs, history, migration};
use crate::features::sandbox::Probes;
use crate::features::workspace::Workspace;
use crate::host::HostResult;
use crate::kernel::feature::{
    Affected, Area, Checkup, Context, Feature, FlagSpec, HomeEntry, MessageKind, Need, Project, Prompt, Survey, Tool,
    Verb,
};
use crate::kernel::layout::Layout;

#[derive(Default)]
pub struct RoutesFeature {
    gate: Gate,
    runs: Runs,
    sandboxes: Probes,
    dispatch: running::Dispatch,
    comparisons: compare::Comparisons,
    /// Whether nothing is left in the project that an earlier version stored and that can be moved.
    is_migrated: Cell<bool>,
}

/// The stored runs that are not shown, because they came with a repository that is not trusted.
struct IgnoredRuns {
    ids: Vec<String>,
}

/// The main tree, shared with this Pi's runs.
pub fn workspace_for_checkpoints<'a>(cx: &'a Context, layout: &'a Layout) -> Workspace<'a> {
    Workspace::for_checkpoints(&cx.host, layout, &cx.feature::<RoutesFeature>().runs.workspace)
}

impl RoutesFeature {
    pub fn live_ids(&self) -> Vec<String> {
        self.runs.live.ids()
    }

    pub fn live_runs(&self) -> Vec<RunState> {
        self.runs.live.states("")
    }

    pub fn has_standing_approvals(&self) -> bool {
        self.gate.has_standing_approvals()
    }
}

#[async_trait(?Send)]
impl Feature for RoutesFeature {
    fn tools(&self) -> Vec<Tool> {
        tools::all()
    }

    fn verbs(&self) -> Vec<Verb> {
        verbs::all()
    }

    fn flags(&self) -> Vec<FlagSpec> {
        vec![FlagSpec {
            name: APPROVE_FLAG,
            description: "Approve Chalin's routes up to this risk: low, medium or high",
        }]
    }

    fn messages(&self) -> Vec<MessageKind> {
        rendering::messages()
    }

    async fn home_entry(&self, cx: &Context, project: &Project) -> Option<HomeEntry> {
        Some(activity_panel::home_entry(cx, project).await)
    }

    async fn check(&self, cx: &Context, project: &Project, checkup: &mut Checkup) -> HostResult<()> {
        let Project { layout, environment, config, .. } = project;
        checkup.of(Area::Tools).extend(search_tools::check(&cx.host, layout, environment).await);
        if !layout.facts.lacks_processes {
            let sandbox = self.sandboxes.sandbox(&cx.host, layout, config.group::<Safety>().sandbox, false).await;
            checkup.of(Area::Sandbox).push(sandbox.finding());
            checkup.of(Area::Git).extend(health::check_workspace(cx, project).await);
        }
        Ok(())
    }

    async fn before_load(&self, cx: &Context, layout: &Layout) {
        if !self.is_migrated.get() {
            let is_done = migration::move_out_of_project(&cx.host, layout).await;
            // Nothing can leave a read-only project, however often it is tried.
            self.is_migrated.set(is_done || layout.has_read_only_state(&cx.host).await);
        }
    }

    async fn survey(&self, cx: &Context, survey: &mut Survey<'_>) {
        let ids =
            if survey.need == Need::Runs { history::tracked_ids(&cx.host, survey.layout).await } else { Vec::new() };
        if !ids.is_empty() {
            survey.would_change(
                Affected::StoredWork,
                [format!("{} {}", text::count(ids.len(), "stored run"), survey.layout.origin())],
            );
        }
        survey.parts.insert(IgnoredRuns { ids });
        saved_loading::survey(&cx.host, survey).await;
    }

    async fn apply_trust(&self, cx: &Context, project: &mut Project) {
        saved_loading::apply_trust(&cx.host, project).await;
        if project.trust.applies() {
            project.parts.get_mut::<IgnoredRuns>().ids.clear();
        }
        let mut lost_denials = project.settings.lost_denials.clone();
        lost_denials.iter_mut().for_each(|lost| lost.file = project.layout.display(&lost.file));
        if !lost_denials.is_empty() {
            // A run that was approved with the denials in force must pass the gate again to be resumed.
            self.dispatch.approved.borrow_mut().clear();
        }
        let (policy, problem) = Policy::new(&project.config, &project.environment, &project.layout.facts, lost_denials);
        project.diagnostics.extend(problem);
        project.parts.insert(policy);
    }

    fn on_session_end(&self) {
        self.runs.is_session_ending.set(true);
    }

    fn stop(&self) -> Option<String> {
        self.comparisons.stop().then(|| "the comparison".into())
    }

    fn on_user_prompt(&self) {
        self.gate.begin_prompt();
    }

    async fn on_prompt_start(&self, cx: &Context, project: &Project, prompt: &mut Prompt<'_>) {
        if prompt.text.is_some() && prompt.can_route {
            prompt.notice = stored_runs::notice_of_runs(cx, project).await;
        }
    }
}
