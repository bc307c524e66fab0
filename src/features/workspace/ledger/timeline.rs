//! Several ledgers as one history: what the tree held at an earlier time, and how to get there. Pure.

use std::collections::{BTreeMap, BTreeSet};

use super::{Ledger, Part, Piece, Seen};
use crate::features::workspace::patch::{Patch, Patches};

/// The pieces of one ledger that are to leave the tree, and those that are to come back.
#[derive(Default)]
pub struct Turnover {
    pub out: BTreeSet<Piece>,
    pub back: BTreeSet<Piece>,
}

/// How to carry out the turnovers of several ledgers at once.
#[derive(Default)]
pub struct JointReversal {
    /// Each with the position of its ledger.
    pub parts: Vec<(usize, Part)>,
    /// The patches to take back, the last first.
    pub patches: Patches,
    pub only_copies: Vec<String>,
}

impl Turnover {
    pub fn is_empty(&self) -> bool {
        self.out.is_empty() && self.back.is_empty()
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.out.iter().chain(&self.back).map(|piece| piece.file.as_str())
    }
}

impl Seen {
    fn piece(&self, file: &str) -> Piece {
        Piece { file: file.into(), step: self.step, pinned: self.pinned }
    }
}

impl Ledger {
    /// Each piece with the times of its first and its last change.
    pub fn times(&self) -> BTreeMap<Piece, [u64; 2]> {
        let mut times = BTreeMap::new();
        for seen in &self.changes {
            for file in seen.patch.paths() {
                times.entry(seen.piece(file)).or_insert([seen.at; 2])[1] = seen.at;
            }
        }
        let real = self.pieces();
        times.retain(|piece, _| real.contains(piece));
        times
    }

    pub fn changed_at(&self) -> Option<u64> {
        self.changes.iter().map(|seen| seen.at).max()
    }

    /// Whether it has recorded this part of a joint change.
    pub fn has_recorded(&self, part: &Part) -> bool {
        self.turns.iter().any(|(_, known)| known.joint == part.joint && known.brings_back == part.brings_back)
    }

    /// What must change for the tree to have what it had of this ledger at that time. What is not
    /// pinned on a step never leaves it, and what the user has not accepted never comes in.
    pub fn turnover_to(&self, time: u64) -> Turnover {
        let mut undone_then: BTreeSet<&Piece> = BTreeSet::new();
        for (_, part) in self.turns.iter().filter(|(at, _)| *at <= time) {
            match part.brings_back {
                true => undone_then.retain(|piece| !part.pieces.contains(*piece)),
                false => undone_then.extend(&part.pieces),
            }
        }
        let undone = self.undone();
        let mut turnover = Turnover::default();
        for (piece, [_, last]) in self.times() {
            let was_in_tree = last <= time && !undone_then.contains(&piece);
            let is_unwanted = self.held.contains(&piece) || self.dropped.contains(&piece);
            match (was_in_tree, undone.contains(&piece)) {
                (false, false) if piece.pinned => drop(turnover.out.insert(piece)),
                (true, true) if !is_unwanted => drop(turnover.back.insert(piece)),
                _ => {}
            }
        }
        turnover
    }
}

/// The changes of these pieces, of all the ledgers, in the order of their times.
pub fn joint_patches<'a>(chosen: impl IntoIterator<Item = (&'a Ledger, BTreeSet<Piece>)>) -> Patches {
    let mut timed: BTreeMap<u64, Vec<Patch>> = BTreeMap::new();
    for (ledger, pieces) in chosen {
        for seen in &ledger.changes {
            let mut patch = seen.patch.clone();
            patch.0.retain(|file, _| pieces.contains(&seen.piece(file)));
            timed.entry(seen.at).or_default().push(patch);
        }
    }
    let mut patches = Patches::default();
    timed.values().flatten().for_each(|patch| patches.add(patch));
    patches
}

/// What leaves the tree does so before anything comes back.
pub fn joint_reversal(turnovers: &[(&Ledger, &Turnover)]) -> JointReversal {
    let mut joint = JointReversal::default();
    let mut leaving = Vec::new();
    for (at, &(ledger, Turnover { out, back })) in turnovers.iter().enumerate() {
        let (pieces, only_copies) =
            if out.is_empty() { Default::default() } else { ledger.with_moves_whole(out.clone(), &ledger.undone()) };
        joint.only_copies.extend(only_copies);
        leaving.push((ledger, pieces.clone()));
        let parts = [(pieces, false), (back.clone(), true)].into_iter().filter(|(pieces, _)| !pieces.is_empty());
        joint.parts.extend(parts.map(|(pieces, brings_back)| (at, Part { pieces, brings_back, ..Part::default() })));
    }
    joint.patches = undoings(turnovers).followed_by(&joint_patches(leaving));
    joint
}

/// What the undos did that have taken out the pieces that are to come back. Reverting a whole undo restores the
/// tree exactly. For a part of one, the pieces' own changes are made again.
fn undoings(turnovers: &[(&Ledger, &Turnover)]) -> Patches {
    let mut by_time: BTreeMap<u64, Vec<_>> = BTreeMap::new();
    for &(ledger, Turnover { back, .. }) in turnovers {
        for undo in ledger.undos.iter().filter(|undo| !undo.pieces.is_disjoint(back)) {
            by_time.entry(undo.joint.map_or(undo.at, |joint| joint.id)).or_default().push((ledger, undo, back));
        }
    }
    let mut patches = Patches::default();
    for members in by_time.values() {
        let is_whole = members.iter().all(|(_, undo, back)| {
            undo.patch.is_some() && undo.pieces.is_subset(back) && undo.joint.map_or(1, |it| it.parts) == members.len()
        });
        if is_whole {
            members.iter().filter_map(|(_, undo, _)| undo.patch.as_ref()).for_each(|patch| patches.add(patch));
        } else {
            let own = joint_patches(members.iter().map(|&(ledger, undo, back)| (ledger, &undo.pieces & back)));
            patches = patches.followed_by(&own.reversed());
        }
    }
    patches
}
