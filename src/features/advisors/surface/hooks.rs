//! Asking before a consult whose requests would skip other extensions' hooks, which may be there to redact them.

use std::cell::Cell;

use crate::features::routes::plan::gate::{APPROVE_FLAG, Policy};
use crate::host::Host;
use crate::host::tools::ListTools;
use crate::kernel::feature::Project;
use crate::view::Screen;

#[derive(Default)]
pub struct HookConsent {
    is_for_session: Cell<bool>,
}

impl HookConsent {
    /// Fails with the reason why nobody is consulted.
    pub async fn obtain(&self, host: &Host, project: &Project) -> Result<(), String> {
        #[derive(Clone, Copy)]
        enum Choice {
            Once,
            ForSession,
            No,
        }
        if self.is_for_session.get() || project.part::<Policy>().approved_up_to.is_some() {
            return Ok(());
        }
        let tools = host.request(ListTools).await.ok();
        let Some(reason) = tools.and_then(|tools| tools.skipped_hooks("advisors")) else { return Ok(()) };
        if !project.layout.facts.has_ui {
            return Err(format!(
                "A consult needs approval, because {reason}, and there is no UI to ask in. \
                 The user can start Pi with `--{APPROVE_FLAG} low`."
            ));
        }
        let question =
            Screen::warning("Send this conversation to advisors?").text(format!("You are asked because {reason}."));
        let choices = [
            ("Approve once", Choice::Once),
            ("Approve consults for this session", Choice::ForSession),
            ("Decline", Choice::No),
        ];
        match host.ask(question, &choices).await.unwrap_or(Choice::No) {
            Choice::Once => {}
            Choice::ForSession => self.is_for_session.set(true),
            Choice::No => return Err("The user declined the consult. Go on without advice.".into()),
        }
        Ok(())
    }
}
