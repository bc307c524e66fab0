//! Which change the user means: the latest, whoever made it, or a checkpoint by its id.

use crate::base::text;
use crate::features::checkpoints::change::Change;
use crate::features::checkpoints::journal::{self, Checkpoint, ID_PREFIX};
use crate::features::checkpoints::moving::Move;
use crate::features::checkpoints::source;
use crate::features::routes::run::state::RunState;
use crate::features::routes::surface::find_run;
use crate::kernel::feature::{Context, Project};

/// How far back the latest change is looked for.
const MAX_SEARCHED: usize = 200;

pub struct Latest {
    /// Nothing if it is a run's, or if there is none.
    pub change: Option<Change>,
    /// What later prompts may have changed unseen, as sentences.
    pub later_notes: Vec<String>,
}

pub async fn change_of(cx: &Context, project: &Project, name: &str) -> Result<Change, String> {
    let sources = source::load_with_runs(cx, project, &[name.into()]).await?;
    Ok(Change::of_prompt(|_| true, &sources))
}

/// Nothing if the word is not meant as the id of a checkpoint.
pub async fn named(cx: &Context, project: &Project, word: &str) -> Option<Result<Change, String>> {
    let time = word.strip_prefix(ID_PREFIX)?;
    if time.len() < 8 || !time.bytes().all(|letter| letter.is_ascii_alphanumeric()) {
        return None;
    }
    Some(match journal::names(&cx.host, &project.layout).await.iter().find(|name| name.starts_with(word)) {
        Some(name) => change_of(cx, project, name).await,
        None => Err(format!("There is no checkpoint {}.", text::one_line(word, 60))),
    })
}

/// The checkpoints in which the primary agent itself has changed something, the newest first, and then the others
/// that are newer than them all.
pub async fn recent(
    cx: &Context,
    project: &Project,
    most: usize,
) -> Result<(Vec<Checkpoint>, Vec<Checkpoint>), String> {
    let (mut found, mut later) = (Vec::new(), Vec::new());
    for name in journal::names(&cx.host, &project.layout).await.iter().take(MAX_SEARCHED) {
        match Checkpoint::load(&cx.host, &project.layout, name).await? {
            Some(checkpoint) if checkpoint.changed_at().is_some() => found.push(checkpoint),
            Some(checkpoint) if found.is_empty() => later.push(checkpoint),
            _ => {}
        }
        if found.len() == most {
            break;
        }
    }
    Ok((found, later))
}

/// `fits` says which runs count.
pub async fn latest(cx: &Context, project: &Project, fits: fn(&RunState) -> bool) -> Result<Latest, String> {
    if !project.config.features.checkpoints {
        return Ok(Latest { change: None, later_notes: Vec::new() });
    }
    let (mut found, later) = recent(cx, project, 1).await?;
    let rewind = Move::latest(&cx.host, &project.layout).await.filter(|it| it.is_rewind && it.is_done);
    if found.is_empty() && later.is_empty() && rewind.is_none() {
        return Ok(Latest { change: None, later_notes: Vec::new() });
    }
    let run = find_run(cx, project, "", fits).await?;
    let of_run = run.as_ref().map(|run| run.ledger.changed_at().unwrap_or(run.last_at));
    let of_prompt = found.first().and_then(Checkpoint::changed_at);
    let last = of_run.max(of_prompt);
    let later = later.into_iter().filter(|it| Some(it.header.at) > last).flat_map(|it| it.notes);
    let later_notes = later.take(5).map(|note| format!("Later: {note}")).collect();

    if let Some(rewind) = rewind.filter(|it| Some(it.at) >= last) {
        let sources = source::load(cx, project, &rewind.names()).await?;
        return Ok(Latest { change: Some(Change::of_rewind(rewind, sources)), later_notes });
    }
    let has_run_it =
        |it: &Checkpoint| it.runs.iter().any(|(_, id)| run.as_ref().is_some_and(|run| *run.header.id == **id));
    let change = match found.pop().filter(|it| of_prompt > of_run || has_run_it(it)) {
        Some(checkpoint) => Some(change_of(cx, project, checkpoint.name()).await?),
        None => None,
    };
    Ok(Latest { change, later_notes })
}
