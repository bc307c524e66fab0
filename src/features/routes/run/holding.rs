//! Keeping a run's changes out of the main tree, for the user to apply.

use std::collections::BTreeSet;

use futures::FutureExt;

use super::Run;
use super::event::RunEvent;
use crate::base::text;
use crate::features::routes::plan::Hold;
use crate::features::workspace::Failure;
use crate::features::workspace::ledger::{Part, Piece, Reversal};
use crate::features::workspace::merge::Outcome;
use crate::features::workspace::patch::Patch;

impl Run<'_> {
    /// Makes the tree that the steps build on: the user's, with what the run has held so far.
    pub(super) async fn begin_holding(&self) -> Result<(), Failure> {
        match self.route.hold {
            Hold::No => Ok(()),
            Hold::Apart => {
                self.check_copies().await?;
                let known = self.journal.state.borrow().held_base.clone();
                let base = match known {
                    Some(base) => base,
                    None => {
                        let base = match &self.route.contender {
                            Some(contender) => {
                                self.workspace.end_history_at(&contender.start);
                                contender.start.tree.clone()
                            }
                            None => self.workspace.base().await?.id().to_owned(),
                        };
                        self.record_of_run(RunEvent::Holding { base: base.clone() }).await?;
                        base
                    }
                };
                let changes = self.journal.state.borrow().patches.clone();
                self.workspace.hold(&base, &changes).await
            }
            Hold::TakenOut => {
                self.finish_turning().await?;
                let undone = self.journal.state.borrow().ledger.undone();
                self.turn_over(undone).await
            }
        }
    }

    /// Where steps have worked in the main tree, takes their changes out of it.
    pub(super) async fn end_holding(&self) {
        if self.route.hold != Hold::TakenOut {
            return;
        }
        let in_tree = {
            let ledger = &self.journal.state.borrow().ledger;
            ledger.pieces().difference(&ledger.undone()).filter(|piece| piece.pinned).cloned().collect()
        };
        let unrecorded = self.journal.state.borrow().unrecorded.clone();
        let taken_out = match unrecorded {
            Some(cause) => Err(Failure(cause)),
            None => self.turn_over(in_tree).await,
        };
        if let Err(failure) = taken_out {
            self.warn(0, format!("The changes are not held, but stay in your files, because {failure}."));
        }
        self.record_of_run(RunEvent::Held).await.ok();
    }

    /// Takes these pieces out of the main tree, or brings them back if none is in it.
    async fn turn_over(&self, pieces: BTreeSet<Piece>) -> Result<(), Failure> {
        if pieces.is_empty() {
            return Ok(());
        }
        let _turn = self.workspace.writers_turn(|| {}).await.map_err(|error| Failure(error.to_string()))?;
        let Reversal { part, patches, .. } = self.journal.state.borrow().ledger.reversal(&pieces);
        let announce = |patch| self.record_of_run(RunEvent::Undoing { patch, part: part.clone() }).boxed_local();
        let failure = match self.workspace.revert(&patches, &announce).await {
            Ok(Outcome::Applied(patch)) => return self.record_turned(patch, part.clone()).await,
            Ok(Outcome::Conflict(files)) => {
                Failure(format!("later edits overlap them in {}", text::short_list(files, 10)))
            }
            Ok(Outcome::Unchecked(failure)) => return Err(failure),
            Err(failure) => failure,
        };
        self.record_of_run(RunEvent::NotUndone).await.ok();
        Err(failure)
    }

    async fn finish_turning(&self) -> Result<(), Failure> {
        let Some((begun, part)) = self.journal.state.borrow().ledger.begun.clone() else { return Ok(()) };
        let _turn = self.workspace.writers_turn(|| {}).await.map_err(|error| Failure(error.to_string()))?;
        self.record_turned(self.workspace.finish_applying(&begun).await??, part).await
    }

    async fn record_turned(&self, patch: Patch, part: Part) -> Result<(), Failure> {
        self.record_of_run(RunEvent::Undone { patch, part: Some(part) }).await
    }

    /// What is about the whole run is filed under its first step.
    async fn record_of_run(&self, event: RunEvent) -> Result<(), Failure> {
        self.journal.of_step(0).record(event).await.map_err(|failure| Failure(failure.to_string()))
    }
}
