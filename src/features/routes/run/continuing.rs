//! A step that goes on in the conversation of an earlier run's step.

use std::collections::BTreeSet;

use super::Run;
use super::history::Stored;
use super::replay::Replay;
use super::state::RunState;
use crate::base::{path, text};
use crate::features::guard::absolute_path;
use crate::features::routes::plan::EarlierStep;
use crate::features::routes::step::briefing::section;
use crate::features::routes::step::{EarlierWork, Progress, StepContext};
use crate::features::workspace;
use crate::host::files::Stat;
use crate::host::message::Block;
use crate::kernel::layout::Layout;

const MOST_NAMED_FILES: usize = 60;

impl Stored {
    /// What a step needs in order to go on from this one. Nothing if this one has had no conversation.
    pub fn to_continue(&self, at: usize, layout: &Layout) -> Option<EarlierStep> {
        self.progress_of(at)?;
        let run = self.state();
        let planned = &run.header.route.steps[at];
        let own_tree = run.steps[at].worktree.clone().or(run.header.tree.clone()).unwrap_or(layout.tree.clone());
        let own_folder = path::resolve(&own_tree, run.header.folder.as_deref().unwrap_or_default());
        let first = planned.continues.as_ref();
        let is_same_folder = run.header.folder.as_deref() == Some(layout.folder());
        Some(EarlierStep {
            run: run.header.id.clone(),
            id: planned.id.clone(),
            at,
            resolved_agent: planned.resolved_agent.clone(),
            cache_key: first.map_or_else(|| format!("{}-{at}", run.header.id), |it| it.cache_key.clone()),
            prompt_folder: is_same_folder.then(|| first.and_then(|it| it.prompt_folder.clone()).unwrap_or(own_folder)),
            former_trees: first.into_iter().flat_map(|it| it.former_trees.clone()).chain([own_tree]).collect(),
            has_lost_secrets: self.has_lost_secrets,
        })
    }

    fn progress_of(&self, at: usize) -> Option<Progress> {
        let replay = Replay::of_steps(self.header.route.steps.len(), &self.lines).into_iter().nth(at)?;
        Some(replay.own.progress).filter(|progress| progress.has_begun)
    }
}

impl Run<'_> {
    /// The earlier step's conversation, and what the new step is told about the time since.
    pub(super) async fn take_over<O>(
        &self,
        earlier: &EarlierStep,
        context: &StepContext<'_, O>,
    ) -> Result<(EarlierWork, Option<Block>), String> {
        let lost = |why: &dyn std::fmt::Display| format!("the conversation of {earlier} cannot be read, because {why}");
        let stored = Stored::read(self.job.host, self.job.layout, &earlier.run).await.map_err(|error| lost(&error))?;
        let progress = stored.progress_of(earlier.at).ok_or_else(|| lost(&"its journal has none"))?;
        let run = stored.state_at_rest();

        let folder = &context.layout().facts.cwd;
        let has_moved = earlier.former_trees.iter().any(|tree| *tree != context.layout().tree);
        let place =
            has_moved.then(|| format!("You work in {folder} now. Use that path in the place of any earlier one."));
        let changes = self.changes_since(&run, earlier, &progress).await;
        let news: Vec<String> = place.into_iter().chain(fate_of_work(&run, earlier.at)).chain([changes]).collect();
        let body = text::fill(include_str!("prompts/going_on.md"), &[("news", &news.join("\n\n"))]);
        Ok((progress.hand_on(self.job.host.now()), section("You go on with a new task", &body)))
    }

    async fn changes_since(&self, run: &RunState, earlier: &EarlierStep, progress: &Progress) -> String {
        let (host, layout) = (self.job.host, self.job.layout);
        let unknown = || "Files may have changed since. Read each one again before you rely on it.".to_owned();
        let step = &run.steps[earlier.at];
        let read = progress.files_read.iter().filter_map(|typed| {
            let named = absolute_path(typed, layout).ok()?;
            let mut trees = earlier.former_trees.iter().chain([&layout.tree]);
            trees.find_map(|tree| path::below(tree, &named)).map(str::to_owned)
        });
        let own = step.changes.files.iter().filter(|(_, change)| **change != workspace::changes::Change::Deleted);
        let known: BTreeSet<String> = read.chain(own.map(|(file, _)| file.clone())).collect();
        let Some(mut files) = workspace::files(host, layout).await else { return unknown() };
        files.extend(known.iter().cloned());
        let paths = files.iter().map(|file| path::join(&layout.tree, file)).collect();
        let Ok(entries) = host.request(Stat { paths }).await else { return unknown() };

        let (mut changed, mut gone) = (Vec::new(), Vec::new());
        for (file, entry) in files.iter().zip(entries) {
            // Others may have changed a file while the step worked, after it had read that file.
            let seen_at = if step.changes.files.contains_key(file) { step.ended_at } else { step.started_at };
            match entry {
                Some(entry) if entry.changed_at as u64 > seen_at.unwrap_or(0) => changed.push(file),
                None if known.contains(file) => gone.push(file),
                _ => {}
            }
        }
        let lists =
            [("Changed or new since, so read them again before you rely on them", changed), ("Gone since", gone)];
        let lists = lists.iter().filter(|(_, files)| !files.is_empty());
        let lines: Vec<String> =
            lists.map(|(lead, files)| format!("{lead}: {}", text::short_list(files, MOST_NAMED_FILES))).collect();
        if lines.is_empty() { "No file that you know of has changed since.".into() } else { lines.join("\n") }
    }
}

/// A sentence on the step's changes that are not in the user's tree.
fn fate_of_work(run: &RunState, at: usize) -> Option<String> {
    let step = &run.steps[at];
    let apart = step.unmerged.iter().map(|work| &work.changes).chain(step.spare.iter().map(|it| &it.changes));
    let (undone, held, dropped) = (run.ledger.undone(), run.ledger.held(), run.ledger.dropped());
    let taken_out = undone.iter().chain(held).chain(dropped).filter(|piece| piece.step == at && piece.pinned);
    let files: BTreeSet<&String> =
        apart.flat_map(|changes| changes.files.keys()).chain(taken_out.map(|piece| &piece.file)).collect();
    let files = text::short_list(files, MOST_NAMED_FILES);
    (!files.is_empty()).then(|| format!("Your earlier changes to these files are not in the project now: {files}"))
}
