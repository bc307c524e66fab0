//! What the host saw of one step, as against what its model said.

use super::state::{Command, RefusedCall, RunState, StepState};
use super::verdicts;
use crate::base::text;
use crate::features::routes::plan::{Order, RouteStep};
use crate::features::routes::step::Status;
use crate::features::routes::step::citations::Finding;
use crate::features::routes::step::proof::Check;
use crate::features::workspace::changes::Change;
use crate::kernel::layout::Layout;

pub const MARK: &str = "[observed]";
/// A command can hold a whole file. A text that a model reads has this much of it; `details` and the saved report have all.
const COMMAND_BYTES: usize = 500;

/// Keeps a model's words from posing as what was observed.
pub fn as_claim(said: &str) -> String {
    said.replace(MARK, "[claimed]")
}

/// One line for each kind of fact, with at most `most` items in a list. With `usize::MAX`, no command is cut.
pub fn facts(run: &RunState, at: usize, layout: &Layout, most: usize) -> Vec<String> {
    let planned = &run.header.route.steps[at];
    let step = &run.steps[at];
    // The last commands say most about how things stand.
    let recent = |label: &str, all: Vec<String>| {
        let earlier = all.len().saturating_sub(most);
        let lead = if earlier > 0 { format!("{earlier} earlier, then ") } else { String::new() };
        (!all.is_empty()).then(|| format!("{label}: {lead}{}", all[earlier..].join(", ")))
    };
    let commands = step.commands.iter().map(|command| describe_command(command, most == usize::MAX));
    let listed = |label: &str, items: Vec<String>| {
        (!items.is_empty()).then(|| format!("{label}: {}", text::short_list(items, most.max(10))))
    };
    let cited = |label, finding| {
        listed(label, step.doubtful_citations().filter(|it| it.finding == finding).map(|it| it.cited.clone()).collect())
    };
    let may_have_written = (planned.rights.is_writer() && step.started_at.is_some())
        || !step.changes.files.is_empty()
        || !step.changes.unpinned.is_empty();
    let was_given_work = step.choice.is_some();
    let conflict = step.conflict.as_ref().map(|conflict| {
        let said = text::one_line(&as_claim(&conflict.final_message().handoff), most.saturating_mul(100));
        let said = if said.is_empty() { said } else { format!(" The resolver said: {said}") };
        format!("Its merge had a conflict in {}.{said}", text::short_list(&conflict.files, most.max(5)))
    });
    let unmerged = step.unmerged.as_ref().map(|kept| {
        let files = if kept.changes.files.is_empty() { "its work".into() } else { kept.changes.list(most.max(3)) };
        let worktree = (!kept.worktree.is_empty()).then(|| format!(" in {}", layout.display(&kept.worktree)));
        let patch = kept.patch_file.as_ref().map(|file| format!(" as the patch {}", layout.display(file)));
        let places: Vec<String> = worktree.into_iter().chain(patch).collect();
        format!("Not merged: {files}. It is kept{}", places.join(" and"))
    });
    let doubts: Vec<String> =
        step.doubts.iter().map(|doubt| format!("{} ({})", doubt.describe(), doubt.kind)).collect();
    let spare = step.spare.as_ref().filter(|spare| !spare.changes.files.is_empty()).map(|spare| {
        let files = spare.changes.list(most.max(3));
        format!(
            "Not chosen: {files}. The user can swap it in with /chalin apply {} {}",
            run.header.id,
            text::as_argument(&planned.id)
        )
    });
    let facts = [
        (!step.fallbacks.is_empty()).then(|| text::one_line(&step.fallbacks.join(" "), most.saturating_mul(400))),
        (step.pictures_left_out > 0).then(|| {
            format!("It did not see {} that its provider refused.", text::count(step.pictures_left_out, "picture"))
        }),
        recent("Ran", commands.collect()),
        recent("Refused", step.refused.iter().map(describe_refused).collect()),
        listed("Checks", step.checks_of(planned).iter().map(Check::describe).collect()),
        listed("Checks on the merged tree", step.rechecks.values().map(Check::describe).collect()),
        is_unchecked(run, at).then(|| "Nothing has checked its work: it had no `verify`.".into()),
        (!step.doubts.is_empty()).then(|| format!("Doubts: {}.", doubts.join("; "))),
        verdicts::choice(run, at),
        (!step.remembered.is_empty())
            .then(|| format!("Memory: {}", text::one_line(&step.remembered.join(" "), most.saturating_mul(200)))),
        conflict,
        spare.or(unmerged).or(may_have_written.then(|| step.changes.describe(most.max(3)).replace('\n', " "))),
        cited("It cites files that do not exist", Finding::Missing),
        cited("It cites lines that do not exist", Finding::NoSuchLine),
        cited("It cites files that it never looked at", Finding::Unread),
        // A step of pi-chalin's has no usage, and its calls were not kept.
        (step.status == Status::Complete
            && step.tool_calls == 0
            && step.usage.tokens() > 0
            && !may_have_written
            && !was_given_work)
            .then(|| "It used no tool, so it knows only what it was told.".into()),
    ];
    facts.into_iter().flatten().collect()
}

fn describe_command(command: &Command, is_whole: bool) -> String {
    let line = text::one_line(&command.text, usize::MAX);
    // The cut is in the middle, because the exit code is that of the command's last part.
    let shown = if is_whole { line } else { text::one_line(&text::clip_middle(&line, COMMAND_BYTES), usize::MAX) };
    match (command.own_exit_code(), command.exit_code) {
        (Some(code), _) => format!("`{shown}` (exit {code})"),
        (None, Some(_)) => format!("`{shown}` (its pipe hides whether it passed)"),
        (None, None) => format!("`{shown}` (no exit code: stopped, timed out or denied)"),
    }
}

fn describe_refused(call: &RefusedCall) -> String {
    let cause = call.refusal.as_ref().map(|refusal| format!(" ({})", text::one_line(&refusal.to_string(), 240)));
    format!("`{}`{}", text::one_line(&call.description, 120), cause.unwrap_or_default())
}

/// Whether a writer has changed something that neither its own checks nor those of a later step have seen.
pub fn is_unchecked(run: &RunState, at: usize) -> bool {
    let order = Order::new(&run.header.route.steps);
    let checks_it = |(later, (planned, step)): (usize, (&RouteStep, &StepState))| {
        !planned.verify.is_empty() && (later == at || (order.waits_for(later, at) && step.status == Status::Complete))
    };
    let has_written = run.header.route.steps[at].rights.is_writer() && !run.steps[at].changes.files.is_empty();
    has_written && !run.each_step().enumerate().any(checks_it)
}

/// What the user should know of this step, whatever its status.
pub fn warnings(planned: &RouteStep, step: &StepState) -> Vec<String> {
    let seen = step.changes.files.iter().chain(&step.changes.unpinned);
    let altered: Vec<&String> = seen.filter(|(_, change)| **change != Change::Added).map(|(file, _)| file).collect();
    let doubt = if step.changes.unpinned.is_empty() { "" } else { " Or someone else did, while its command ran." };
    let flag = (!planned.rights.is_writer() && !altered.is_empty())
        .then(|| format!("{} is a reader, but changed {}.{doubt}", planned.label(), text::short_list(altered, 10)));
    let unheard = (step.status == Status::Complete && !step.unheard.is_empty() && !step.was_blocked)
        .then(|| format!("{} had finished before it could hear how it was steered.", planned.label()));
    flag.into_iter().chain(unheard).chain(step.warnings.iter().cloned()).collect()
}
