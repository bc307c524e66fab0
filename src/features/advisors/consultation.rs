//! One consult in progress, and the asking of one seat: fitted, timed, and never fatal to the others.

use std::cell::RefCell;

use super::breaker::Breaker;
use super::details::{ProgressDetails, SeatProgress};
use super::investigation::{Assignment, Inspection, Investigation};
use super::options::{Choice, Options};
use super::reasoning::advice_in;
use super::settings::{ConsultConfig, ConsultMode};
use super::staffing::{Responder, Staffing};
use super::verdict::Verdict;
use crate::base::text;
use crate::features::guard::secrets::Secrets;
use crate::host::Host;
use crate::host::cancel::Cancel;
use crate::host::message::{Message, Usage};
use crate::host::models::Thinking;
use crate::kernel::config::Routes;
use crate::kernel::context::brief::Brief;
use crate::kernel::context::evidence::Evidence;
use crate::kernel::context::fit::Ledger;
use crate::kernel::context::{estimate, redact};
use crate::kernel::layout::Layout;
use crate::kernel::model::costs::Spender;
use crate::kernel::model::{self, Allowance, Budget, Door, ModelChoice, Notice, Purpose, Session};
use crate::view::digest::{DigestLine, LiveWork, dotted};
use crate::view::{Item, Mark, Screen};

const DEFAULT_LIMIT_MS: u32 = 120_000;
/// A program has no reply limit, and its answer goes into the primary agent's context.
const MOST_ANSWER_BYTES: usize = 64_000;

pub struct Consultation<'a> {
    pub host: &'a Host,
    pub cancel: &'a Cancel,
    pub door: &'a Door,
    pub breaker: &'a Breaker,
    pub config: &'a ConsultConfig,
    pub limits: Routes,
    pub staffing: Staffing<'a>,
    pub layout: &'a Layout,
    pub secrets: &'a Secrets,
    pub mode: ConsultMode,
    pub evidence: &'a Evidence,
    pub request: &'a str,
    pub options: Option<&'a Options>,
    /// Nothing unless it was asked for. The error says why no seat can have tools.
    pub investigation: Option<Result<&'a Investigation<'a>, &'static str>>,
    pub board: RefCell<Vec<Row>>,
    pub usage: RefCell<Usage>,
}

/// A seat, as the progress shows it.
pub struct Row {
    label: String,
    responder: String,
    mark: Mark,
    note: String,
    /// When it was last asked.
    since: Option<u64>,
}

pub struct Seat {
    pub label: String,
    pub responder: Responder,
    row: usize,
}

/// What one seat is asked.
#[derive(Default)]
pub struct Asking<'a> {
    /// Follow the common part of the system prompt.
    pub instructions: Vec<&'a str>,
    /// What other seats have said.
    pub statements: &'a [(String, &'a str)],
    /// The mode's own limit, if the user has set one. 0 is none.
    pub limit_ms: Option<u32>,
    /// For a mode whose limit covers all its seats.
    pub deadline: Option<u64>,
    pub is_terse: bool,
    /// Whether it gets tools in a consult that investigates.
    pub may_investigate: bool,
}

#[derive(Clone, Default)]
pub struct SeatReply {
    pub text: String,
    pub is_cut_off: bool,
    pub thinking: Option<Thinking>,
    pub fitted_tokens: usize,
    pub ledger: Ledger,
    /// Only in a consult without options.
    pub verdict: Option<Verdict>,
    pub choice: Option<Choice>,
    /// Only for a seat that had tools.
    pub inspection: Option<Inspection>,
    /// Whether it was to investigate, and is a program or a tool.
    pub lacked_tools: bool,
}

impl SeatReply {
    pub(super) fn of(message: &Message) -> Self {
        let reasoning: String = message.content.iter().filter_map(|block| block.0["thinking"].as_str()).collect();
        let is_cut_off = message.field("stopReason") == "length";
        Self { text: advice_in(&message.text(), &reasoning, is_cut_off).into(), is_cut_off, ..Self::default() }
    }
}

/// How one seat's turn went.
#[derive(Clone)]
pub struct Turn {
    pub label: String,
    /// Who answered, or failed to.
    pub responder: String,
    pub identity: String,
    pub outcome: Result<SeatReply, String>,
}

impl Seat {
    pub fn unasked(&self, reason: &str) -> Turn {
        self.turn(&self.responder, Err(reason.into()))
    }

    fn turn(&self, responder: &Responder, outcome: Result<SeatReply, String>) -> Turn {
        Turn { label: self.label.clone(), responder: responder.name(), identity: responder.identity(), outcome }
    }
}

impl Turn {
    pub fn verdict(&self) -> Option<&Verdict> {
        self.outcome.as_ref().ok()?.verdict.as_ref()
    }

    pub fn choice(&self) -> Option<String> {
        Some(self.outcome.as_ref().ok()?.choice.as_ref()?.option.clone())
    }

    /// The option or the verdict that it has declared, and its reason.
    pub fn declaration(&self) -> Option<(&str, &str)> {
        let choice = self.outcome.as_ref().ok()?.choice.as_ref().map(|it| (it.option.as_str(), it.reason.as_str()));
        choice.or(self.verdict().map(|it| (it.decision.name(), it.reason.as_str())))
    }

    pub fn position(&self) -> Option<&str> {
        self.declaration().map(|(position, _)| position)
    }

    /// Whoever weighs it is told what it has checked, and which of its citations do not hold.
    pub fn statement(&self) -> Option<(String, &str)> {
        let answer = self.outcome.as_ref().ok()?;
        let who = match &answer.inspection {
            Some(inspection) => format!("{}, who {}", self.label, inspection.summary()),
            None => self.label.clone(),
        };
        Some((who, &answer.text))
    }
}

impl Consultation<'_> {
    pub fn seat(&self, label: String, responder: Responder) -> Seat {
        let mut board = self.board.borrow_mut();
        board.push(Row {
            label: label.clone(),
            responder: responder.name(),
            mark: Mark::Waiting,
            note: String::new(),
            since: None,
        });
        Seat { label, responder, row: board.len() - 1 }
    }

    /// The instruction to end with a choice, or else with a verdict.
    pub fn declaring(&self) -> &'static str {
        if self.options.is_some() { include_str!("prompts/choice.md") } else { include_str!("prompts/verdict.md") }
    }

    /// A reply that was cut off had not come to its declaration, whatever lines it holds.
    fn with_declaration(&self, answer: SeatReply) -> SeatReply {
        match self.options {
            _ if answer.is_cut_off => answer,
            Some(options) => SeatReply { choice: options.read(&answer.text), ..answer },
            None => SeatReply { verdict: Verdict::read(&answer.text), ..answer },
        }
    }

    pub(super) fn cache_key(&self, seat: &Seat) -> String {
        format!("consult-{}-{}", self.host.now(), seat.row)
    }

    pub async fn ask(&self, seat: &Seat, asking: &Asking<'_>) -> Turn {
        let limits = match (asking.limit_ms, seat.responder.own_limit_ms()) {
            (None, None) => [Some(DEFAULT_LIMIT_MS), None],
            (of_mode, own) => [of_mode.filter(|&ms| ms > 0), own],
        };
        let now = self.host.working_time();
        let deadline = limits.into_iter().flatten().map(|ms| now + u64::from(ms)).chain(asking.deadline).min();

        let mut turn = self.attempt(seat, &seat.responder, asking, deadline).await;
        let has_time =
            !self.cancel.is_cancelled() && deadline.is_none_or(|deadline| self.host.working_time() < deadline);
        if let (Err(_), Responder::Model { spare: Some(spare), .. }, true) = (&turn.outcome, &seat.responder, has_time)
        {
            turn = self
                .attempt(seat, &Responder::Model { choice: (**spare).clone(), spare: None }, asking, deadline)
                .await;
        }
        match &turn.outcome {
            Ok(_) => self.show(seat, Mark::Done, turn.position().unwrap_or_default()),
            Err(cause) => self.show(seat, Mark::Failed, cause),
        }
        turn
    }

    async fn attempt(&self, seat: &Seat, responder: &Responder, asking: &Asking<'_>, deadline: Option<u64>) -> Turn {
        let turn = |outcome| seat.turn(responder, outcome);
        let (host, started) = (self.host, self.host.working_time());
        if deadline.is_some_and(|deadline| deadline <= started) {
            return turn(Err("no time was left".into()));
        }
        // A model can be too slow for a gut-check, and still be fine with more time.
        let is_hurried = self.mode == ConsultMode::GutCheck;
        let ticket = match self.breaker.admit(format!("{} {is_hurried}", responder.identity()), host.now()) {
            Ok(ticket) => ticket,
            Err(left) => return turn(Err(format!("it keeps failing, and rests for another {}", text::duration(left)))),
        };
        self.board.borrow_mut()[seat.row].responder = responder.name();
        self.show(seat, Mark::Active, "");
        let outcome = match self.cancel.guard(host.before(deadline, self.hear(seat, responder, asking, deadline))).await
        {
            Err(_) => return turn(Err("stopped by the user".into())),
            Ok(Some(Err(Unheard::NotAsked(reason)))) => return turn(Err(reason)),
            Ok(Some(Err(Unheard::Failed(cause)))) => Err(redact::text(&cause).into_owned()),
            Ok(Some(Ok(mut answer))) => {
                // It may have read a credential file, and other seats get what it says.
                self.secrets.mask_all(host, self.layout, [&mut answer.text]).await;
                checked(answer).map(|answer| self.with_declaration(answer))
            }
            Ok(None) => {
                let limit = text::duration(deadline.unwrap_or(started) - started);
                Err(format!("timed out after {limit} (timeoutMs in bpx-consult.json gives it longer)"))
            }
        };
        if outcome.is_ok() {
            self.breaker.succeeded(ticket)
        } else {
            self.breaker.failed(ticket, host.now())
        }
        turn(outcome)
    }

    async fn hear(
        &self,
        seat: &Seat,
        responder: &Responder,
        asking: &Asking<'_>,
        deadline: Option<u64>,
    ) -> Result<SeatReply, Unheard> {
        let is_model = matches!(responder, Responder::Model { .. });
        let investigation = self.investigation.and_then(Result::ok).filter(|_| asking.may_investigate);
        let lacked_tools = investigation.is_some() && !is_model;
        let investigation = investigation.filter(|_| is_model);
        let tools =
            investigation.map_or_else(|| include_str!("prompts/no_tools.md").trim_end().into(), Investigation::offer);
        let common = text::fill(include_str!("prompts/advisor.md"), &[("tools", &tools)]);
        let mut options = self.options.map(Options::listed);
        self.secrets.mask_all(self.host, self.layout, &mut options).await;
        let parts = [common.as_str()].into_iter().chain(options.as_deref()).chain(asking.instructions.iter().copied());
        let system_prompt = redact::text(&parts.map(str::trim).collect::<Vec<_>>().join("\n\n")).into_owned();
        let keep_last = self.config.context_budget.keep_last as usize;
        let brief = Brief::new(self.evidence, keep_last, asking.statements, self.request);
        let allowance = self.allowance(asking);
        let as_text = || {
            let fitted = as_one_text(&system_prompt, &brief, responder.window(), allowance);
            fitted.map(|(input, answer)| (input, SeatReply { lacked_tools, ..answer }))
        };
        match responder {
            Responder::Model { choice, .. } => {
                let Some(investigation) = investigation else {
                    return self.hear_model(seat, choice, &system_prompt, &brief, allowance).await;
                };
                // A debate's deadline is that of all its turns.
                let parts = if asking.deadline.is_some() { 4 } else { 2 };
                let looking_ms = deadline.map_or(u64::MAX, |at| at.saturating_sub(self.host.working_time()) / parts);
                let assignment =
                    Assignment { seat, choice, system_prompt: &system_prompt, brief: &brief, allowance, looking_ms };
                self.investigate(investigation, assignment).await
            }
            Responder::Cli(cli) => {
                let (input, answer) = as_text()?;
                Ok(SeatReply {
                    text: cli.ask(self.host, &self.layout.facts.cwd, input).await.map_err(Unheard::Failed)?,
                    ..answer
                })
            }
            Responder::Tool(tool) => {
                let spec = tool.find(self.host).await.map_err(Unheard::NotAsked)?;
                let (input, answer) = as_text()?;
                Ok(SeatReply { text: tool.ask(self.host, &spec, input).await.map_err(Unheard::Failed)?, ..answer })
            }
            Responder::Nobody { reason, .. } => Err(Unheard::NotAsked(reason.clone())),
        }
    }

    async fn hear_model(
        &self,
        seat: &Seat,
        choice: &ModelChoice,
        system_prompt: &str,
        brief: &Brief<'_>,
        allowance: Allowance,
    ) -> Result<SeatReply, Unheard> {
        let request = model::Request {
            choice,
            system_prompt,
            tools: &[],
            content: brief,
            allowance,
            limits: self.limits,
            session: &Session::new(self.host, self.cache_key(seat)),
            purpose: Purpose::Work,
            spender: Spender {
                layout: self.layout,
                label: &format!("consult: {}", seat.label),
                run: None,
                name: &seat.label,
            },
        };
        let on_notice = |notice: Notice| match notice {
            Notice::Wasted { usage, .. } => *self.usage.borrow_mut() += usage,
            Notice::Retrying { cause, .. } => self.show(seat, Mark::Active, &format!("trying again after: {cause}")),
            Notice::Queued { provider } => {
                self.show(seat, Mark::Active, &format!("waiting for {provider}, which is busy"))
            }
            Notice::Sent => self.show(seat, Mark::Active, "asked after a wait"),
        };
        let reply = self.door.complete(self.host, request, on_notice).await.map_err(|error| match error {
            model::ModelError::Failed { cause, .. } => Unheard::Failed(cause),
            exhausted @ model::ModelError::Exhausted(_) => Unheard::Failed(exhausted.to_string()),
            too_small => Unheard::NotAsked(too_small.to_string()),
        })?;
        *self.usage.borrow_mut() += reply.message.usage();
        Ok(SeatReply {
            thinking: Some(reply.thinking),
            fitted_tokens: reply.fitted_tokens,
            ledger: reply.ledger,
            ..SeatReply::of(&reply.message)
        })
    }

    fn allowance(&self, asking: &Asking) -> Allowance {
        const TERSE_REPLY: u32 = 1_024;
        let budget = self.config.context_budget;
        let reply = budget.response_reserve_tokens.min(if asking.is_terse { TERSE_REPLY } else { u32::MAX });
        Allowance { answer_tokens: Some(reply as usize), input_tokens: budget.input_cap(self.mode) }
    }

    pub(super) fn show(&self, seat: &Seat, mark: Mark, note: &str) {
        let mut board = self.board.borrow_mut();
        board[seat.row].mark = mark;
        board[seat.row].note = text::one_line(note, 100);
        if mark == Mark::Active && note.is_empty() {
            board[seat.row].since = Some(self.host.now());
        }
        let line = |row: &Row| {
            [&row.label, &row.responder, &row.note].into_iter().filter(|it| !it.is_empty()).cloned().collect::<Vec<_>>()
        };
        let items = board.iter().map(|row| Item::new(row.mark, line(row).join(" · ")));
        let seats = board.iter().map(|row| SeatProgress { seat: &row.label, model: &row.responder, status: row.mark });
        let details = ProgressDetails { mode: self.mode, seats: seats.collect() };
        let screen = Screen::info(format!("Consulting: {}", self.mode)).list("", items);
        self.host.live_progress(screen, details, self.at_work(&board));
    }

    fn at_work(&self, board: &[Row]) -> LiveWork {
        let ended = board.iter().filter(|row| matches!(row.mark, Mark::Done | Mark::Failed)).count();
        let tally = if board.len() > 1 { format!(" {ended}/{}", board.len()) } else { String::new() };
        let cost = Some(self.usage.borrow().cost.total).filter(|&usd| usd > 0.0).map(text::dollars);
        let headline = DigestLine::new(Mark::Active, &format!("consult{tally}"), self.mode.name()).figures(cost);
        let line =
            |row: &Row| DigestLine::new(row.mark, &row.label, &dotted([&row.responder, &row.note])).since(row.since);
        LiveWork {
            graph: None,
            is_foreground_run: false,
            headline: headline.since(board.iter().filter_map(|row| row.since).min()),
            steps: board.iter().filter(|row| row.mark == Mark::Active).map(line).collect(),
        }
    }
}

/// Only a failure of the advisor itself counts against it.
pub(super) enum Unheard {
    NotAsked(String),
    Failed(String),
}

fn checked(mut answer: SeatReply) -> Result<SeatReply, String> {
    if answer.is_cut_off {
        answer.text = text::without_loop(&answer.text).unwrap_or(answer.text);
    }
    match answer.text.trim() {
        "" if answer.is_cut_off => {
            Err("it reached its reply limit before it said anything (raise contextBudget.responseReserveTokens)".into())
        }
        "" => Err("its reply was empty".into()),
        text => {
            Ok(SeatReply { text: text::clip_middle(&redact::text(text), MOST_ANSWER_BYTES).into_owned(), ..answer })
        }
    }
}

/// The input for a program or a tool, and an answer that lacks only its text.
fn as_one_text(
    system_prompt: &str,
    brief: &Brief,
    window: u32,
    allowance: Allowance,
) -> Result<(String, SeatReply), Unheard> {
    let head = format!("{system_prompt}\n\n---\n\n");
    let fitted = Budget::new(window, 0, allowance).fit(brief, estimate::text(&head), None);
    let fitted = fitted
        .ok_or_else(|| Unheard::NotAsked("its contextWindow is too small for the prompt and a request".into()))?;
    let input = fitted.messages.iter().fold(head, |input, message| input + &message.text());
    let answer = SeatReply { fitted_tokens: estimate::text(&input), ledger: fitted.ledger, ..SeatReply::default() };
    Ok((input, answer))
}
