//! Which of a run's changes are in the tree and which are undone, and how to get from one to the other. Pure.

mod timeline;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::timeline::{JointReversal, Turnover, joint_patches, joint_reversal};
use super::patch::{Patch, Patches, Version, content_id};
use super::relocation::Relocation;
use crate::base::path;

/// The ids of an empty file in git's two formats. Two such files are not one that has moved.
const EMPTY: [&str; 2] =
    ["e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"];

/// What happened to one file in one step: the least that can be undone. A stored format.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Piece {
    pub file: String,
    pub step: usize,
    /// Whether it is known to be the step's work.
    pub pinned: bool,
}

/// What one undo is about. A stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    pub pieces: BTreeSet<Piece>,
    pub brings_back: bool,
    /// The attempt whose work takes the place of `pieces`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub swaps_in: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub joint: Option<Joint>,
}

/// One change of the tree that is recorded in several ledgers. Only one of them has its patch. A stored format.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Joint {
    pub id: u64,
    /// How many parts it has, in all ledgers.
    pub parts: usize,
}

#[derive(Clone, Default)]
pub struct Ledger {
    /// The time that what is added next gets.
    pub now: u64,
    /// In the order in which they were seen.
    changes: Vec<Seen>,
    /// Every undo and redo, with its time.
    turns: Vec<(u64, Part)>,
    /// The ignored files that go along with each step's changes.
    relocations: BTreeMap<usize, Vec<Relocation>>,
    /// The undos that are in force, the oldest first.
    undos: Vec<Undo>,
    /// The undone pieces that the user has never had in the tree, and that wait for them.
    held: BTreeSet<Piece>,
    /// Those that were held, and that the user did not want.
    dropped: BTreeSet<Piece>,
    /// An undo that was begun, and whose end is not recorded.
    pub begun: Option<(Patch, Part)>,
}

#[derive(Clone)]
struct Seen {
    at: u64,
    step: usize,
    /// Whether it is known to be the step's work.
    pinned: bool,
    patch: Patch,
}

#[derive(Clone, Default)]
struct Undo {
    at: u64,
    joint: Option<Joint>,
    pieces: BTreeSet<Piece>,
    /// What the undo did to the tree. Nothing once a part of it has been redone.
    patch: Option<Patch>,
}

/// How to carry out an undo.
pub struct Reversal {
    pub part: Part,
    /// The patches to take back, the last first.
    pub patches: Patches,
    /// Files that stay, since each holds what is left of one that was deleted by someone unknown.
    pub only_copies: Vec<String>,
}

impl Ledger {
    pub fn add(&mut self, step: usize, pinned: bool, patch: &Patch) {
        self.changes.push(Seen { at: self.now, step, pinned, patch: patch.clone() });
    }

    /// Drops a step's own changes, once the run itself has taken them out of the tree.
    pub fn forget(&mut self, at: usize) {
        self.changes.retain(|seen| seen.step != at || !seen.pinned);
        self.turns.iter_mut().for_each(|(_, part)| part.pieces.retain(|piece| piece.step != at || !piece.pinned));
        let own = self.undone().into_iter().filter(|piece| piece.step == at && piece.pinned).collect();
        self.cease_to_count_as_undone(&own);
    }

    /// For changes that were never made in the tree. Applying them is bringing them back.
    pub fn hold_all(&mut self) {
        self.held = self.pieces().into_iter().filter(|piece| piece.pinned).collect();
        let undo = Undo { pieces: self.held.clone(), ..Undo::default() };
        self.undos = Vec::from_iter((!self.held.is_empty()).then_some(undo));
        self.turns = vec![(0, Part { pieces: self.held.clone(), ..Part::default() })];
    }

    pub fn hold_what_is_undone(&mut self) {
        self.held = self.undone();
    }

    /// They count as undone from now on.
    pub fn drop_held(&mut self) {
        self.dropped.append(&mut self.held);
    }

    pub fn dropped(&self) -> &BTreeSet<Piece> {
        &self.dropped
    }

    pub fn held(&self) -> &BTreeSet<Piece> {
        &self.held
    }

    pub fn has_held(&self) -> bool {
        !self.held.is_empty()
    }

    /// What seemed to appear in a relocated folder is the user's, and only moves back with it.
    pub fn set_relocations(&mut self, at: usize, relocations: &[Relocation]) {
        for Seen { patch, .. } in self.changes.iter_mut().filter(|seen| seen.step == at && !seen.pinned) {
            let is_relocated = |file: &str| relocations.iter().any(|it| path::is_within(&it.to, file));
            patch.0.retain(|file, (before, _)| before.is_some() || !is_relocated(file));
        }
        self.relocations.insert(at, relocations.into());
    }

    pub fn relocations_of(&self, at: usize) -> &[Relocation] {
        self.relocations.get(&at).map_or(&[], Vec::as_slice)
    }

    /// The renames that go with an undo which is not noted yet. They wait for the last of a moved folder's files.
    pub fn relocations_with(&self, part: &Part) -> Vec<Relocation> {
        let in_tree: BTreeSet<Piece> = self.pieces().difference(&self.undone()).cloned().collect();
        let mut renames = Vec::new();
        for (&at, relocations) in &self.relocations {
            let goes_with = |relocation: &Relocation, pieces: &mut dyn Iterator<Item = &Piece>| {
                relocation.goes_with(pieces.filter(|it| it.step == at && it.pinned).map(|it| it.file.as_str()))
            };
            let turns = |it: &&Relocation| {
                goes_with(it, &mut part.pieces.iter()) && !goes_with(it, &mut in_tree.difference(&part.pieces))
            };
            renames.extend(relocations.iter().filter(turns).cloned());
        }
        if part.brings_back {
            return renames;
        }
        let of_attempt = part.swaps_in.map_or(&[][..], |at| self.relocations_of(at));
        renames.iter().rev().map(Relocation::reversed).chain(of_attempt.iter().cloned()).collect()
    }

    pub fn note_undone(&mut self, patch: &Patch, part: Option<&Part>) {
        let whole = || match self.undos.is_empty() {
            true => Part { pieces: self.pieces().into_iter().filter(|it| it.pinned).collect(), ..Part::default() },
            false => Part { pieces: self.undone(), brings_back: true, ..Part::default() },
        };
        let part = part.cloned().unwrap_or_else(whole);
        self.turns.push((self.now, part.clone()));
        let Part { pieces, brings_back, joint, .. } = part;
        self.begun = None;
        if !brings_back {
            return self.undos.push(Undo { at: self.now, joint, pieces, patch: Some(patch.clone()) });
        }
        self.cease_to_count_as_undone(&pieces);
    }

    fn cease_to_count_as_undone(&mut self, pieces: &BTreeSet<Piece>) {
        self.held.retain(|piece| !pieces.contains(piece));
        self.dropped.retain(|piece| !pieces.contains(piece));
        for undo in self.undos.iter_mut().filter(|undo| !undo.pieces.is_disjoint(pieces)) {
            undo.pieces.retain(|piece| !pieces.contains(piece));
            undo.patch = None;
        }
        self.undos.retain(|undo| !undo.pieces.is_empty());
    }

    /// Every piece that made a difference.
    pub fn pieces(&self) -> BTreeSet<Piece> {
        let mut by_author: BTreeMap<(usize, bool), Patches> = BTreeMap::new();
        for Seen { step, pinned, patch, .. } in &self.changes {
            by_author.entry((*step, *pinned)).or_default().add(patch);
        }
        let pieces = by_author.iter().flat_map(|(&(step, pinned), patches)| {
            patches.paths().map(move |file| Piece { file: file.into(), step, pinned })
        });
        pieces.collect()
    }

    pub fn undone(&self) -> BTreeSet<Piece> {
        self.undos.iter().flat_map(|undo| undo.pieces.iter().cloned()).collect()
    }

    /// What is held does not count.
    pub fn has_undos(&self) -> bool {
        self.undos.iter().any(|undo| !undo.pieces.is_subset(&self.held)) || self.begun.is_some()
    }

    /// Whether something is undone, and nothing that is known to be the run's is left in the tree.
    pub fn is_undone(&self) -> bool {
        !self.undos.is_empty()
            && !self.has_held()
            && self.pieces().difference(&self.undone()).all(|piece| !piece.pinned)
    }

    pub fn patches_of(&self, is_wanted: impl Fn(&Piece) -> bool) -> Patches {
        let mut patches = Patches::default();
        for &Seen { step, pinned, ref patch, .. } in &self.changes {
            let mut part = patch.clone();
            part.0.retain(|file, _| is_wanted(&Piece { file: file.clone(), step, pinned }));
            patches.add(&part);
        }
        patches
    }

    /// Takes back those of the pieces that are in the tree. If none is, it brings them all back.
    pub fn reversal(&self, wanted: &BTreeSet<Piece>) -> Reversal {
        let undone = self.undone();
        let in_tree: BTreeSet<Piece> = wanted.difference(&undone).cloned().collect();
        if in_tree.is_empty() {
            let part = Part { pieces: wanted.clone(), brings_back: true, ..Part::default() };
            return Reversal { patches: self.undoings_of(wanted), part, only_copies: Vec::new() };
        }
        let (pieces, only_copies) = self.with_moves_whole(in_tree, &undone);
        let patches = self.patches_of(|piece| pieces.contains(piece));
        Reversal { part: Part { pieces, ..Part::default() }, patches, only_copies }
    }

    /// Takes the work of the attempt `winner` out of the tree, as far as it is there, and puts `work` in its place.
    pub fn swap(&self, winner: usize, attempt: usize, work: &Patches) -> Reversal {
        let in_tree =
            self.pieces().difference(&self.undone()).filter(|it| it.pinned && it.step == winner).cloned().collect();
        let part = Part { pieces: in_tree, swaps_in: Some(attempt), ..Part::default() };
        let patches = work.reversed().followed_by(&self.patches_of(|piece| part.pieces.contains(piece)));
        Reversal { part, patches, only_copies: Vec::new() }
    }

    /// Reverting what an undo did restores the tree exactly. For a part of one, the step's own change is made again.
    fn undoings_of(&self, wanted: &BTreeSet<Piece>) -> Patches {
        let mut patches = Patches::default();
        for undo in &self.undos {
            match &undo.patch {
                Some(patch) if undo.pieces.is_subset(wanted) && undo.joint.is_none_or(|it| it.parts == 1) => {
                    patches.add(patch)
                }
                _ => {
                    let own = self.patches_of(|piece| undo.pieces.contains(piece) && wanted.contains(piece));
                    own.each().iter().rev().for_each(|patch| patches.add(&patch.reversed()));
                }
            }
        }
        patches
    }

    /// Removing the new half of a move would leave no copy. So the old half comes back with it, or else it stays.
    fn with_moves_whole(
        &self,
        mut pieces: BTreeSet<Piece>,
        undone: &BTreeSet<Piece>,
    ) -> (BTreeSet<Piece>, Vec<String>) {
        let each_change = || {
            self.changes.iter().flat_map(|&Seen { step, pinned, ref patch, .. }| {
                patch.0.iter().map(move |(file, versions)| (Piece { file: file.clone(), step, pinned }, versions))
            })
        };
        let real = self.pieces();
        let mut deleted: BTreeMap<&str, Piece> = BTreeMap::new();
        let mut restored = BTreeSet::new();
        for (piece, (before, _)) in each_change().filter(|(piece, (_, after))| after.is_none() && real.contains(piece))
        {
            let Some(id) = content_id(before).filter(|id| !EMPTY.contains(id)) else { continue };
            if pieces.contains(&piece) || undone.contains(&piece) {
                restored.insert(id);
            } else {
                deleted.insert(id, piece);
            }
        }
        let mut only_copies = Vec::new();
        for (piece, (_, after)) in each_change().filter(|(_, (before, _))| before.is_none()) {
            let source = content_id(after).filter(|id| !restored.contains(id)).and_then(|id| deleted.get(id));
            if !pieces.contains(&piece) {
                continue;
            }
            match source {
                Some(source) if source.pinned || !piece.pinned => drop(pieces.insert(source.clone())),
                Some(_) => {
                    pieces.remove(&piece);
                    only_copies.push(piece.file);
                }
                None => {}
            }
        }
        pieces.extend(
            self.possible_sources(&pieces)
                .filter(|it| real.contains(it) && !undone.contains(it))
                .collect::<BTreeSet<_>>(),
        );
        (pieces, only_copies)
    }

    /// A file that was moved and edited at once matches no deleted content. A deleted file of its kind counts instead.
    fn possible_sources<'a>(&'a self, pieces: &'a BTreeSet<Piece>) -> impl Iterator<Item = Piece> + 'a {
        let kind = |file: &'a str| file.rsplit_once('.').map_or("", |(_, ending)| ending);
        self.changes.iter().flat_map(move |&Seen { step, pinned, ref patch, .. }| {
            let piece = move |file: &String| Piece { file: file.clone(), step, pinned };
            let ids = |side: fn(&(Version, Version)) -> Option<&str>| {
                patch.0.values().filter_map(side).collect::<BTreeSet<_>>()
            };
            let gone = ids(|(before, after)| if after.is_none() { content_id(before) } else { None });
            let come = ids(|(before, after)| if before.is_none() { content_id(after) } else { None });
            let is_new = |id: &str| !gone.contains(id);
            let made = patch.0.iter().filter(|(file, (before, after))| {
                before.is_none() && content_id(after).is_some_and(is_new) && pieces.contains(&piece(file))
            });
            let kinds: BTreeSet<&str> = made.map(|(file, _)| kind(file)).collect();
            let deleted = patch.0.iter().filter(move |(file, (before, after))| {
                after.is_none() && kinds.contains(kind(file)) && content_id(before).is_some_and(|id| !come.contains(id))
            });
            deleted.map(move |(file, _)| piece(file))
        })
    }
}
