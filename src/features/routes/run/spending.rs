//! Asking the user to let a run spend more than its limit.

use futures::FutureExt;
use futures::future::LocalBoxFuture;

use super::Run;
use super::event::RunEvent;
use super::state::RunState;
use crate::base::text;
use crate::features::routes::step::LimitApprover;
use crate::host::Host;
use crate::kernel::model::Amount;
use crate::view::Screen;

pub async fn user_allows(host: &Host, run: &RunState, more: Amount, if_declined: &str) -> bool {
    let route = &run.header.route;
    let spent = format!("{}; the limit is {}", route.describe_amount(run.spent), route.describe_amount(route.limit));
    let question = Screen::warning("Let this run spend more?")
        .fields([
            ("Task", text::one_line(&route.task, 240)),
            ("Done", run.tally()),
            ("Spent", spent),
            ("More", format!("at most {}", route.describe_amount(more))),
        ])
        .text(if_declined);
    host.ask(question, &[("Allow", true), ("Decline", false)]).await == Some(true)
}

/// The user, as one step asks them.
pub(super) struct User<'a> {
    pub run: &'a Run<'a>,
    pub step: usize,
}

impl LimitApprover for User<'_> {
    fn grants_more(&self) -> LocalBoxFuture<'_, bool> {
        self.run.ask_for_more(self.step).boxed_local()
    }
}

impl Run<'_> {
    /// One answer counts for all the steps that have run short meanwhile, and a no for the rest of the run.
    async fn ask_for_more(&self, at: usize) -> bool {
        // More for one contender would be unfair to the others.
        if self.route.is_contender() {
            return false;
        }
        let before = self.run_budget.limit();
        let more = Amount::from(self.job.config.budget);
        let mut was_refused = self.was_refused_more.lock().await;
        if self.run_budget.limit() != before {
            return true;
        }
        if *was_refused || !self.job.layout.facts.has_ui || more.usd == 0.0 || more.tokens == 0 {
            return false;
        }
        let state = self.journal.state.borrow().clone();
        let if_declined =
            "If you decline, its steps use what is left and write their handoffs. You can resume it later.";
        *was_refused = !user_allows(self.job.host, &state, more, if_declined).await;
        let limit = before + more;
        if *was_refused || self.journal.of_step(at).record(RunEvent::LimitRaised { limit }).await.is_err() {
            return false;
        }
        self.run_budget.raise_to(limit);
        true
    }
}
