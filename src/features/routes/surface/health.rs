//! The doctor's check of git, and of the worktrees that runs have left.

use super::RoutesFeature;
use crate::base::text;
use crate::features::routes::run::history;
use crate::features::routes::step::Status;
use crate::features::workspace::Workspace;
use crate::kernel::feature::{Context, Project};
use crate::view::Finding;

pub async fn check_workspace(cx: &Context, project: &Project) -> Vec<Finding> {
    let workspace = Workspace::new(&cx.host, &project.layout, &cx.feature::<RoutesFeature>().runs.workspace);
    let (mut findings, worktrees) = (workspace.check_git().await, workspace.worktree_names().await.unwrap_or_default());
    if worktrees.is_empty() {
        return findings;
    }
    // Those of other projects in the same tree are not ours to judge.
    for id in history::ids(&cx.host, &project.layout).await {
        let own: Vec<&String> = worktrees.iter().filter(|name| name.starts_with(&format!("{id}-"))).collect();
        if own.is_empty() {
            continue;
        }
        let fix = match history::load(&cx.host, &project.layout, &id).await {
            Ok(run) if run.status() == Status::Running => continue,
            Ok(run) if own.iter().all(|name| run.is_leftover(name)) => {
                "/chalin clean removes what holds no work.".into()
            }
            _ => format!("There may be unmerged work: see /chalin diff {id}, or go on with /chalin resume {id}."),
        };
        findings.push(Finding::doubtful(format!("Run {id} has left {}", text::count(own.len(), "worktree")), fix));
    }
    findings
}
