//! `/chalin diff` and `/chalin undo`.

use serde_json::json;

use crate::app::Call;
use crate::app::project::{Need, Project};
use crate::base::text;
use crate::host::HostResult;
use crate::host::session::{Delivery, Post};
use crate::host::ui::Card;
use crate::run::claim::Claim;
use crate::run::history;
use crate::run::state::RunState;
use crate::step::{Event, Status};
use crate::trust::Asking;
use crate::view::Screen;
use crate::workspace::merge::Outcome;
use crate::workspace::patch::{Patch, Patches};
use crate::workspace::{Failure, Workspace};

const MAX_DIFF_BYTES: usize = 200_000;
const MAX_PAGED_DIFF_BYTES: usize = 2_000_000;

fn lost(failure: Failure) -> String {
    format!(
        "{failure}. A run's files are kept in Chalin's cache, so this fails if that was cleared or the project has moved."
    )
}

/// What the journal of a killed Pi cannot tell.
fn interruptions(run: &RunState) -> impl Iterator<Item = String> {
    let unseen = run.each_step().filter(|(_, step)| step.changes.partial).map(|(planned, _)| {
        format!("{} may have changed more, which is not covered. Check with git status.", planned.label())
    });
    unseen.chain(run.unended_writers().map(|(planned, step)| match &step.worktree {
        Some((worktree, _)) => format!("{} has not ended. Its unmerged work is in {worktree}.", planned.label()),
        None => format!(
            "{} has not ended, so what its last call changed is not covered. Check with git status.",
            planned.label()
        ),
    }))
}

impl Call<'_> {
    pub(super) async fn diff(&self, wanted: &str) -> HostResult<Option<Screen>> {
        let project = self.project(Need::Runs, Asking::IfUnanswered).await?;
        let diff = match self.run_with_changes(&project, wanted, RunState::has_diff).await {
            Ok(run) => self.diff_of(&project, &run).await,
            Err(screen) => Err(screen),
        };
        let card = |(screen, diff): (Screen, String)| {
            let diff = text::printable(&text::clip_middle(&diff, MAX_DIFF_BYTES));
            self.host.notify(Card { text: screen.to_text(), diff, ..Card::default() })
        };
        Ok(diff.map(card).err())
    }

    /// Takes each patch with its heading.
    pub(super) async fn diff_text<'a>(
        &self,
        project: &Project,
        patches: impl Iterator<Item = (String, &'a Patch)>,
    ) -> Result<String, String> {
        let (workspace, mut diff) =
            (Workspace::new(&self.host, &project.layout, &self.app.runs.workspace), String::new());
        for (heading, patch) in patches {
            diff.extend([heading, workspace.diff(patch).await.map_err(lost)?]);
        }
        Ok(text::clip_middle(&diff, MAX_PAGED_DIFF_BYTES).into_owned())
    }

    /// What there is to say of a run's changes, and their diff.
    pub(in crate::app) async fn diff_of(&self, project: &Project, run: &RunState) -> Result<(Screen, String), Screen> {
        let workspace = Workspace::new(&self.host, &project.layout, &self.app.runs.workspace);
        let id = &run.header.id;
        let unmerged = run.each_step().filter_map(|(planned, step)| {
            Some((format!("Not merged, from {}:\n", planned.label()), &step.unmerged.as_ref()?.patch))
        });
        let diff =
            self.diff_text(project, run.patches.each().iter().map(|patch| (String::new(), patch)).chain(unmerged));
        let diff =
            diff.await.map_err(|why| Screen::error(format!("The diff of run {id} cannot be shown.")).text(why))?;
        let undone = if run.is_undone() { " It has been undone." } else { "" };
        let changes = workspace.summarize(&run.patches).await;
        let changes = if run.unrecorded.is_some() { &run.changes } else { &changes };
        let screen = Screen::info(format!("Run {id}: {}", text::one_line(&run.header.route.task, 80)))
            .text(format!("{}{undone}", changes.describe(30)))
            .bullets("", run.unrecorded.iter().map(|cause| format!("Some changes have no diff, because {cause}.")))
            .bullets("", interruptions(run));
        Ok((screen, diff))
    }

    pub(super) async fn undo(&self, wanted: &str) -> HostResult<Option<Screen>> {
        let project = self.project(Need::Runs, Asking::IfUnanswered).await?;
        let (host, workspace) = (&self.host, Workspace::new(&self.host, &project.layout, &self.app.runs.workspace));
        let id = match self.run_with_changes(&project, wanted, |run| run.has_changes()).await {
            Ok(run) if run.status() == Status::Running => {
                return Ok(Some(
                    Screen::error(format!("Run {} is still running.", run.header.id))
                        .actions([("/chalin stop", "pauses it")]),
                ));
            }
            Ok(run) => run.header.id,
            Err(screen) => return Ok(Some(screen)),
        };
        let unchanged = |why: String| {
            Ok(Some(Screen::error(format!("Run {id} was not undone, and nothing was changed.")).text(why)))
        };
        let waiting = || host.progress(Screen::info("Waiting for the writer that holds the tree"), json!({}));
        let _turn = match self.cancel.guard(workspace.writers_turn(waiting)).await {
            Ok(Ok(turn)) => turn,
            Ok(Err(error)) => return unchanged(error.to_string()),
            Err(_) => return unchanged("You stopped it.".into()),
        };
        let _claim = match Claim::take(host, &project.layout, &id).await {
            Ok(claim) => claim,
            Err(error) => return unchanged(error.to_string()),
        };
        // Read again, since another Pi may have undone it while this one waited.
        let run = match self.journal_of(&project, &id).await {
            Ok(stored) => stored.state_at_rest(),
            Err(error) => return unchanged(error),
        };
        if let Some(cause) = &run.unrecorded {
            return unchanged(format!("Not all of its changes were recorded, because {cause}."));
        }
        let patches = run.undos.last().map_or_else(|| run.patches.clone(), Patches::from);
        let patch = match workspace.revert(&patches).await {
            Ok(Outcome::Applied(patch)) if patch.is_empty() => {
                return Ok(Some(
                    Screen::info(format!("Run {id} has nothing in the tree to take back."))
                        .bullets("", interruptions(&run)),
                ));
            }
            Ok(Outcome::Applied(patch)) => patch,
            Ok(Outcome::Conflict(files)) => {
                return unchanged(format!(
                    "Later edits overlap it in {}. Take those back first, or see /chalin diff {id} and undo it by hand.",
                    text::short_list(files, 20)
                ));
            }
            Ok(Outcome::Unchecked(failure)) => {
                let why = format!("The tree could not be checked afterwards, because {failure}. See git status.");
                return Ok(Some(Screen::error(format!("Run {id} may be undone in whole or in part.")).text(why)));
            }
            Err(failure) => return unchanged(lost(failure)),
        };

        let changes = workspace.summarize(&Patches::from(&patch)).await.describe(30);
        let (done, again) = if run.is_undone() {
            ("restored the changes of", "takes them back")
        } else {
            ("undid", "brings its changes back")
        };
        let next = match history::append(host, &run, Event::Undone { patch }).await {
            Ok(()) => format!("/chalin undo {id} {again}."),
            Err(error) => format!("This could not be journaled ({error}), so it cannot be undone."),
        };
        let next = interruptions(&run).chain([next]).collect::<Vec<_>>().join("\n");
        // The primary agent must not go on believing the run's report.
        let text = text::printable(&format!("The user {done} run {id}. {changes}\n{next}"));
        host.request(Post {
            text,
            details: json!({ "run": id, "undone": !run.is_undone() }),
            delivery: Delivery::Quiet,
        })
        .await?;
        Ok(None)
    }

    /// The run that is named, or else the latest that `fits`.
    async fn run_with_changes(
        &self,
        project: &Project,
        wanted: &str,
        fits: impl Fn(&RunState) -> bool,
    ) -> Result<RunState, Screen> {
        match self.find_run(project, wanted, &fits).await {
            Ok(Some(run)) if fits(&run) => Ok(run),
            Ok(Some(run)) => Err(Screen::info(format!("Run {} changed no file.", run.header.id))),
            Ok(None) => Err(Screen::info("No recent run has changed a file.")),
            Err(why) => Err(Screen::error(why).actions([("/chalin activity", "lists the latest runs")])),
        }
    }
}
