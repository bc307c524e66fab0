//! A route for those who judge it: the user at the gate, and the model in a dry run.

use std::collections::{BTreeMap, BTreeSet};

use super::gate::{Approval, Occasion};
use super::{Hold, Order, Role, Route, RouteStep};
use crate::base::text;
use crate::kernel::model::Amount;
use crate::view::digest::dotted;
use crate::view::{Item, Mark, Screen};

/// With more steps than this, the approval lists each agent once, so that it fits a terminal.
const MAX_LISTED_STEPS: usize = 6;

impl Route {
    pub(super) fn approval_screen(&self, occasion: Occasion, unusual_reasons: &[&str]) -> Screen {
        let verb = if occasion == Occasion::Start { "Run" } else { "Resume" };
        let how = if self.background { " in the background" } else { "" };
        let steps = text::count(self.steps.len(), "step");
        let screen = Screen::warning(format!("{verb} this route{how}? {steps}, {} risk", self.risk()));
        let items = if self.steps.len() <= MAX_LISTED_STEPS { self.step_items() } else { self.agent_items() };
        // Before the steps, which may have to be scrolled to.
        let screen =
            unusual_reasons.iter().fold(screen, |screen, why| screen.text(format!("You are asked because {why}.")));
        self.with_plan(screen, &self.describe_risk(), items)
    }

    /// Who writes, and whether the risk comes from that or from the primary agent's word.
    fn describe_risk(&self) -> String {
        let writers: BTreeSet<&str> = self.steps.iter().filter(|it| it.rights.is_writer()).map(agent_name).collect();
        let writers = if writers.is_empty() { "no step".into() } else { text::short_list(writers, 4) };
        let source = if self.risk() > self.declared_risk { ", because" } else { ", says the primary agent;" };
        format!("{}{source} {writers} can change files", self.risk())
    }

    pub fn dry_run_screen(&self, approval: &Approval) -> Screen {
        let screen = Screen::info(format!(
            "Dry run, nothing was started: {}, {} risk",
            text::count(self.steps.len(), "step"),
            self.risk()
        ));
        let items = self.step_items().into_iter().zip(&self.steps);
        self.with_plan(
            screen,
            "",
            items.map(|(item, step)| item.detail(format!("up to {}", step.limits.describe()))).collect(),
        )
        .text(format!("Gate: {}. {}", approval.action, approval.reason))
        .bullets("Warnings", &self.warnings)
    }

    fn with_plan(&self, screen: Screen, risk: &str, items: Vec<Item>) -> Screen {
        let limit = format!("at most {}", self.describe_amount(self.limit));
        let fallbacks = self.describe_fallbacks();
        let fix_rounds = self.describe_fix_rounds();
        let hold = match self.hold {
            Hold::No => "",
            Hold::Apart => "your files stay as they are until you use /chalin apply",
            Hold::TakenOut => "its changes are taken out of your files when it stops, until you use /chalin apply",
        };
        let fields = [
            ("Task", self.task.as_str()),
            ("Why", &self.reason),
            ("Feature", &self.feature_id),
            ("Risk", risk),
            ("Shell", &self.protection),
            ("Review", &fix_rounds),
            ("Hold", hold),
            ("Cost", &limit),
            ("Fallback", &fallbacks),
        ]
        .into_iter()
        .filter(|(_, value)| !value.trim().is_empty());
        let mut checks: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        let mut proposed: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (at, step) in self.steps.iter().enumerate() {
            let list = if self.proposed_for.contains(&at) { &mut proposed } else { &mut checks };
            step.verify.iter().for_each(|command| list.entry(command).or_default().push(&step.id));
        }
        // Whole, since the part that was cut could be the one that matters.
        let describe = |(command, ids): (&str, Vec<&str>)| {
            format!("{} ({})", command.replace('\n', " ⏎ "), text::short_list(ids, 4))
        };

        // Before the steps, which may have to be scrolled to.
        let screen = self.cautions.iter().fold(screen, Screen::text);
        let screen = screen.fields(fields.map(|(label, value)| (label, text::one_line(value, 240)))).list("", items);
        let heading = match self.lacks_processes {
            true => "Checks that cannot run on this host, so their steps will not count as complete",
            false => "Checks that will be run",
        };
        let screen = screen
            .bullets(heading, checks.into_iter().map(describe))
            .bullets("Proposed checks, which are the project's tests", proposed.into_iter().map(describe));
        match &self.resolver {
            Some(it) if !self.takes_turns => screen.text(format!(
                "Writers work in worktrees, and {} settles a conflict · {}",
                agent_name(it),
                it.model
            )),
            _ => screen,
        }
    }

    /// In the units that its models are charged in.
    pub fn describe_amount(&self, amount: Amount) -> String {
        amount.describe(
            self.steps.iter().flat_map(|step| [&step.model].into_iter().chain(&step.fallbacks)).map(|it| &it.model),
        )
    }

    fn describe_fix_rounds(&self) -> String {
        let order = Order::new(&self.steps);
        let sends_back =
            |&(at, step): &(usize, &RouteStep)| step.fix_rounds > 0 && order.writers_before(at).next().is_some();
        let describe = |(_, step): (usize, &RouteStep)| {
            format!(
                "{} sends its findings back to the writers in up to {}",
                step.id,
                text::count(step.fix_rounds as usize, "fix round")
            )
        };
        text::short_list(self.steps.iter().enumerate().filter(sends_back).map(describe), 2)
    }

    fn describe_fallbacks(&self) -> String {
        let models = self.steps.iter().flat_map(|step| &step.fallbacks).map(|choice| choice.model.key());
        text::list(models.collect::<BTreeSet<_>>())
    }

    fn step_items(&self) -> Vec<Item> {
        let describe = |step: &RouteStep| {
            let inputs = text::short_list(step.inputs.iter().map(|&input| &self.steps[input].id), 4);
            let after = if inputs.is_empty() { inputs } else { format!(", after {inputs}") };
            let task = match step.role {
                Role::Plain | Role::Attempt { number: 1, .. } => text::one_line(&step.task, 200),
                Role::Attempt { .. } => "the same, from the same start".into(),
                Role::Picker => "picks the best of those that pass; you can take another".into(),
            };
            item(step, format!("{} ({}{after}): {task}", step.id, agent_name(step)))
        };
        self.steps.iter().map(describe).collect()
    }

    fn agent_items(&self) -> Vec<Item> {
        let of_agent = |agent: &RouteStep| {
            self.steps.iter().filter(|step| step.resolved_agent == agent.resolved_agent).collect::<Vec<_>>()
        };
        let groups =
            self.steps.iter().map(|step| (step, of_agent(step))).filter(|(step, group)| group[0].id == step.id);
        let describe = |(step, group): (&RouteStep, Vec<&RouteStep>)| {
            let tasks = text::short_list(group.iter().map(|step| format!("\"{}\"", text::one_line(&step.task, 60))), 3);
            let models: BTreeSet<String> = group.iter().map(|step| step.model.to_string()).collect();
            item_on(step, format!("{} × {}: {tasks}", group.len(), agent_name(step)), &text::list(models))
        };
        groups.map(describe).collect()
    }

    /// The steps in layers, each after all of its inputs.
    pub(super) fn stages(&self) -> Vec<Vec<&RouteStep>> {
        let mut stages = Vec::new();
        let mut placed = vec![false; self.steps.len()];
        loop {
            let ready: Vec<usize> = (0..placed.len())
                .filter(|&at| !placed[at] && self.steps[at].inputs.iter().all(|&input| placed[input]))
                .collect();
            if ready.is_empty() {
                return stages;
            }
            ready.iter().for_each(|&at| placed[at] = true);
            stages.push(ready.into_iter().map(|at| &self.steps[at]).collect());
        }
    }
}

/// Two lines a step, so that a usual route fits a terminal of 24 rows.
fn item(step: &RouteStep, label: String) -> Item {
    item_on(step, label, &step.model.to_string())
}

fn item_on(step: &RouteStep, label: String, models: &str) -> Item {
    let mark = if step.rights.is_writer() { Mark::Attention } else { Mark::Plain };
    let conversation = if step.gets_conversation() { "gets this conversation" } else { "" };
    let earlier = step.continues.as_ref().map(|earlier| format!("continues {earlier}")).unwrap_or_default();
    Item::new(mark, label).detail(dotted([&step.rights.summary(), models, conversation, &earlier]))
}

/// An agent that is not built in always shows its scope, whatever it calls itself.
fn agent_name(step: &RouteStep) -> &str {
    step.resolved_agent.strip_prefix("built-in/").unwrap_or(&step.resolved_agent)
}
