//! The session's prompts with what each has changed, and the files as they were at one time in it.

use std::collections::BTreeSet;

use crate::base::text;
use crate::features::checkpoints::change::Change;
use crate::features::checkpoints::journal;
use crate::features::checkpoints::moving::{Moved, finish_cut_short, move_files};
use crate::features::checkpoints::recorder::CHECKPOINT_ENTRY;
use crate::features::checkpoints::source::{self, Source};
use crate::features::checkpoints::watching::COMMAND_ENTRY;
use crate::features::routes::step::Status;
use crate::features::workspace::ledger::Turnover;
use crate::host::HostErrorKind;
use crate::host::session::{GetEntries, GetPrompts, SessionPrompt};
use crate::kernel::feature::{Context, Project};
use crate::view::Screen;

/// The checkpoints and runs of all the session's branches. Those of other sessions are none of its business.
#[derive(Default)]
pub struct SessionChanges {
    prompts: Vec<SessionPrompt>,
    sources: Vec<Source>,
    /// The ids of the prompts whose checkpoints are gone from the cache.
    gone: BTreeSet<String>,
}

pub struct PromptRow {
    pub prompt: SessionPrompt,
    pub change: Change,
    /// What `/chalin rewind` takes for it. Nothing if it has changed nothing.
    pub number: Option<usize>,
    pub is_gone: bool,
}

impl PromptRow {
    pub fn files(&self, most: usize) -> String {
        match text::short_list(self.change.files(), most) {
            files if !files.is_empty() => files,
            _ if self.is_gone => "no longer kept".into(),
            _ if self.change.notes().is_empty() => "no work of its own".into(),
            _ => "not covered".into(),
        }
    }
}

impl SessionChanges {
    /// The error is a sentence.
    pub async fn load(cx: &Context, project: &Project) -> Result<Self, String> {
        if !project.config.features.checkpoints {
            return Err(
                "Checkpoints are switched off. /chalin settings set features.checkpoints true switches them on.".into(),
            );
        }
        let prompts = cx.host.request(GetPrompts { custom_type: COMMAND_ENTRY, only_latest: false }).await;
        let prompts = prompts.map_err(|error| match error.kind {
            HostErrorKind::Unsupported => {
                "This host does not tell Chalin of its prompts, so there is no rewind.".into()
            }
            _ => format!("The session's prompts cannot be read ({error})."),
        })?;
        let ids: BTreeSet<&str> = prompts.iter().map(|prompt| prompt.id.as_str()).collect();
        let mut names = journal::names(&cx.host, &project.layout).await;
        names.retain(|name| ids.contains(journal::prompt_of(name)));
        names.reverse();
        let known = cx.host.request(GetEntries { custom_type: CHECKPOINT_ENTRY, since_last_reply: false }).await;
        let known = known.unwrap_or_default();
        let gone =
            known.iter().filter_map(|entry| entry["name"].as_str()).filter(|it| !names.iter().any(|name| name == it));
        let gone = gone.map(|name| journal::prompt_of(name).to_owned()).collect();
        Ok(Self { sources: source::load_with_runs(cx, project, &names).await?, prompts, gone })
    }

    /// The prompts of the current branch, the newest first.
    pub fn rows(&self) -> Vec<PromptRow> {
        let mut count = 0;
        let mut rows = Vec::new();
        for prompt in self.prompts.iter().rev().filter(|prompt| prompt.is_on_branch) {
            let change = Change::of_prompt(|it| journal::prompt_of(it.name()) == prompt.id, &self.sources);
            // Going back leaves a command's entry on the branch.
            if prompt.is_entry && (!change.has_changed_something() || change.state() == "undone") {
                continue;
            }
            let is_gone = self.gone.contains(&prompt.id);
            let number = (is_gone || change.has_changed_something()).then(|| {
                count += 1;
                count
            });
            rows.push(PromptRow { prompt: prompt.clone(), change, number, is_gone });
        }
        rows
    }

    /// The files that would change for the tree to be as it was at that time.
    pub fn files_that_differ(&self, time: u64) -> BTreeSet<String> {
        let turnovers = turnovers_to(&self.sources, time);
        turnovers.iter().flat_map(Turnover::files).map(str::to_owned).collect()
    }

    /// Those of them that lack a change which they had at that time.
    pub fn files_gone_back(&self, time: u64) -> BTreeSet<String> {
        turnovers_to(&self.sources, time).into_iter().flat_map(|it| it.back).map(|piece| piece.file).collect()
    }

    /// What would not be as it was at that time, as sentences.
    pub fn leftovers(&self, time: u64) -> Vec<String> {
        let (mut unpinned, mut earlier, mut notes) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for source in &self.sources {
            let undone = source.ledger().undone();
            for (piece, [first, last]) in source.ledger().times() {
                if last > time && !undone.contains(&piece) && (first <= time || !piece.pinned) {
                    if piece.pinned { &mut earlier } else { &mut unpinned }.insert(piece.file);
                }
            }
            let last_at = match source {
                Source::Prompt(checkpoint) => checkpoint.ledger.changed_at().unwrap_or(0).max(checkpoint.header.at + 1),
                Source::Run(run) => run.last_at,
            };
            notes.extend(source.notes().into_iter().filter(|_| last_at > time));
        }
        let cleaned = self.runs_since(time).filter(|(_, run)| run.is_none());
        notes.splice(..0, cleaned.map(|(id, _)| format!("Run {id} has been cleaned away, so what it changed stays.")));
        let sentences = [
            ("These keep changes that may not be the agent's", unpinned),
            ("These go back to before their step, which had begun earlier", earlier),
        ];
        let sentences = sentences.into_iter().filter(|(_, files)| !files.is_empty());
        let more =
            notes.len().checked_sub(10).filter(|more| *more > 0).map(|more| format!("And {more} more like these."));
        let sentences = sentences.map(|(what, files)| format!("{what}: {}.", text::short_list(files, 20)));
        sentences.chain(notes.into_iter().take(10)).chain(more).collect()
    }

    /// The ids of the runs that were taken up after that time, each with its run unless that is gone.
    fn runs_since(&self, time: u64) -> impl Iterator<Item = (&String, Option<&Source>)> {
        let runs = self.sources.iter().filter_map(Source::checkpoint).flat_map(|checkpoint| &checkpoint.runs);
        runs.filter(move |(at, _)| *at > time).map(|(_, id)| (id, self.sources.iter().find(|it| it.name() == id)))
    }

    /// Why the files cannot be as they were at that time, beyond what is wrong with the changes that must move.
    fn obstacle(&self, time: u64) -> Option<String> {
        let gone =
            self.prompts.iter().find(|prompt| prompt.at >= time && self.gone.contains(&prompt.id)).map(|prompt| {
                let prompt = text::one_line(&prompt.text, 60);
                format!(
                    "The checkpoint of \"{prompt}\" is gone from Chalin's cache, so the files cannot go back that far."
                )
            });
        // It would go on to change the files that have gone back.
        let is_running = |run: &&Source| matches!(run, Source::Run(run) if run.status() == Status::Running);
        gone.or_else(|| self.runs_since(time).filter_map(|(_, run)| run).find(is_running)?.obstacle())
    }

    /// Puts the files back, or forward, to how they were at that time.
    pub async fn move_to(&self, cx: &Context, project: &Project, time: u64) -> Result<Moved, Screen> {
        if let Some(why) = self.obstacle(time) {
            return Err(Screen::error("Nothing was changed.").text(why));
        }
        let finished = finish_cut_short(cx, project).await?;
        let names: Vec<String> = self.sources.iter().map(|source| source.name().into()).collect();
        let mut moved = move_files(cx, project, &names, &|now| Ok(turnovers_to(now, time)), true).await?;
        if let Some(finished) = finished {
            moved.notes.extend(finished.notes.into_iter().chain(finished.changes));
        }
        moved.notes.extend(self.leftovers(time));
        Ok(moved)
    }
}

fn turnovers_to(sources: &[Source], time: u64) -> Vec<Turnover> {
    sources.iter().map(|source| source.ledger().turnover_to(time)).collect()
}
