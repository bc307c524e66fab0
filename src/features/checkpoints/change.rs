//! One change as the user thinks of it: all that a prompt did, one run, or a rewind.

use std::collections::BTreeSet;

use super::journal::Checkpoint;
use super::moving::Move;
use super::source::Source;
use crate::base::{path, text};
use crate::features::routes::run::state::RunState;
use crate::features::routes::surface::UndoChoice;
use crate::features::workspace::ledger::{Piece, Turnover, joint_patches};
use crate::features::workspace::patch::Patches;
use crate::kernel::layout::Layout;

pub struct Change {
    /// What names it after `/chalin undo`. Empty for a rewind.
    pub id: String,
    /// Whose it is, as in `the primary agent's changes for "…"`.
    pub title: String,
    /// Each source with those of its pieces that belong to this change.
    pub shares: Vec<(Source, BTreeSet<Piece>)>,
    /// Set if it is a rewind.
    pub rewind: Option<Move>,
}

impl Change {
    /// `sources` has the checkpoints of one prompt, their runs, and any checkpoints that took those runs up later.
    pub fn of_prompt(is_its: impl Fn(&Checkpoint) -> bool, sources: &[Source]) -> Self {
        let checkpoints = || sources.iter().filter_map(Source::checkpoint);
        let mut shares = Vec::new();
        for source in sources {
            let pieces = match source {
                Source::Prompt(checkpoint) if is_its(checkpoint) => checkpoint.ledger.pieces(),
                Source::Run(run) => {
                    let taken_up = |it: &Checkpoint, by: u64| {
                        it.runs.iter().filter(|(at, id)| *at <= by && **id == *run.header.id).map(|(at, _)| *at).max()
                    };
                    let is_ours = |by: u64| {
                        let owner = checkpoints().filter_map(|it| Some((taken_up(it, by)?, it))).max_by_key(|it| it.0);
                        owner.is_some_and(|(_, owner)| is_its(owner))
                    };
                    if !checkpoints().any(|it| is_its(it) && taken_up(it, u64::MAX).is_some()) {
                        continue;
                    }
                    let times = run.ledger.times().into_iter().filter(|(_, [_, last])| is_ours(*last));
                    let unaccepted = run.ledger.held() | run.ledger.dropped();
                    times.map(|(piece, _)| piece).filter(|piece| !unaccepted.contains(piece)).collect()
                }
                Source::Prompt(_) => continue,
            };
            shares.push((source.clone(), pieces));
        }
        let first = checkpoints().find(|it| is_its(it));
        let prompt = first.map_or(String::new(), |it| text::one_line(&it.header.text, 80));
        let runs = shares.iter().filter(|(source, pieces)| source.checkpoint().is_none() && !pieces.is_empty());
        let runs = text::list(runs.map(|(run, _)| run.name()));
        let runs = if runs.is_empty() { runs } else { format!(", with those of run {runs}") };
        let id = first.map_or(String::new(), |it| it.id().into());
        Self { id, title: format!("the primary agent's changes for \"{prompt}\"{runs}"), shares, rewind: None }
    }

    pub fn of_run(run: RunState) -> Self {
        let id = run.header.id.to_string();
        let title = format!("the changes of run {id} (\"{}\")", text::one_line(&run.header.route.task, 80));
        let pieces = &run.ledger.pieces() - &(run.ledger.held() | run.ledger.dropped());
        Self { id, title, shares: vec![(Source::Run(Box::new(run)), pieces)], rewind: None }
    }

    pub fn of_rewind(rewind: Move, sources: Vec<Source>) -> Self {
        let pieces_of = |source: &Source| {
            let own = rewind.parts.iter().filter(|(name, _)| name == source.name());
            own.flat_map(|(_, part)| part.pieces.iter().cloned()).collect()
        };
        let shares = sources.into_iter().map(|source| (pieces_of(&source), source)).map(|(a, b)| (b, a)).collect();
        Self { id: String::new(), title: "the last rewind of the files".into(), shares, rewind: Some(rewind) }
    }

    pub fn names(&self) -> Vec<String> {
        self.shares.iter().map(|(source, _)| source.name().into()).collect()
    }

    fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.shares.iter().flat_map(|(_, pieces)| pieces)
    }

    pub fn files(&self) -> BTreeSet<&str> {
        self.pieces().map(|piece| piece.file.as_str()).collect()
    }

    pub fn has_changed_something(&self) -> bool {
        let is_changing = |source: &Source| source.checkpoint().is_some_and(|it| it.changed_at().is_some());
        self.shares.iter().any(|(source, pieces)| !pieces.is_empty() || is_changing(source))
    }

    /// The changes that are pinned on the agents, or those that are not.
    pub fn patches(&self, pinned: bool) -> Patches {
        if let Some(rewind) = &self.rewind {
            return if pinned { Patches::from(&rewind.patch) } else { Patches::default() };
        }
        let chosen = |pieces: &BTreeSet<Piece>| pieces.iter().filter(|it| it.pinned == pinned).cloned().collect();
        joint_patches(self.shares.iter().map(|(source, pieces)| (source.ledger(), chosen(pieces))))
    }

    /// How much of it is undone, in a word or two. Empty if none of it is.
    pub fn state(&self) -> &'static str {
        let (mut has_undone, mut has_rest) = (false, false);
        for (source, pieces) in self.shares.iter().filter(|_| self.rewind.is_none()) {
            let undone = source.ledger().undone();
            has_undone |= !pieces.is_disjoint(&undone);
            has_rest |= pieces.difference(&undone).any(|piece| piece.pinned);
        }
        match (has_undone, has_rest) {
            (false, _) => "",
            (true, true) => "undone in part",
            (true, false) => "undone",
        }
    }

    /// What diff and undo do not cover of it, as sentences.
    pub fn notes(&self) -> Vec<String> {
        self.shares.iter().filter(|_| self.rewind.is_none()).flat_map(|(source, _)| source.notes()).collect()
    }

    /// Its files at or below a path as the user has typed it, from the working folder or the top of the tree.
    pub fn files_at(&self, typed: &str, layout: &Layout) -> BTreeSet<&str> {
        let within = |folder: &String| {
            let place = path::resolve(folder, typed);
            let mut files = self.files();
            files.retain(|file| path::is_within(&place, &path::join(&layout.tree, file)));
            Some(files).filter(|files| !files.is_empty())
        };
        [&layout.facts.cwd, &layout.tree].into_iter().find_map(within).unwrap_or_default()
    }

    /// The pieces that `choice` means, by the rules for a run. A piece that is not pinned is meant only if it is asked for.
    fn is_chosen<'a>(
        &'a self,
        choice: &'a UndoChoice,
        layout: &Layout,
    ) -> Result<impl Fn(&Piece, bool) -> bool + 'a, String> {
        let mut named = Vec::new();
        for word in &choice.words {
            let files = self.files_at(word, layout);
            if files.is_empty() {
                return Err(format!(
                    "\"{}\" is none of the files in {}.{} Its files: {}.",
                    text::one_line(word, 120),
                    self.title,
                    text::did_you_mean(word, self.files()),
                    text::short_list(self.files(), 12),
                ));
            }
            let is_picked = !self.pieces().any(|piece| piece.pinned && files.contains(piece.file.as_str()));
            named.push((files, is_picked));
        }
        Ok(move |piece: &Piece, is_undone: bool| {
            let is_meant = piece.pinned || choice.takes_unpinned || is_undone;
            let is_named = |(files, is_picked): &(BTreeSet<&str>, bool)| {
                files.contains(piece.file.as_str()) && (is_meant || *is_picked)
            };
            if named.is_empty() { is_meant } else { named.iter().any(is_named) }
        })
    }

    /// Takes back the chosen pieces that are in the tree. If none is, it brings them back. A rewind is turned round.
    pub fn turnovers(&self, choice: &UndoChoice, layout: &Layout, now: &[Source]) -> Result<Vec<Turnover>, String> {
        let is_chosen = self.is_chosen(choice, layout)?;
        let mut turnovers = Vec::new();
        for source in now {
            let undone = source.ledger().undone();
            let own = self.shares.iter().filter(|(known, _)| known.name() == source.name()).flat_map(|it| &it.1);
            let chosen = own.filter(|piece| is_chosen(piece, undone.contains(piece))).cloned();
            let (back, out) = chosen.partition(|piece| undone.contains(piece));
            turnovers.push(Turnover { out, back });
        }
        if self.rewind.is_some() {
            return Ok(turnovers);
        }
        let has_out = turnovers.iter().any(|turnover| !turnover.out.is_empty());
        let brings_back = choice.only_brings_back || !(has_out || choice.takes_unpinned);
        turnovers.iter_mut().for_each(|it| if brings_back { it.out.clear() } else { it.back.clear() });
        Ok(turnovers)
    }
}
