//! A comparison for the user: the one approval, and the result.

use std::collections::BTreeSet;

use super::lineup::{Entrant, Lineup};
use super::original::Original;
use super::outcome::{End, Outcome};
use crate::base::text;
use crate::features::routes::plan::RouteStep;
use crate::features::workspace::settings::Worktrees;
use crate::kernel::feature::Project;
use crate::kernel::model::Amount;
use crate::view::{Format, Item, Mark, Screen};

const NO_CHECKS: &str = "The run had no checks, so nothing shows whether any contender's work is right.";
const ONE_SAMPLE: &str = "This is one sample of one task. The same contender can pass once and fail the next time, and \
    its cost varies too, so this cannot show which is better. Compare several runs, and read the diffs.";
const UNEQUAL: &str =
    "The plain agent's first answer was final. A route sends a step back if it changes nothing or fails a check.";
const HEADINGS: [&str; 7] = ["", "Result", "Checks", "Doubts", "Tokens", "Cost", "Time"];
/// The columns before this one hold words, and the others figures.
const FIRST_FIGURE: usize = 2;

fn entrant_item(Entrant { name, route, .. }: &Entrant) -> Item {
    let models: BTreeSet<String> = route.steps.iter().map(|step| step.model.to_string()).collect();
    Item::new(Mark::Plain, format!("{name} · {}", text::list(models)))
}

/// Each agent once, with its scope unless it is built in.
fn agents(lineup: &Lineup) -> BTreeSet<String> {
    let describe = |step: &RouteStep| {
        format!("{}: {}", step.resolved_agent.trim_start_matches("built-in/"), step.rights.summary())
    };
    lineup.entrants.iter().flat_map(|it| it.route.steps.iter().chain(&it.route.resolver)).map(describe).collect()
}

pub fn approval(project: &Project, original: &Original, lineup: &Lineup, reasons: &[String]) -> Screen {
    let Lineup { entrants, budget, share } = lineup;
    let steps = || entrants.iter().flat_map(|entrant| &entrant.route.steps);
    let describe = |amount: Amount| amount.describe(steps().map(|step| &step.model.model));
    let run = &original.run;
    let is_tight = run.spent.usd > share.usd || run.spent.tokens > share.tokens;
    let tight = format!(
        "The run spent {}, which is more than a share. Raise budget.maxUsd or budget.maxTokens if all are to finish.",
        run.header.route.describe_amount(run.spent)
    );
    let fields = [
        ("Task", text::one_line(&run.header.route.task, 240)),
        ("Start", format!("copies of the tree on which {} began; your files stay as they are", run.header.id)),
        ("Cost", format!("at most {} in all, and {} for each", describe(*budget), describe(*share))),
        ("Shell", entrants.first().map(|entrant| entrant.route.protection.clone()).unwrap_or_default()),
    ];
    // Whole, since the part that was cut could be the one that matters.
    let whole = |command: &String| command.replace('\n', " ⏎ ");
    let checks: BTreeSet<String> = steps().flat_map(|step| &step.verify).map(whole).collect();
    let warnings: BTreeSet<&String> = entrants.iter().flat_map(|entrant| &entrant.route.warnings).collect();
    Screen::warning(format!("Run this task again with {} contenders?", entrants.len()))
        .text(reasons.join(" "))
        .text(if is_tight { &tight } else { "" })
        .text(if checks.is_empty() { NO_CHECKS } else { "" })
        .fields(fields.into_iter().filter(|(_, value)| !value.is_empty()))
        .list("Contenders", entrants.iter().map(entrant_item))
        .bullets("Agents", agents(lineup))
        .bullets("Checks that will be run", checks)
        .bullets("Each new worktree first runs", project.config.group::<Worktrees>().setup.iter().map(whole))
        .bullets("Not as in the run", original.differences())
        .bullets("Warnings", warnings)
}

fn row(outcome: &Outcome) -> [String; 7] {
    let Outcome { name, end, checks, doubts, usage, duration_ms, .. } = outcome;
    let unless = |is_unknown: bool, figure: String| if is_unknown { "–".into() } else { figure };
    let is_unjudged = !end.is_its_own() || checks.is_none();
    let [passed, all] = checks.unwrap_or_default();
    let is_unstarted = *end == End::NotStarted;
    [
        name.clone(),
        if *end == End::Done && outcome.needs_edited_tests { "done, by edited tests".into() } else { end.to_string() },
        unless(is_unjudged, format!("{passed}/{all}")),
        unless(is_unjudged, doubts.to_string()),
        unless(is_unstarted, text::grouped(usage.tokens())),
        unless(is_unstarted, text::dollars(usage.cost.total)),
        unless(is_unstarted, text::duration(*duration_ms)),
    ]
}

fn table(outcomes: &[Outcome]) -> String {
    let rows: Vec<[String; 7]> = [HEADINGS.map(String::from)].into_iter().chain(outcomes.iter().map(row)).collect();
    let cell = |(column, text): (usize, &String)| {
        let width = rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        if column < FIRST_FIGURE { format!("{text:width$}") } else { format!("{text:>width$}") }
    };
    let line = |row: &[String; 7]| row.iter().enumerate().map(cell).collect::<Vec<_>>().join("  ");
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn outcome_item(outcome: &Outcome) -> Item {
    let mark = match outcome.end {
        End::Done if outcome.doubts == 0 => Mark::Done,
        End::Failed => Mark::Failed,
        End::NotStarted => Mark::Skipped,
        _ => Mark::Attention,
    };
    let run = outcome.run.as_ref().map_or(End::NotStarted.name(), |id| id.as_str());
    outcome.remarks.iter().fold(Item::new(mark, format!("{}: {run}", outcome.name)), Item::detail)
}

pub fn result(original: &Original, outcomes: &[Outcome]) -> Screen {
    let header = &original.run.header;
    let has = |end: End| outcomes.iter().any(|outcome| outcome.end == end);
    let cut = "A contender that was cut by the budget has not failed. Raise budget.maxUsd or budget.maxTokens to see it finish.";
    let total: f64 = outcomes.iter().map(|outcome| outcome.usage.cost.total).sum();
    Screen::info(format!("Comparison of run {}, for {}", header.id, text::dollars(total)))
        .text(text::one_line(&header.route.task, 240))
        .passage("", Format::Plain, &table(outcomes))
        .list("", outcomes.iter().map(outcome_item))
        .text(if has(End::CutByBudget) { cut } else { "" })
        .text(if header.route.judging_checks().is_empty() { NO_CHECKS } else { "" })
        .text(if outcomes.first().is_some_and(|plain| plain.end == End::Failed) { UNEQUAL } else { "" })
        .text(ONE_SAMPLE)
        .bullets("Not as in the run", original.differences())
        .actions([("/chalin diff <run>", "shows a contender's work"), ("/chalin activity <run>", "shows its steps")])
}
