//! The recent runs, as the primary agent is told of them.

use serde::{Deserialize, Serialize};

use super::activity_panel::live_first_ids;
use super::rendering::{self, ShownResult};
use super::stored_runs::run_state;
use crate::base::text;
use crate::features::routes::run::output::{RouteOutput, RunOutput};
use crate::features::routes::run::screens;
use crate::features::routes::run::state::RunState;
use crate::kernel::feature::{Context, Project, ToolResult, found_digest};
use crate::view::digest::Digest;

const MOST_RUNS: usize = 10;

#[derive(Serialize, Deserialize)]
pub struct Listed {
    runs: Vec<ListedRun>,
}

#[derive(Serialize, Deserialize)]
struct ListedRun {
    id: String,
    status: String,
    task: String,
}

/// The details of a result of `chalin_resume`.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum ListOrRun {
    List(Listed),
    Run(Box<ShownResult>),
}

pub async fn list(cx: &Context, project: &Project) -> ToolResult {
    let ids = live_first_ids(cx, project).await;
    let (mut lines, mut runs) = (Vec::new(), Vec::new());
    for id in ids.iter().take(MOST_RUNS) {
        match run_state(cx, project, id).await {
            Ok(run) => {
                let task = text::one_line(&run.header.route.task, 200);
                lines.push(describe(&run, &task, cx.host.now()));
                runs.push(ListedRun { id: id.clone(), status: run.status().to_string(), task });
            }
            Err(error) => lines.push(format!("- {id} cannot be read, because {error}.")),
        }
    }
    let text = match lines.len() {
        0 => "No route has run in this project yet.".into(),
        shown => format!("{shown} of {}, the latest first:\n{}", text::count(ids.len(), "run"), lines.join("\n")),
    };
    let report = text::printable(&text);
    ToolResult::new(report.clone(), Listed { runs }).with_output(RouteOutput { run: RunOutput::default(), report })
}

fn describe(run: &RunState, task: &str, now: u64) -> String {
    let steps =
        run.each_step().map(|(planned, step)| format!("{} {}", text::one_line(&planned.label(), 80), step.status));
    let undone = if run.is_undone() { " and undone" } else { "" };
    let (id, status, ago) = (&run.header.id, run.status(), screens::ago(run, now));
    format!("- {id}, {status}{undone}, {ago}: {task}\n  Steps: {}", text::short_list(steps, 8))
}

pub fn render_list_or_run(text: &str, details: ListOrRun) -> Digest {
    match details {
        ListOrRun::Run(result) => rendering::route(text, *result),
        ListOrRun::List(Listed { runs }) => {
            let tasks: Vec<&str> = runs.iter().map(|run| run.task.as_str()).collect();
            found_digest(text, &text::count(runs.len(), "run"), &tasks)
        }
    }
}
