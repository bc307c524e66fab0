//! A seat that checks claims: a step that only reads, with an advisor's prompt and no journal.

use std::cell::RefCell;
use std::rc::Rc;

use futures::future::LocalBoxFuture;
use serde::Serialize;

use super::consultation::{Consultation, Seat, SeatReply, Unheard};
use crate::base::text;
use crate::features::agents::rights::{Concern, Rights, Tool};
use crate::features::agents::{Agent, Scope, Tier};
use crate::features::guard::Safeguards;
use crate::features::routes::step::citations::{Citation, Finding};
use crate::features::routes::step::limits::Limits;
use crate::features::routes::step::proof::Requirements;
use crate::features::routes::step::{
    Caller, JournalFailure, LimitApprover, Observer, Owner, Progress, Step, StepContext, StepEvent, Toolbox,
};
use crate::features::workspace::Workspace;
use crate::features::workspace::patch::Patches;
use crate::host::Host;
use crate::host::message::{Message, ToolCall};
use crate::host::tools::{ListTools, ToolSpec, Tools};
use crate::kernel::config::Config;
use crate::kernel::context::brief::Brief;
use crate::kernel::context::{estimate, redact};
use crate::kernel::model::{Allowance, Amount, Budget, DEFAULT_WINDOW, Exhaustions, ModelChoice, RunBudget};
use crate::view::Mark;

const MOST_CALLS: u32 = 8;
const MOST_NAMED_CITATIONS: usize = 8;

/// What the investigating seats of one consult share.
pub struct Investigation<'a> {
    config: &'a Config,
    workspace: Workspace<'a>,
    safeguards: &'a Safeguards,
    tools: Tools,
    rights: Rights,
    budget: RunBudget,
    exhaustions: Exhaustions,
}

/// What one seat has looked at. It is part of the `details`.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Inspection {
    pub calls: Vec<String>,
    pub refused_calls: usize,
    pub doubtful_citations: Vec<Citation>,
}

impl<'a> Investigation<'a> {
    /// Fails with the reason why no seat can have tools here.
    pub async fn open(
        host: &Host,
        config: &'a Config,
        workspace: Workspace<'a>,
        safeguards: &'a Safeguards,
    ) -> Result<Self, &'static str> {
        const NO_TOOLS: &str = "this host has no tools that read files";
        let tools = host.request(ListTools).await.map_err(|_| NO_TOOLS)?;
        let mut readers = vec![Tool::Read, Tool::Ls, Tool::Grep, Tool::Find];
        readers.retain(|tool| tools.available.iter().any(|spec| spec.name == tool.name()));
        if readers.is_empty() {
            return Err(NO_TOOLS);
        }
        // A route asks the user before it makes calls that other extensions cannot see. A consult has no such gate.
        if let Some(unseen) = &tools.unseen {
            readers.retain(|tool| unseen.tools.as_ref().is_some_and(|names| names.iter().all(|it| it != tool.name())));
        }
        if readers.is_empty() {
            return Err("the rules of other extensions would not see an advisor's calls");
        }
        Ok(Self {
            config,
            workspace,
            safeguards,
            tools,
            rights: Rights { tools: readers.into_iter().collect(), ..Rights::default() },
            budget: RunBudget::new(config.budget.into(), Amount::default()),
            exhaustions: Exhaustions::default(),
        })
    }

    /// What a seat is told about its tools.
    pub fn offer(&self) -> String {
        let values = [("cwd", self.workspace.layout.facts.cwd.as_str()), ("calls", &MOST_CALLS.to_string())];
        text::fill(include_str!("prompts/investigate.md").trim_end(), &values)
    }

    fn agent(&self, name: &str, system_prompt: &str) -> Agent {
        Agent {
            name: name.into(),
            stem: name.into(),
            scope: Scope::BuiltIn,
            path: String::new(),
            is_borrowed: false,
            description: String::new(),
            concern: Concern::Review,
            rights: self.rights.clone(),
            tool_list: Default::default(),
            models: Vec::new(),
            thinking: None,
            tier: Tier::Balanced,
            context: None,
            skills: Vec::new(),
            body: system_prompt.into(),
            warnings: Vec::new(),
            lost_limit: None,
        }
    }
}

impl Inspection {
    /// What whoever weighs the advice should know, as sentences that follow the seat's name.
    pub fn summary(&self) -> String {
        let mut summary = match self.calls.len() {
            0 => "looked at nothing itself.".to_owned(),
            calls => format!("looked at the project in {}.", text::count(calls, "call")),
        };
        if self.refused_calls > 0 {
            summary += &format!(" It was refused {}.", text::count(self.refused_calls, "call"));
        }
        for (finding, what) in [
            (Finding::Missing, "files that do not exist"),
            (Finding::NoSuchLine, "lines that do not exist"),
            (Finding::Unread, "files that it never looked at itself"),
        ] {
            let cited = self.doubtful_citations.iter().filter(|it| it.finding == finding);
            // The result is shown as Markdown, which would take the underscores of `__init__.py` for emphasis.
            let cited = text::short_list(cited.map(|it| format!("`{}`", it.cited)), MOST_NAMED_CITATIONS);
            if !cited.is_empty() {
                summary += &format!(" It cites {what}: {cited}.");
            }
        }
        summary
    }
}

/// What one investigating seat is given.
pub(super) struct Assignment<'a> {
    pub seat: &'a Seat,
    pub choice: &'a ModelChoice,
    pub system_prompt: &'a str,
    pub brief: &'a Brief<'a>,
    pub allowance: Allowance,
    /// After this long its calls are refused, so that it still has time to answer.
    pub looking_ms: u64,
}

impl Consultation<'_> {
    pub(super) async fn investigate(
        &self,
        investigation: &Investigation<'_>,
        Assignment { seat, choice, system_prompt, brief, allowance, looking_ms }: Assignment<'_>,
    ) -> Result<SeatReply, Unheard> {
        let Investigation { config, workspace, safeguards, tools, rights, budget, exhaustions } = investigation;
        let model = &choice.model;
        // The rest of the window is for what the tools return.
        let share = if model.context_window == 0 { DEFAULT_WINDOW } else { model.context_window as usize } / 3;
        let for_excerpt =
            Allowance { input_tokens: Some(allowance.input_tokens.map_or(share, |cap| cap.min(share))), ..allowance };
        let fixed = estimate::text(system_prompt);
        let excerpt = Budget::new(model.context_window, model.max_tokens, for_excerpt).fit(brief, fixed, None);
        let excerpt = excerpt.ok_or_else(|| Unheard::NotAsked("its window is too small to investigate".into()))?;
        let opening = excerpt.messages.iter().flat_map(|message| message.content.clone()).collect();

        let notes = Notes { consultation: self, seat, answer: RefCell::default(), inspection: RefCell::default() };
        let step = Step {
            context: StepContext {
                host: self.host,
                workspace,
                worktree: None,
                config,
                observer: &notes,
                label: format!("consult ({})", seat.label),
                rights,
                safeguards,
                tools,
                has_lost_secrets: false,
                former_trees: &[],
            },
            door: self.door,
            run_budget: budget,
            limit_approver: Box::new(NothingMore),
            exhaustions,
            owner: Owner::Consult(Allowance { input_tokens: None, ..allowance }),
            cache_key: self.cache_key(seat),
            agent: &investigation.agent(&seat.label, system_prompt),
            appended_prompt: "",
            prompt_folder: &self.layout.facts.cwd,
            earlier_work: None,
            is_plain: false,
            memory: None,
            toolbox: &NothingMore,
            tools: tools.available.iter().filter(|tool| rights.grants(&tool.name)).cloned().collect(),
            knows_project: true,
            model: choice,
            fallbacks: &[],
            limits: Limits { max_tool_calls: MOST_CALLS, max_time_ms: looking_ms },
            requirements: Requirements::default(),
        };
        let (ending, _) = Box::pin(step.run(opening, Progress::default(), self.cancel)).await;
        let Some(answer) = notes.answer.take() else {
            let problem = ending.problem.unwrap_or_else(|| "its reply was empty".into());
            // Running out of the consult's money is not the advisor's fault.
            return Err(if budget.is_running_low(model) {
                Unheard::NotAsked(problem)
            } else {
                Unheard::Failed(problem)
            });
        };
        Ok(SeatReply {
            thinking: Some(choice.thinking),
            fitted_tokens: fixed + excerpt.messages.iter().map(|message| estimate::message(message)).sum::<usize>(),
            ledger: excerpt.ledger,
            inspection: Some(notes.inspection.take()),
            ..SeatReply::of(&answer)
        })
    }
}

/// Keeps of a step's events what the consult reports.
struct Notes<'a> {
    consultation: &'a Consultation<'a>,
    seat: &'a Seat,
    /// The latest reply, unless it called tools.
    answer: RefCell<Option<Rc<Message>>>,
    inspection: RefCell<Inspection>,
}

impl Observer for Notes<'_> {
    async fn record(&self, event: StepEvent) -> Result<(), JournalFailure> {
        self.note(event);
        Ok(())
    }

    fn note(&self, event: StepEvent) {
        let show = |note: &str| self.consultation.show(self.seat, Mark::Active, note);
        match event {
            StepEvent::Reply { message, .. } => {
                *self.consultation.usage.borrow_mut() += message.usage();
                let is_answer = message.tool_calls().next().is_none();
                self.answer.replace(is_answer.then_some(message));
            }
            StepEvent::Wasted { usage, .. } | StepEvent::Summarized { usage, .. } => {
                *self.consultation.usage.borrow_mut() += usage;
            }
            StepEvent::Call { description, .. } => {
                let description = text::one_line(&redact::text(&description), 200);
                show(&description);
                self.inspection.borrow_mut().calls.push(description);
            }
            StepEvent::Refused { .. } => self.inspection.borrow_mut().refused_calls += 1,
            StepEvent::Cited { mut citations } => {
                citations.iter_mut().for_each(|it| it.cited = redact::text(&it.cited).into_owned());
                self.inspection.borrow_mut().doubtful_citations = citations;
            }
            StepEvent::Retry { cause, .. } => show(&format!("trying again after: {cause}")),
            StepEvent::Queued { provider } => show(&format!("waiting for {provider}, which is busy")),
            _ => {}
        }
    }

    fn unheard(&self) -> Vec<String> {
        Vec::new()
    }

    fn patches_of_run(&self) -> Patches {
        Patches::default()
    }
}

/// An advisor gets none of Chalin's own tools, and no more money than the limit.
struct NothingMore;

impl LimitApprover for NothingMore {
    fn grants_more(&self) -> LocalBoxFuture<'_, bool> {
        Box::pin(async { false })
    }
}

impl Toolbox for NothingMore {
    fn specs(&self, _: &Rights) -> Vec<ToolSpec> {
        Vec::new()
    }

    fn only_reads(&self, _: &str) -> bool {
        true
    }

    fn call<'a>(&'a self, call: ToolCall<'a>, _: Caller<'a>) -> LocalBoxFuture<'a, Result<String, String>> {
        Box::pin(async move { Err(format!("An advisor has no tool {}.", call.name)) })
    }

    fn hear(&self, _: &str) {}

    fn feature_notes(&self) -> LocalBoxFuture<'_, String> {
        Box::pin(async { String::new() })
    }
}
