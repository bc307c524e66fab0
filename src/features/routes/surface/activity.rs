//! `/chalin activity`.

use super::stored_runs::{run_ids, run_state};
use super::{IgnoredRuns, RoutesFeature};
use crate::base::text;
use crate::features::routes::run::{history, screens};
use crate::host::HostResult;
use crate::kernel::feature::{Context, Need};
use crate::kernel::trust::Asking;
use crate::view::{Item, Mark, Screen};

const MAX_EARLIER: usize = 5;

pub async fn activity_command(cx: &Context, wanted: &str) -> HostResult<Screen> {
    let project = cx.project(Need::Runs, Asking::IfUnanswered).await?;
    let (mut ids, live) = (run_ids(cx, &project).await, cx.feature::<RoutesFeature>().runs.live.ids());
    ids.retain(|id| !wanted.is_empty() || live.contains(id) || !history::is_contender(id));
    ids.sort_by_key(|id| !live.contains(id));
    let ignored = if project.part::<IgnoredRuns>().ids.is_empty() { None } else { project.ignored_note() };

    let Some(shown) = ids.iter().find(|id| id.contains(wanted)) else {
        let screen = match wanted {
            "" => Screen::info("No route has run in this project yet.")
                .actions([("/chalin run <agent> <task>", "starts one agent")]),
            _ => Screen::error(format!("There is no run \"{}\".", text::one_line(wanted, 60)))
                .actions([("/chalin activity", "lists the latest")]),
        };
        return Ok(screen.bullets("", ignored));
    };
    let screen = match run_state(cx, &project, shown).await {
        Ok(state) => screens::detail(&state, &project.layout, cx.host.now()),
        Err(error) => Screen::warning(format!("Run {shown} cannot be shown, because {error}.")),
    };
    let mut others = Vec::new();
    for id in ids.iter().filter(|id| *id != shown && wanted.is_empty()).take(MAX_EARLIER) {
        others.push(match run_state(cx, &project, id).await {
            Ok(state) => screens::summary(&state, cx.host.now()),
            Err(error) => Item::new(Mark::Attention, format!("{id}: cannot be shown, because {error}")),
        });
    }
    Ok(screen.list("Other runs (/chalin activity <run>)", others).bullets("", ignored))
}
