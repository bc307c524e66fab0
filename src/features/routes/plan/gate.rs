//! Whether a route may run: at once, after the user's approval, or not at all.

use std::cell::{Cell, RefCell};

use serde::{Deserialize, Serialize};

use super::request::Risk;
use super::{Hold, Route, RouteStep};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::features::agents::rights::{Rights, Shell};
use crate::features::guard::settings::{Safety, Threshold};
use crate::host::Host;
use crate::host::session::Facts;
use crate::kernel::config::denials::{DenyList, LostDenials};
use crate::kernel::config::environment::{APPROVE, Environment};
use crate::kernel::config::{Autonomy, Config};
use crate::named_enum;
use crate::view::Screen;

pub const APPROVE_FLAG: &str = "chalin-approve";

named_enum! {
    pub enum Action { Allow = "allow", Ask = "ask", Decline = "decline", Block = "block" }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    pub action: Action,
    /// Written for a person. The model also gets `advice`.
    pub reason: String,
    /// Whether `reason` has the user's own words.
    #[serde(skip)]
    has_users_words: bool,
}

/// The user wants to read or change the plan before they decide.
pub struct PlanOpened;

impl Approval {
    pub fn new(action: Action, reason: impl Into<String>) -> Self {
        Self { action, reason: reason.into(), has_users_words: false }
    }

    /// What the primary agent should do about a route that may not run. No person is shown this.
    pub fn advice(&self) -> Option<&'static str> {
        match self.action {
            Action::Decline if self.has_users_words => Some(include_str!("prompts/declined_with_reason.md").trim_end()),
            Action::Decline => Some(include_str!("prompts/declined.md").trim_end()),
            Action::Block => Some(include_str!("prompts/blocked.md").trim_end()),
            Action::Allow | Action::Ask => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Start,
    Resume,
}

/// The settings that the gate goes by.
pub struct Policy {
    threshold: Threshold,
    autonomy: Autonomy,
    /// The highest risk that the user approved when starting Pi.
    pub approved_up_to: Option<Risk>,
    has_ui: bool,
    lost_denials: Vec<LostDenials>,
}

impl Policy {
    pub fn new(
        config: &Config,
        environment: &Environment,
        facts: &Facts,
        lost_denials: Vec<LostDenials>,
    ) -> (Self, Option<Diagnostic>) {
        let flag = facts.flags.get(APPROVE_FLAG).map(|value| (format!("--{APPROVE_FLAG}"), value.as_str()));
        let given = flag.or(environment.get(APPROVE).map(|value| (APPROVE.to_owned(), value)));
        let approved_up_to = given.as_ref().and_then(|(_, value)| Risk::parse(value));
        let problem = match given {
            Some((source, value)) if approved_up_to.is_none() => Some(Diagnostic::new(
                &source,
                format!("\"{value}\" is not a risk, so it approves nothing. Use low, medium or high."),
            )),
            _ => None,
        };
        let policy = Self {
            threshold: config.group::<Safety>().approval_risk_threshold,
            autonomy: config.autonomy,
            approved_up_to,
            has_ui: facts.has_ui,
            lost_denials,
        };
        (policy, problem)
    }

    /// A clause on the denials that would bind this route's steps, if they could be read.
    fn missing_denials(&self, route: &Route) -> Option<String> {
        let binds = |list, step: &RouteStep| match list {
            DenyList::Commands => step.reach().shell() != Shell::None,
            DenyList::Hosts => step.rights.web,
        };
        let missing = self.lost_denials.iter().filter(|lost| route.steps.iter().any(|step| binds(lost.list, step)));
        let clauses = missing.map(|LostDenials { list, file, cause }| {
            format!("any {} of {file} are not in force: {cause}", list.key().join("."))
        });
        Some(clauses.collect::<Vec<_>>().join("; and ")).filter(|clauses| !clauses.is_empty())
    }
}

/// The worst refusal of a route during this prompt. It is kept so that declaring a lower risk gains nothing.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum EarlierRefusal {
    #[default]
    None,
    Declined,
    Blocked,
}

enum Need {
    Settled(Approval),
    Asking { reason: String, may_remember: bool },
}

#[derive(Default)]
pub struct Gate {
    earlier_refusal: Cell<EarlierRefusal>,
    /// The routes that the user approved for the rest of the session: their risk and rights.
    standing: RefCell<Vec<(Risk, Vec<Rights>)>>,
    /// Whether they have approved, for the rest of the session, a route whose calls other extensions do not see.
    accepts_unseen_calls: Cell<bool>,
    /// The same for a route whose model requests skip other extensions' hooks.
    accepts_skipped_hooks: Cell<bool>,
    /// Held through a decision, so that an answer counts for a route that is waiting to ask.
    deciding: futures::lock::Mutex<()>,
}

impl Gate {
    pub fn begin_prompt(&self) {
        self.earlier_refusal.take();
    }

    pub fn has_standing_approvals(&self) -> bool {
        !self.standing.borrow().is_empty()
    }

    /// What would happen, without asking or remembering anything.
    pub fn preview(&self, route: &Route, policy: &Policy) -> Approval {
        match self.need(route, policy) {
            Need::Settled(approval) => approval,
            Need::Asking { reason, .. } if policy.has_ui => {
                Approval::new(Action::Ask, format!("It needs the user's approval, because {reason}."))
            }
            Need::Asking { reason, .. } => {
                let risk = route.risk();
                let way_out = match self.earlier_refusal.get() {
                    _ if policy.missing_denials(route).is_some() => {
                        format!("The user has to mend the config; --{APPROVE_FLAG} does not cover this.")
                    }
                    _ if !route.foreign_models.is_empty() => {
                        "The user can name that model in agents.modelOverrides.".into()
                    }
                    EarlierRefusal::None => {
                        format!("The user can start Pi with `--{APPROVE_FLAG} {risk}`, or set {APPROVE}={risk}.")
                    }
                    _ => "The user can ask for it again in a new prompt.".into(),
                };
                Approval::new(
                    Action::Ask,
                    format!("It needs approval, because {reason}, and there is no UI to ask in. {way_out}"),
                )
            }
        }
    }

    /// Whether the user would be shown the route.
    pub fn would_ask(&self, route: &Route, policy: &Policy) -> bool {
        policy.has_ui && matches!(self.need(route, policy), Need::Asking { .. })
    }

    /// The user may approve the route in another form, which it then has.
    pub async fn decide(
        &self,
        host: &Host,
        route: &mut Route,
        policy: &Policy,
        occasion: Occasion,
    ) -> Result<Approval, PlanOpened> {
        let _turn = self.deciding.lock().await;
        let approval = match self.need(route, policy) {
            Need::Asking { reason, may_remember } if policy.has_ui => {
                let unusual =
                    [(!may_remember).then_some(&reason), route.unseen_calls.as_ref(), route.skipped_hooks.as_ref()];
                let unusual: Vec<&str> = unusual.into_iter().flatten().map(String::as_str).collect();
                let question = route.approval_screen(occasion, &unusual);
                self.ask(host, route, question, may_remember, occasion).await?
            }
            _ => self.preview(route, policy),
        };
        let earlier_refusal = match approval.action {
            Action::Block => EarlierRefusal::Blocked,
            // Where a writer would be asked about in any case, there is nothing more to guard.
            Action::Decline | Action::Ask if route.risk() > Risk::Medium || policy.has_ui => EarlierRefusal::Declined,
            _ => EarlierRefusal::None,
        };
        if earlier_refusal > self.earlier_refusal.get() {
            self.earlier_refusal.set(earlier_refusal);
        }
        Ok(approval)
    }

    fn need(&self, route: &Route, policy: &Policy) -> Need {
        match self.need_by_policy(route, policy) {
            Need::Settled(approval) if route.was_opened && approval.action == Action::Allow => {
                Need::Asking { reason: "you have opened its plan".into(), may_remember: false }
            }
            need => need,
        }
    }

    fn need_by_policy(&self, route: &Route, policy: &Policy) -> Need {
        let risk = route.risk();
        let allow = |reason: String| Need::Settled(Approval::new(Action::Allow, reason));
        let always_ask = |reason: &str| Need::Asking { reason: reason.into(), may_remember: false };
        let threshold = Risk::parse(policy.threshold.name());
        let missing_denials = policy.missing_denials(route).unwrap_or_default();
        let asks_before_writers = policy.autonomy == Autonomy::Low && route.has_writer();
        let unseen_calls = if self.accepts_unseen_calls.get() { None } else { route.unseen_calls.clone() };
        let skipped_hooks = if self.accepts_skipped_hooks.get() { None } else { route.skipped_hooks.clone() };
        let unseen = unseen_calls.or(skipped_hooks);
        match self.earlier_refusal.get() {
            _ if risk == Risk::Critical => Need::Settled(Approval::new(Action::Block, "Critical routes never run.")),
            // No earlier approval covers this, since it was given in the belief that the denials hold.
            _ if !missing_denials.is_empty() => always_ask(&missing_denials),
            _ if !route.foreign_models.is_empty() => always_ask(&format!(
                "it uses {}, whose provider is neither the primary agent's nor named in the settings",
                text::list(&route.foreign_models)
            )),
            EarlierRefusal::Blocked => always_ask("a critical route was blocked during this prompt"),
            EarlierRefusal::Declined if route.has_writer() => always_ask("a route was refused during this prompt"),
            _ if !asks_before_writers
                && route.beyond_primary.is_empty()
                && unseen.is_none()
                && threshold.is_none_or(|threshold| risk < threshold) =>
            {
                allow(format!("Its risk is {risk}, and the threshold for approval is {}.", policy.threshold))
            }
            _ if policy.approved_up_to >= Some(risk) => {
                allow(format!("Routes of {risk} risk were approved when Pi was started."))
            }
            _ if asks_before_writers => always_ask("autonomy is low and it can change files"),
            _ if !route.beyond_primary.is_empty() => always_ask(&format!(
                "it uses {}, which the primary agent does not have",
                text::list(&route.beyond_primary)
            )),
            _ if unseen.is_some() => Need::Asking { reason: unseen.unwrap_or_default(), may_remember: true },
            _ if self.is_covered(route) => allow("The user approved such routes for this session.".into()),
            _ if risk > route.declared_risk => {
                Need::Asking { reason: format!("it can change files, which makes its risk {risk}"), may_remember: true }
            }
            _ => Need::Asking { reason: format!("its risk is {risk}"), may_remember: true },
        }
    }

    /// "Such routes" are those of no higher risk, whose steps have no right beyond an approved step's.
    fn is_covered(&self, route: &Route) -> bool {
        self.standing.borrow().iter().any(|(risk, approved)| {
            route.risk() <= *risk
                && route
                    .steps
                    .iter()
                    .filter(|step| step.rights.is_writer() || step.rights.web)
                    .all(|step| approved.iter().any(|rights| rights.covers(&step.reach())))
        })
    }

    async fn ask(
        &self,
        host: &Host,
        route: &mut Route,
        question: Screen,
        may_remember: bool,
        occasion: Occasion,
    ) -> Result<Approval, PlanOpened> {
        #[derive(Clone, Copy, PartialEq)]
        enum Choice {
            Once,
            ForSession,
            Hold,
            Unchecked,
            Open,
            No,
            NoBecause,
        }
        let choices = [
            (true, "Approve once", Choice::Once),
            (may_remember, "Approve such routes for this session", Choice::ForSession),
            // Whatever is offered below, the same keys decline.
            (true, "Decline", Choice::No),
            (route.is_from_agent, "Decline, and say why", Choice::NoBecause),
            (occasion == Occasion::Start, "Read or change the plan", Choice::Open),
            (route.offered_hold != Hold::No, "Run, and hold the changes for me", Choice::Hold),
            (!route.proposed_for.is_empty(), "Run without the proposed checks", Choice::Unchecked),
        ];
        let choices: Vec<_> = choices.into_iter().filter(|it| it.0).map(|(_, label, choice)| (label, choice)).collect();
        let (choice, words) = loop {
            match host.ask(question.clone(), &choices).await.unwrap_or(Choice::No) {
                Choice::NoBecause => match host.input("What should the primary agent know?").await {
                    Some(words) => break (Choice::NoBecause, words),
                    None => continue,
                },
                choice => break (choice, String::new()),
            }
        };
        Ok(match choice {
            Choice::Once => Approval::new(Action::Allow, "The user approved it."),
            Choice::ForSession => {
                self.accepts_unseen_calls.set(self.accepts_unseen_calls.get() || route.unseen_calls.is_some());
                self.accepts_skipped_hooks.set(self.accepts_skipped_hooks.get() || route.skipped_hooks.is_some());
                self.standing.borrow_mut().push((route.risk(), route.steps.iter().map(RouteStep::reach).collect()));
                Approval::new(Action::Allow, "The user approved such routes for this session.")
            }
            Choice::Hold => {
                route.hold = route.offered_hold;
                Approval::new(Action::Allow, "The user approved it, with its changes held for them.")
            }
            Choice::Unchecked => {
                route.drop_proposed_checks();
                Approval::new(Action::Allow, "The user approved it without the proposed checks.")
            }
            Choice::Open => return Err(PlanOpened),
            Choice::NoBecause if !words.trim().is_empty() => {
                let reason = format!("The user declined it, and said: \"{}\"", text::printable(words.trim()));
                Approval { has_users_words: true, ..Approval::new(Action::Decline, reason) }
            }
            Choice::No | Choice::NoBecause => Approval::new(Action::Decline, "The user declined it."),
        })
    }
}
