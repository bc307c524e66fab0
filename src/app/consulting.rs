//! The ways into a consult (the tool, a phrase, a trigger), and the way of its advice back.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use futures::lock::Mutex;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::project::{Need, Project};
use super::tools::ToolResult;
use super::{Call, CallError};
use crate::base::text;
use crate::features::advisors::triggers::{Trigger, TurnEnd, Watch};
use crate::features::advisors::{self, Advice, ConsultRequest, Job, phrases};
use crate::host::HostResult;
use crate::host::models::ListModels;
use crate::host::session::{Delivery, GetFacts, GetTrust, Post};
use crate::host::system::StartCall;
use crate::host::ui::Card;
use crate::kernel::config::consult::{ConsultMode, Feedback, TriggerConfig};
use crate::kernel::trust::{Asking, Verdict};
use crate::view::Screen;

/// What has been consulted since the user last spoke.
#[derive(Default)]
pub struct Desk {
    watch: RefCell<Watch>,
    by_agent: Cell<u32>,
    by_triggers: Cell<u32>,
    /// What phrases have asked for. The first is being consulted, in the background.
    queue: RefCell<VecDeque<Rc<ConsultRequest>>>,
    /// The phrases of follow-up prompts, which wait until the agent has answered the one before.
    held_back: RefCell<Vec<ConsultRequest>>,
    in_background: Mutex<()>,
}

/// What the user has typed, before Pi acts on it.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct UserInput {
    text: String,
    /// Whether it waits until the agent has finished its current work.
    #[serde(default)]
    is_follow_up: bool,
}

#[derive(Serialize, TS)]
pub struct InputOutcome {
    /// True if the primary agent is not to get it.
    handled: bool,
}

impl Call<'_> {
    /// Why nobody can be consulted here, if that is so.
    pub(super) async fn consult_obstacle(&self, project: &Project) -> Option<&'static str> {
        if !project.config.features.consult {
            Some("Advisors are switched off: features.consult is false in Chalin's config.")
        } else if self.taken_names().await.contains(advisors::TOOL) {
            Some("Another extension has the consult tool, so Chalin leaves advice to it.")
        } else if !project.consult.enabled {
            Some("Advisors are switched off: enabled is false in bpx-consult.json (/consult on changes that).")
        } else {
            None
        }
    }

    /// Whether phrases and triggers work. In a project that is not trusted, they would send its
    /// text to other models without anyone having asked for that.
    pub(super) async fn may_trigger(&self, project: &Project) -> bool {
        if self.consult_obstacle(project).await.is_some() {
            return false;
        }
        match project.trust {
            Verdict::NothingToTrust => {
                let pi = self.host.request(GetTrust { folder: project.layout.root.clone() }).await;
                pi.is_ok_and(|pi| pi.cwd_trusted && pi.flag.or(pi.saved) != Some(false))
            }
            verdict => verdict.applies(),
        }
    }

    pub(super) async fn consult_tool(&self, project: &Project, request: ConsultRequest) -> HostResult<ToolResult> {
        let desk = &self.app.desk;
        let is_under_way = |asked: &Rc<ConsultRequest>| {
            request.persona().is_none() && request.mode.is_none_or(|mode| asked.mode == Some(mode))
        };
        let advice = if desk.queue.borrow().iter().any(is_under_way) {
            let _ = self.cancel.guard(desk.in_background.lock()).await;
            Advice::refusal(
                "capped",
                "The user's prompt has already started this consult. Its advice, if any, comes as a message. Ask again if you have another question.".into(),
            )
        } else {
            self.consult_within_limits(project, &request, &desk.by_agent).await?
        };
        Ok(ToolResult { text: advice.text, details: advice.details, is_error: false })
    }

    async fn consult_within_limits(
        &self,
        project: &Project,
        request: &ConsultRequest,
        count: &Cell<u32>,
    ) -> HostResult<Advice> {
        if let Some(obstacle) = self.consult_obstacle(project).await {
            return Ok(Advice::refusal("disabled", obstacle.into()));
        }
        let models = self.host.request(ListModels).await?;
        let primary = models.current.map(|model| model.key());
        if let Some(model) = primary.filter(|model| project.consult.is_disabled_for(model, models.thinking)) {
            return Ok(Advice::refusal(
                "disabled",
                format!("disabledForModels switches advisors off for {model}. Go on without them."),
            ));
        }
        let limit = project.consult.max_consults_per_turn;
        if limit > 0 && count.get() >= limit {
            let text = format!(
                "maxConsultsPerTurn allows {limit} until the user speaks again. Go on with the advice that you have."
            );
            return Ok(Advice::refusal("capped", text));
        }
        count.set(count.get() + 1);
        Ok(self.consult(project, request).await)
    }

    async fn consult(&self, project: &Project, request: &ConsultRequest) -> Advice {
        self.tell_new_problems(project);
        let job = Job {
            host: &self.host,
            cancel: &self.cancel,
            door: &self.app.door,
            config: &project.consult,
            limits: project.config.routes,
            layout: &project.layout,
        };
        self.app.advisors.consult(job, request).await
    }

    /// A consult that the user has asked for, which no limit holds back.
    pub(super) async fn consult_for_user(&self, project: &Project, request: &ConsultRequest, can_start_turn: bool) {
        let mut advice = self.consult(project, request).await;
        // A command is no part of the conversation, so nothing else would say what was asked.
        if let Some(question) = request.question().filter(|_| advice.has_advice) {
            advice.text = format!("Question: {}\n\n{}", text::printable(question), advice.text);
        }
        let delivery = match project.consult.feedback_for(request.mode.unwrap_or(project.consult.default_mode)) {
            Feedback::Show => None,
            _ if !can_start_turn => Some(Delivery::Quiet),
            Feedback::Steer => Some(Delivery::Steer),
            Feedback::Pipe => Some(Delivery::FollowUp),
        };
        if delivery.is_some() && advice.has_advice {
            // Else the turn that this advice starts would be reviewed in its turn.
            self.app.desk.watch.borrow_mut().mark_reviewed();
        }
        self.deliver(advice, "The user asked for advice.", delivery).await;
    }

    /// A failure is told to the user alone, and so is what was said before the user stopped it.
    async fn deliver(&self, advice: Advice, reason: &str, delivery: Option<Delivery>) {
        match delivery.filter(|_| !self.cancel.is_cancelled()) {
            _ if !advice.has_advice => self.host.show(Screen::warning("No advice was given.").text(advice.text)),
            None => self.host.notify(Card { text: advice.text, markdown: true, ..Card::default() }),
            Some(delivery) => {
                let text = advisors::as_message(reason, &advice);
                let _ = self.host.request(Post { text, details: advice.details, delivery }).await;
            }
        }
    }

    pub(super) async fn on_input(&self, input: UserInput) -> Result<InputOutcome, CallError> {
        let desk = &self.app.desk;
        desk.by_agent.set(0);
        let Some(phrase) = phrases::find(&input.text) else { return Ok(InputOutcome { handled: false }) };
        let project = self.project(Need::Memory, Asking::IfUnanswered).await?;
        if !self.may_trigger(&project).await {
            return Ok(InputOutcome { handled: false });
        }
        let request = ConsultRequest {
            mode: Some(phrase.mode),
            question: phrase.question,
            persona: None,
            prompt: Some(input.text),
        };
        let handled = project.consult.feedback_for(phrase.mode) == Feedback::Show;
        if input.is_follow_up {
            desk.held_back.borrow_mut().push(request);
        } else if handled {
            self.consult_for_user(&project, &request, false).await;
        } else {
            self.start_in_background(request);
        }
        Ok(InputOutcome { handled })
    }

    /// Pi holds a prompt back until the call that saw it returns.
    fn start_in_background(&self, request: ConsultRequest) {
        self.app.desk.queue.borrow_mut().push_back(Rc::new(request));
        self.host.notify(StartCall { name: "consultInBackground", interruptible: true });
    }

    pub(super) async fn consult_in_background(&self, (): ()) -> Result<(), CallError> {
        let desk = &self.app.desk;
        let _running = desk.in_background.lock().await;
        let project =
            self.project(Need::Memory, Asking::Never).await.inspect_err(|_| desk.queue.borrow_mut().clear())?;
        let is_allowed = self.may_trigger(&project).await;
        let Some(request) = desk.queue.borrow().front().cloned() else { return Ok(()) };
        if is_allowed {
            self.consult_for_user(&project, &request, true).await;
        }
        desk.queue.borrow_mut().retain(|other| !Rc::ptr_eq(other, &request) && !self.cancel.is_cancelled());
        Ok(())
    }

    /// Stops those that run and those that wait, and says how many ran.
    pub(super) fn stop_consults(&self) -> usize {
        self.app.desk.queue.borrow_mut().clear();
        self.app.desk.held_back.borrow_mut().clear();
        self.app.advisors.stop_all()
    }

    /// The triggers are read here, so that a turn costs no file access while they are off.
    pub(super) async fn watch_prompt(&self, project: &Project, is_from_user: bool) {
        let (desk, wanted) = (&self.app.desk, project.consult.triggers);
        let is_on = (wanted.on_done || wanted.when_stuck > 0) && self.may_trigger(project).await;
        let triggers = if is_on { wanted } else { TriggerConfig::default() };
        if is_from_user {
            [&desk.by_agent, &desk.by_triggers].iter().for_each(|count| count.set(0));
            *desk.watch.borrow_mut() = Watch::new(triggers);
        } else {
            desk.watch.borrow_mut().resume(triggers);
        }
    }

    /// Pi waits for this, so a stuck agent spends nothing more until the advice is there.
    pub(super) async fn on_turn_end(&self, turn: TurnEnd) -> Result<(), CallError> {
        let desk = &self.app.desk;
        // Advice must not start again what the user has just stopped.
        if turn.aborted {
            self.stop_consults();
        }
        if turn.is_answer() {
            desk.held_back.take().into_iter().for_each(|request| self.start_in_background(request));
        }
        if !desk.queue.borrow().is_empty() {
            // Without a UI, Pi would exit before the advice that the user asked for has come.
            if turn.is_last() && !self.host.request(GetFacts).await?.has_ui {
                let _ = self.cancel.guard(desk.in_background.lock()).await;
            }
            return Ok(());
        }
        let Some(trigger) = desk.watch.borrow_mut().observe(&turn) else { return Ok(()) };
        let project = self.project(Need::Memory, Asking::Never).await?;
        let TriggerConfig { on_done, when_stuck } = project.consult.triggers;
        let (is_still_on, delivery) =
            if trigger == Trigger::Done { (on_done, Delivery::FollowUp) } else { (when_stuck > 0, Delivery::Steer) };
        if is_still_on && self.may_trigger(&project).await {
            let request = ConsultRequest {
                mode: Some(ConsultMode::Solo),
                question: Some(trigger.request()),
                ..Default::default()
            };
            let advice = self.consult_within_limits(&project, &request, &desk.by_triggers).await?;
            if advice.details["mode"] == ConsultMode::Solo.name() {
                self.deliver(advice, trigger.reason(), Some(delivery)).await;
            }
        }
        Ok(())
    }
}
