//! After a reply in the mode `plan`, the offer to leave the mode and carry the plan out.

use super::PromptsFeature;
use super::prompting::{apply_selection, modes_obstacle};
use crate::features::agents::surface::has_routing;
use crate::features::prompts::modes::selection::Selection;
use crate::host::HostResult;
use crate::host::cancel::Cancel;
use crate::host::primary::{IsBusy, SendPrompt};
use crate::host::session::GetFacts;
use crate::host::system::StartCall;
use crate::kernel::feature::{CallError, Context, Need};
use crate::kernel::trust::Asking;
use crate::view::Screen;

const PLAN_MODE: &str = "plan";
const IDLE_POLL_MS: u64 = 50;
const CHOICES: [(&str, Option<&str>); 3] = [
    ("Keep planning", None),
    ("Carry it out", Some(include_str!("prompts/carry_out.md"))),
    ("Carry it out as a route", Some(include_str!("prompts/carry_out_as_route.md"))),
];

async fn is_planning(cx: &Context) -> bool {
    Selection::load(&cx.host).await.key.as_deref() == Some(PLAN_MODE)
}

/// The primary agent has ended its reply. The offer has a call of its own, so that the agent comes to rest meanwhile.
pub async fn note_reply(cx: &Context) -> HostResult<()> {
    let was_planning = cx.feature::<PromptsFeature>().run_mode.borrow().as_deref() == Some(PLAN_MODE);
    if was_planning && cx.host.request(GetFacts).await?.has_ui {
        cx.host.notify(StartCall { name: "offerPlan", interruptible: false });
    }
    Ok(())
}

pub async fn offer_plan(cx: &Context, (): ()) -> Result<(), CallError> {
    let withdrawn = Cancel::default();
    cx.feature::<PromptsFeature>().plan_offer.replace(withdrawn.clone()).cancel();
    let ask = async {
        while cx.host.request(IsBusy).await.ok()? {
            cx.host.sleep(IDLE_POLL_MS).await;
        }
        let project = cx.project(Need::Memory, Asking::Never).await.ok()?;
        (is_planning(cx).await && modes_obstacle(cx, &project).await.is_none()).then_some(())?;
        let choices = if has_routing(cx, &project).await { &CHOICES[..] } else { &CHOICES[..2] };
        let question = Screen::info("Leave the plan mode, and carry the plan out?");
        // It may stay unanswered for good, and must hold up no approval.
        Some((cx.host.out_of_turn().ask(question, choices).await??, project))
    };
    let Ok(Ok(Some((prompt, project)))) = cx.cancel.guard(withdrawn.guard(ask)).await else { return Ok(()) };
    Selection::save(&cx.host, None).await?;
    apply_selection(cx, &project).await?;
    Ok(cx.host.request(SendPrompt { text: prompt.trim_end().into() }).await?)
}
