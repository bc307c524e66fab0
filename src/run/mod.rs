//! Running an approved route, and what is known about a run afterwards.
//!
//! A run's state is a fold over its journal, so watching and reporting read the same thing.

pub mod history;
mod journal;
pub mod report;
mod schedule;
pub mod screens;
pub mod state;

use std::cell::RefCell;
use std::rc::Rc;

use futures::StreamExt;
use futures::future::{Either, select};
use futures::stream::FuturesUnordered;

use self::journal::{Journal, StepJournal};
use self::report::Report;
use self::state::RunState;
use crate::agents::Agent;
use crate::agents::rights::Capability;
use crate::base::text;
use crate::config::Config;
use crate::host::Host;
use crate::host::cancel::Cancel;
use crate::host::session::Conversation;
use crate::host::tools::ToolSpec;
use crate::layout::{Layout, StateError};
use crate::memory::{self, Memory};
use crate::model::Door;
use crate::route::Route;
use crate::route::gate::Approval;
use crate::step::briefing::{self, Handoff};
use crate::step::{Ending, Event, Observer, Status, Step};
use crate::workspace::writer::Writers;

const PROGRESS_INTERVAL_MS: u64 = 100;

/// What all the runs of one Pi share.
#[derive(Default)]
pub struct Runs {
    writers: Writers,
    live: RefCell<Vec<(Rc<RefCell<RunState>>, Cancel)>>,
}

pub struct Job<'a> {
    pub host: &'a Host,
    pub door: &'a Door,
    pub cancel: &'a Cancel,
    pub layout: &'a Layout,
    pub config: &'a Config,
    /// The agent of each step.
    pub agents: &'a [Rc<Agent>],
    pub tools: &'a [ToolSpec],
    pub conversation: &'a Conversation,
    pub memory: Option<&'a Memory<'a>>,
}

struct Run<'a> {
    job: Job<'a>,
    shared: &'a Runs,
    route: &'a Route,
    journal: &'a Journal,
}

impl Runs {
    /// Runs every step to one of its ends. It fails only if it cannot even begin its journal.
    pub async fn run(&self, job: Job<'_>, route: &Route, approval: Approval) -> Result<Report, StateError> {
        let (host, layout) = (job.host, job.layout);
        let (journal, mut changed) = Journal::begin(host, layout, route.clone(), approval).await?;
        self.live.borrow_mut().push((journal.state.clone(), job.cancel.clone()));

        let show_progress = async {
            while changed.next().await.is_some() {
                report::show_progress(host, &journal.state.borrow());
                host.sleep(PROGRESS_INTERVAL_MS).await;
            }
        };
        let run = Run { job, shared: self, route, journal: &journal };
        if let Either::Right((_, steps)) = select(std::pin::pin!(run.all_steps()), std::pin::pin!(show_progress)).await
        {
            steps.await;
        }

        self.live.borrow_mut().retain(|(state, _)| !Rc::ptr_eq(state, &journal.state));
        let state = journal.state.borrow().clone();
        Ok(Report::write(host, layout, &state).await)
    }

    pub fn live(&self) -> Vec<RunState> {
        self.live.borrow().iter().map(|(state, _)| state.borrow().clone()).collect()
    }

    /// Pauses every live run, and says how many there were.
    pub fn stop_all(&self) -> usize {
        self.live.borrow().iter().map(|(_, cancel)| cancel.cancel()).count()
    }
}

impl Run<'_> {
    async fn all_steps(&self) {
        let steps = &self.route.steps;
        let mut statuses = vec![Status::Pending; steps.len()];
        let mut running = FuturesUnordered::new();
        loop {
            let next = schedule::next(steps, &statuses, self.job.config.routes.max_concurrency);
            match next.filter(|_| !self.job.cancel.is_cancelled()) {
                Some(schedule::Next::Start(at)) => {
                    statuses[at] = Status::Running;
                    running.push(async move { (at, self.end(at, self.step(at).await).await) });
                }
                Some(schedule::Next::Skip { step, because_of }) => {
                    let problem = format!("it needs {}, which ended {}", steps[because_of].id, statuses[because_of]);
                    statuses[step] = Status::Skipped;
                    self.journal.of_step(step).note(Event::Ended(Ending::unfinished(Status::Skipped, problem)));
                }
                None => match running.next().await {
                    Some((at, status)) => statuses[at] = status,
                    None => break,
                },
            }
        }
        for at in (0..steps.len()).filter(|&at| statuses[at] == Status::Pending) {
            self.end(at, Ending::unfinished(Status::Paused, "stopped by the user before it began")).await;
        }
    }

    async fn end(&self, at: usize, ending: Ending) -> Status {
        let status = ending.status;
        // The state has the ending even if the disk has not, and the report says that too.
        self.journal.of_step(at).record(Event::Ended(ending)).await.ok();
        status
    }

    async fn step(&self, at: usize) -> Ending {
        let Job { host, door, cancel, layout, config, agents, tools, conversation, memory } = self.job;
        let (planned, observer) = (&self.route.steps[at], self.journal.of_step(at));
        let turn = self.shared.writers.take_turn(host, layout, || observer.note(Event::Waiting));
        let _turn = match planned.rights.is_writer() {
            false => None,
            true => match cancel.guard(turn).await {
                Ok(Ok(turn)) => Some(turn),
                Ok(Err(error)) => return Ending::unfinished(Status::Failed, error),
                Err(_) => return Ending::paused(),
            },
        };
        let memory_tools = memory.map(|_| memory::tools::specs_for(&planned.rights)).unwrap_or_default();
        let step: Step<StepJournal> = Step {
            host,
            door,
            layout,
            config,
            observer: &observer,
            label: planned.label(),
            cache_key: format!("{}-{at}", self.journal.state.borrow().header.id),
            agent: &agents[at],
            memory,
            rights: &planned.rights,
            tools: tools.iter().filter(|tool| planned.rights.grants(&tool.name)).cloned().chain(memory_tools).collect(),
            model: &planned.model,
            max_tool_calls: planned.max_tool_calls,
        };
        let handoffs: Vec<Handoff> = planned.inputs.iter().map(|&input| self.handoff(input)).collect();
        let recalled = cancel.guard(self.recall(at)).await.unwrap_or_default();
        step.run(briefing::opening(conversation, &self.route.task, &planned.task, &handoffs, &recalled), cancel).await
    }

    async fn recall(&self, at: usize) -> String {
        let planned = &self.route.steps[at];
        let may_recall = self.route.needs_memory && planned.rights.capabilities.contains(&Capability::MemoryRead);
        let Some(memory) = self.job.memory.filter(|_| may_recall) else { return String::new() };
        let recalled = memory.recall_for_route(&format!("{}\n{}", planned.task, self.route.task)).await;
        self.journal
            .of_step(at)
            .note(Event::Recalled { ids: recalled.hits.iter().map(|hit| hit.record.id.clone()).collect() });
        recalled.text
    }

    fn handoff(&self, from: usize) -> Handoff {
        let (planned, state) = (&self.route.steps[from], &self.journal.state.borrow().steps[from]);
        let answer = state.answer().text;
        let text = match planned.rights.is_writer() {
            true => format!(
                "{answer}\n\n{}",
                text::fill(include_str!("observed.md"), &[("changes", &state.changes.describe(100))])
            ),
            false => answer,
        };
        Handoff { from: planned.label(), text }
    }
}
