//! What only a look at the main tree can add to a run's state.

use super::RunState;
use crate::base::path;
use crate::features::routes::run::event::{Move, Unmerged};
use crate::features::workspace::Workspace;
use crate::features::workspace::patch::Patches;
use crate::features::workspace::relocation::Relocation;

impl RunState {
    /// A step's journaled relocations, plus those that `changes` have made in the main tree. Nothing if none is new.
    pub async fn with_unrecorded_relocations(
        &self,
        workspace: &Workspace<'_>,
        at: usize,
        changes: &Patches,
    ) -> Option<Vec<Relocation>> {
        if self.steps[at].worktree.is_some() {
            return None;
        }
        let seen = self.ledger.pieces().into_iter().map(|it| it.file).collect();
        let own = self.work_of(at);
        let mut relocations = self.ledger.relocations_of(at).to_vec();
        for found in workspace.relocations_behind(changes, &seen, self.header.at).await {
            if found.goes_with(own.paths()) && !relocations.iter().any(|known| path::is_within(&known.to, &found.to)) {
                relocations.push(found);
            }
        }
        (relocations != self.ledger.relocations_of(at)).then_some(relocations)
    }

    /// The run with as much of each unfinished move as the tree shows. The journal has only what a move was to do.
    pub async fn with_open_moves_seen(&self, workspace: &Workspace<'_>) -> Self {
        let mut run = self.clone();
        for (at, step) in run.steps.iter_mut().enumerate() {
            let Some((begun, way)) = &step.open_move else { continue };
            let Ok(made) = workspace.part_made(begun).await else { continue };
            run.patches.add(&made);
            run.ledger.add(at, true, &made);
            match (way, &mut step.unmerged) {
                (Move::In { .. }, Some(kept)) => kept.patch.0.retain(|file, _| !made.0.contains_key(file)),
                (_, kept) => *kept = Some(Unmerged { patch: made.reversed(), ..Unmerged::default() }),
            }
        }
        run
    }
}
