//! Finding a run, live or stored, and telling the primary agent of those that were cut short.

use super::rendering::{NOTICE_TYPE, NoticeDetails, RunNotice, UNDO_MESSAGE, UndoDetails};
use super::{IgnoredRuns, RoutesFeature};
use crate::base::text;
use crate::features::routes::run::claim::Claim;
use crate::features::routes::run::event::RunEvent;
use crate::features::routes::run::history::{HistoryError, Stored};
use crate::features::routes::run::report::Report;
use crate::features::routes::run::state::RunState;
use crate::features::routes::run::{claim, history};
use crate::features::routes::step::Status;
use crate::host::session::Delivery;
use crate::kernel::feature::{Context, Project, PromptMessage};
use crate::view::Screen;

/// How far back a command without a run looks for one that fits.
pub const MAX_SEARCHED: usize = 50;
const MAX_NOTICES: usize = 3;
/// After this long nobody means an interrupted run by "continue".
const NOTICE_LASTS_MS: u64 = 3 * 86_400_000;

/// The newest first, without those that came with an untrusted repository.
pub async fn run_ids(cx: &Context, project: &Project) -> Vec<String> {
    let mut ids = history::ids(&cx.host, &project.layout).await;
    ids.retain(|id| !project.part::<IgnoredRuns>().ids.contains(id));
    ids
}

pub async fn run_state(cx: &Context, project: &Project, id: &str) -> Result<RunState, HistoryError> {
    match cx.feature::<RoutesFeature>().runs.live.states(id).into_iter().find(|run| run.header.id == id) {
        Some(state) => Ok(state),
        None => history::load(&cx.host, &project.layout, id).await,
    }
}

pub async fn journal_of(cx: &Context, project: &Project, id: &str) -> Result<Stored, String> {
    let stored = Stored::read(&cx.host, &project.layout, id).await;
    stored.map_err(|error| format!("Its journal cannot be read, because {error}."))
}

/// Journals a decision of the user's on a run that has ended, and tells the primary agent the `news`.
pub async fn append_at_rest(
    cx: &Context,
    project: &Project,
    run: &RunState,
    event: RunEvent,
    action: &str,
    news: String,
) -> Result<(), String> {
    let id = &run.header.id;
    let _claim = Claim::take(&cx.host, &project.layout, id).await.map_err(|error| error.to_string())?;
    if journal_of(cx, project, id).await?.state_at_rest().last_at != run.last_at {
        return Err("It has been resumed meanwhile.".into());
    }
    history::append(&cx.host, run, event).await.map_err(|error| format!("Its journal cannot be written ({error})."))?;
    let news = text::printable(&news);
    let details =
        UndoDetails { run: id.to_string(), undone: false, summary: Some(news.clone()), action: Some(action.into()) };
    cx.post(UNDO_MESSAGE, news, details, Delivery::Quiet).await.ok();
    Ok(())
}

/// The run whose id holds `wanted`, or with nothing wanted the newest that `fits` and is no part of a comparison.
pub async fn find_run(
    cx: &Context,
    project: &Project,
    wanted: &str,
    fits: impl Fn(&RunState) -> bool,
) -> Result<Option<RunState>, String> {
    let mut ids = run_ids(cx, project).await;
    let is_exact = ids.iter().any(|id| id == wanted);
    ids.retain(|id| if is_exact { id == wanted } else { id.contains(wanted) });
    if !wanted.is_empty() && ids.len() != 1 {
        let how_many = if ids.is_empty() { "is no" } else { "is more than one" };
        return Err(format!("There {how_many} run \"{}\".", text::one_line(wanted, 60)));
    }
    let mut unreadable = None;
    for id in ids.iter().filter(|id| !wanted.is_empty() || !history::is_contender(id)).take(MAX_SEARCHED) {
        match run_state(cx, project, id).await {
            Ok(run) if !wanted.is_empty() || fits(&run) => {
                return unreadable
                    .map_or(Ok(Some(run)), |why| Err(format!("{why} To use the one before it, name it.")));
            }
            Ok(_) => {}
            // A file without its first line never held any work.
            Err(HistoryError::Damaged | HistoryError::NotARun) if wanted.is_empty() => {}
            Err(error) => drop(unreadable.get_or_insert(format!("Run {id} cannot be read, because {error}."))),
        }
    }
    unreadable.map_or(Ok(None), Err)
}

pub async fn named_or_latest_run(cx: &Context, project: &Project, wanted: &str) -> Result<RunState, Screen> {
    match find_run(cx, project, wanted, |_| true).await {
        Ok(run) => run.ok_or_else(|| Screen::info("No route has run in this project yet.")),
        Err(why) => Err(Screen::error(why).actions([("/chalin activity", "lists the latest runs")])),
    }
}

/// Each run is told of once after each interruption.
pub async fn notice_of_runs(cx: &Context, project: &Project) -> Option<PromptMessage> {
    let (host, layout) = (&cx.host, &project.layout);
    let mut notes = claim::notes(host, layout).await;
    notes.retain(|note| !cx.feature::<RoutesFeature>().dispatch.noticed.borrow().contains(&note.name));
    let mut texts = Vec::new();
    let mut details = NoticeDetails::default();
    let mut tracked = None;
    for id in notes.into_iter().map(|note| note.name).take(MAX_SEARCHED) {
        let Ok(claim) = Claim::try_take(host, layout, &id).await else { continue };
        cx.feature::<RoutesFeature>().dispatch.noticed.borrow_mut().insert(id.clone());
        if tracked.is_none() {
            tracked = Some(history::tracked_ids(host, layout).await);
        }
        if tracked.iter().flatten().any(|other| *other == id) {
            continue;
        }
        let run = Stored::read(host, layout, &id).await.map(|stored| stored.state_at_rest()).ok();
        let run = run.filter(|run| host.now() < run.last_at.saturating_add(NOTICE_LASTS_MS) && !run.is_undone());
        match run {
            Some(run) if matches!(run.status(), Status::Paused | Status::Stale) => {
                texts.push(interruption(&run, host.now()));
                details.notices.push(notice(&run, host.now()));
            }
            // Its Pi died between its end and the posting of its result.
            Some(run) => {
                details.notices.push(notice(&run, host.now()));
                let report = Report::write(host, layout, &run).await;
                texts.push(text::fill(include_str!("prompts/undelivered.md"), &[("report", &report.text)]));
                claim.close(host).await;
            }
            None => {
                claim.close(host).await;
                continue;
            }
        }
        details.runs.push(id);
        if details.runs.len() == MAX_NOTICES {
            break;
        }
    }
    let content = text::printable(&texts.join("\n\n"));
    (!details.runs.is_empty()).then(|| PromptMessage::new(NOTICE_TYPE, content, details))
}

fn interruption(run: &RunState, now: u64) -> String {
    let values = [
        ("id", run.header.id.to_string()),
        ("how", how_it_ended(run).into()),
        ("ago", time_since(run, now)),
        ("tally", run.tally()),
        ("task", text::one_line(&run.header.route.task, 300)),
    ];
    text::fill(include_str!("prompts/interrupted.md"), &values.each_ref().map(|(name, value)| (*name, value.as_str())))
}

fn notice(run: &RunState, now: u64) -> RunNotice {
    let ending = format!("{} {} ago, with {}", how_it_ended(run), time_since(run, now), run.tally());
    RunNotice { task: text::one_line(&run.header.route.task, 300), ending }
}

fn how_it_ended(run: &RunState) -> &'static str {
    if run.status() == Status::Stale { "interrupted" } else { run.status().name() }
}

fn time_since(run: &RunState, now: u64) -> String {
    text::duration(now.saturating_sub(run.last_at).max(1_000))
}
