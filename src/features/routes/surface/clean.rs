//! `/chalin clean`.

use super::RoutesFeature;
use super::stored_runs::find_run;
use crate::base::text;
use crate::features::routes::run::history;
use crate::features::routes::run::sweep::{Sweep, Wanted};
use crate::features::workspace::Workspace;
use crate::host::HostResult;
use crate::kernel::feature::{Context, Need};
use crate::kernel::trust::Asking;
use crate::view::Screen;

const DEFAULT_DAYS: u64 = 14;
const MOST_LISTED: usize = 8;

fn parts(sweep: &Sweep) -> Vec<String> {
    let counted = [
        (sweep.runs.len(), "run"),
        (sweep.checkpoints.len(), "checkpoint"),
        (sweep.cached.len(), "cached file"),
        (sweep.worktrees.len(), "empty worktree"),
    ];
    let counted = counted.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| text::count(count, noun));
    counted.chain(sweep.has_idle_store.then(|| "the stored versions of files".into())).collect()
}

fn first_few(lines: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let more = lines.len().checked_sub(MOST_LISTED).filter(|&more| more > 0).map(|more| format!("and {more} more"));
    lines.take(MOST_LISTED).chain(more).collect()
}

pub async fn clean_command(cx: &Context, arguments: &str) -> HostResult<Screen> {
    let (flags, words): (Vec<&str>, Vec<&str>) = arguments.split_whitespace().partition(|word| *word == "--yes");
    let (host, project) = (&cx.host, cx.project(Need::Agents, Asking::Never).await?);
    let typed = if words.is_empty() { DEFAULT_DAYS.to_string() } else { words.join(" ") };
    let wanted = match typed.parse::<u64>() {
        Ok(days) => Wanted::EndedBefore(host.now().saturating_sub(days.saturating_mul(86_400_000))),
        Err(_) => match find_run(cx, &project, &typed, |_| true).await {
            Ok(run) => Wanted::Run(run.map(|run| run.header.id.into()).unwrap_or_default()),
            Err(why) => return Ok(Screen::error(why).actions([("/chalin clean 0", "offers every finished run")])),
        },
    };
    let workspace = Workspace::new(host, &project.layout, &cx.feature::<RoutesFeature>().runs.workspace);
    let (known, tracked) =
        (history::ids(host, &project.layout).await, history::tracked_ids(host, &project.layout).await);
    let sweep = match Sweep::plan(host, &workspace, &tracked, &wanted).await {
        Ok(sweep) => sweep,
        Err(error) => return Ok(Screen::error(error.to_string())),
    };
    let kept = first_few(sweep.kept.iter().map(|(id, reason)| format!("{id}: {reason}")));
    if sweep.is_empty() {
        return Ok(Screen::info("There is nothing to remove.").bullets("Kept", kept));
    }
    let what = text::list(parts(&sweep));
    let question = Screen::warning(format!("Remove {what}?"))
        .bullets(
            "Runs, with their diff and undo",
            first_few(sweep.runs.iter().map(|run| format!("{}: {}", run.id, text::one_line(&run.task, 50)))),
        )
        .bullets("Kept", kept.clone())
        .text(format!(
            "Runs and caches take {} KB. Memory, artifacts and unmerged work stay.",
            text::grouped(sweep.bytes.div_ceil(1024))
        ));
    if flags.is_empty() && !project.layout.facts.has_ui {
        return Ok(question.actions([(format!("/chalin clean {typed} --yes"), "removes them")]));
    }
    if flags.is_empty() && host.ask(question, &[("Keep", false), ("Remove", true)]).await != Some(true) {
        return Ok(Screen::info("Nothing was removed."));
    }
    let stayed = sweep.carry_out(host, &workspace, &known).await;
    let screen = match stayed.is_empty() {
        true => Screen::info(format!("Removed {what}.")),
        false => Screen::warning(format!("Removed {what}, but for these:")).bullets("", first_few(stayed.into_iter())),
    };
    // With `--yes`, no question has said what stays.
    Ok(if flags.is_empty() { screen } else { screen.bullets("Kept", kept) })
}
