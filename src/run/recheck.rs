//! Running the checks of parallel writers once more, on the merged tree.

use std::collections::BTreeMap;

use super::Run;
use crate::step::proof::Check;
use crate::step::{Ending, Event, Hands, JournalFailure, Observer, Status};

impl Run<'_> {
    /// A command that several steps name runs once.
    pub(super) async fn recheck(&self, steps: Vec<usize>) -> Vec<(usize, Status)> {
        let (mut checks, mut outcomes) = (BTreeMap::new(), Vec::new());
        for at in steps {
            let ending = self.recheck_step(at, &mut checks).await;
            outcomes.push((at, ending.status));
            self.journal.of_step(at).record(Event::Rechecked(ending)).await.ok();
        }
        outcomes
    }

    async fn recheck_step(&self, at: usize, checks: &mut BTreeMap<String, Check>) -> Ending {
        let _turn = match self.writers_turn(at).await {
            Ok(turn) => turn,
            Err(ending) => return ending,
        };
        let (observer, verify) = (self.journal.of_step(at), &self.route.steps[at].verify);
        let bench = self.bench(at, None, &observer);
        let mut hands = Hands::new(&bench);
        let run_all = async {
            for command in verify {
                if !checks.contains_key(command) {
                    checks.insert(command.clone(), hands.check(command).await?);
                }
                observer.record(Event::Checked { check: checks[command].clone(), after_merge: true }).await?;
            }
            Ok::<_, JournalFailure>(Check::problem(verify.iter().map(|command| &checks[command])))
        };
        match self.job.cancel.guard(run_all).await {
            Ok(Ok(None)) => Ending::complete(),
            Ok(Ok(Some(problem))) => Ending::unfinished(
                Status::Failed,
                format!("its work is merged, but its checks do not pass on the merged tree: {problem}"),
            ),
            Ok(Err(failure)) => Ending::unfinished(Status::Failed, failure),
            Err(_) => Ending::paused(),
        }
    }
}
