//! From the words after `/chalin undo` to the pieces of a run that they mean.

use std::collections::BTreeSet;

use crate::base::{path, text};
use crate::features::routes::plan::RouteStep;
use crate::features::routes::run::state::RunState;
use crate::features::workspace::ledger::Piece;
use crate::kernel::layout::Layout;

#[derive(Default)]
pub struct Choice {
    /// Steps and paths, after the run if one is named. None means the whole run.
    pub words: Vec<String>,
    /// Whether what could not be pinned on a step is meant too.
    pub takes_unpinned: bool,
    pub only_brings_back: bool,
}

impl Choice {
    pub fn read(mut arguments: &str) -> Self {
        let mut choice = Self::default();
        while !arguments.trim().is_empty() {
            let word;
            (word, arguments) = text::first_argument(arguments);
            match word {
                "--all" => choice.takes_unpinned = true,
                "--redo" => choice.only_brings_back = true,
                _ => choice.words.push(word.into()),
            }
        }
        choice
    }

    /// Takes a flag out of the words, and says whether it was there.
    pub fn take_flag(&mut self, flag: &str) -> bool {
        let count = self.words.len();
        self.words.retain(|word| word != flag);
        self.words.len() < count
    }

    /// Those of these pieces that the words name, or all of them if there are no words.
    pub fn named_among(
        &self,
        pieces: &BTreeSet<Piece>,
        run: &RunState,
        layout: &Layout,
    ) -> Result<BTreeSet<Piece>, String> {
        if self.words.is_empty() {
            return Ok(pieces.clone());
        }
        let all = run.ledger.pieces();
        let mut chosen = BTreeSet::new();
        for word in &self.words {
            let (named, _) = named_by(word, &all, run, layout).ok_or_else(|| unknown(word, &all, run))?;
            chosen.extend(named.into_iter().filter(|piece| pieces.contains(piece)).cloned());
        }
        Ok(chosen)
    }

    pub fn pieces(&self, run: &RunState, layout: &Layout) -> Result<BTreeSet<Piece>, String> {
        let (all, undone) = (run.ledger.pieces(), run.ledger.undone());
        let mut chosen = BTreeSet::new();
        if self.words.is_empty() {
            // What was picked earlier comes back with the rest.
            chosen.extend(all.iter().filter(|it| it.pinned || self.takes_unpinned || undone.contains(it)).cloned());
        }
        for word in &self.words {
            let (named, is_path) = named_by(word, &all, run, layout).ok_or_else(|| unknown(word, &all, run))?;
            // Naming a file that no step is known to have changed can only mean to pick it.
            let is_picked = self.takes_unpinned || (is_path && named.iter().all(|piece| !piece.pinned));
            chosen.extend(named.into_iter().filter(|piece| piece.pinned || is_picked).cloned());
        }
        if !self.only_brings_back {
            chosen.retain(|piece| !run.ledger.dropped().contains(piece));
        }
        if self.only_brings_back || self.takes_unpinned {
            // Either flag says which way to go, so using it again does not turn round.
            chosen.retain(|piece| undone.contains(piece) == self.only_brings_back);
        }
        Ok(chosen)
    }
}

pub fn is_part_of(word: &str, run: &RunState, layout: &Layout) -> bool {
    named_by(word, &run.ledger.pieces(), run, layout).is_some()
}

/// A step's id goes before its agent's name, and both before a path. Also says whether it was a path.
fn named_by<'a>(
    word: &str,
    all: &'a BTreeSet<Piece>,
    run: &RunState,
    layout: &Layout,
) -> Option<(Vec<&'a Piece>, bool)> {
    let steps = &run.header.route.steps;
    let has_id = |step: &RouteStep| step.id == word || step.attempt_of().is_some_and(|id| *id == word);
    let by_id = steps.iter().any(has_id);
    let is_named = |at: usize| steps.get(at).is_some_and(|step| if by_id { has_id(step) } else { step.agent == word });
    if (0..steps.len()).any(is_named) {
        return Some((all.iter().filter(|piece| is_named(piece.step)).collect(), false));
    }
    // Results name files from the top of the tree, and the user may be working below it.
    let within = |folder: &String| {
        let place = path::resolve(folder, word);
        let pieces = all.iter().filter(|piece| path::is_within(&place, &path::join(&layout.tree, &piece.file)));
        Some(pieces.collect::<Vec<_>>()).filter(|pieces| !pieces.is_empty())
    };
    [&layout.facts.cwd, &layout.tree].into_iter().find_map(within).map(|pieces| (pieces, true))
}

fn unknown(word: &str, all: &BTreeSet<Piece>, run: &RunState) -> String {
    let steps = run.header.route.steps.iter().map(|step| step.id.as_str());
    let files: BTreeSet<&str> = all.iter().map(|piece| piece.file.as_str()).collect();
    format!(
        "\"{}\" is none of its steps and none of the files that it changed.{} Its steps: {}. Its files: {}.",
        text::one_line(word, 120),
        text::did_you_mean(word, steps.clone().chain(files.iter().copied())),
        text::short_list(steps, 12),
        text::short_list(files, 12),
    )
}
