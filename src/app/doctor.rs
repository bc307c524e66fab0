//! `/chalin doctor`: has each feature check its part of the set-up, and gives the fix for what they find.

use std::collections::BTreeMap;

use crate::base::text;
use crate::features::agents::surface::is_of_agent;
use crate::host::HostResult;
use crate::kernel::feature::{Area, Checkup, Context, Need, Project, taken_names};
use crate::kernel::model::health::check_servers;
use crate::kernel::trust::Asking;
use crate::view::{Finding, Mark, Screen};

/// The most findings in one area. A folder of foreign agent files can have hundreds.
const MAX_FINDINGS: usize = 12;

pub async fn examine(cx: &Context) -> HostResult<Screen> {
    let project = cx.project(Need::Runs, Asking::Never).await?;
    let mut checkup = Checkup::default();
    checkup.add_broken_files(Area::Config, project.diagnostics.iter().filter(|it| !is_of_agent(it)));
    for feature in cx.session.features() {
        feature.check(cx, &project, &mut checkup).await?;
    }
    let servers = cx.cancel.guard(check_servers(&cx.host, &checkup.models)).await;
    let stopped = || vec![Finding::new(Mark::Skipped, "The check of the models' servers was stopped", "")];
    checkup.of(Area::Models).extend(servers.unwrap_or_else(|_| stopped()));
    check_config(cx, &project, checkup.of(Area::Config)).await;
    let folders = project.layout.check_folders(&cx.host).await;
    if !folders.is_empty() {
        // That git is fit for writers is no news where they cannot write.
        checkup.of(Area::Git).retain(|finding| finding.mark != Mark::Done);
    }
    checkup.of(Area::Folders).extend(folders);
    Ok(report(&checkup.findings))
}

async fn check_config(cx: &Context, project: &Project, findings: &mut Vec<Finding>) {
    if findings.is_empty() {
        findings.push(Finding::fine("The settings load without a problem"));
    }
    if !project.ignored.is_empty() {
        let what = format!("This project's Chalin files are ignored, because {}", project.trust.explanation());
        findings.push(Finding::doubtful(what, "Decide with /chalin trust."));
    }
    let taken = taken_names(cx).await;
    if !taken.is_empty() {
        let what = format!("Another extension has taken {}", text::short_list(taken.iter(), 6));
        findings.push(Finding::doubtful(what, "Find it with `pi list`, and take it out with `pi remove`."));
    }
    if !project.config.enabled {
        findings.push(Finding::new(Mark::Skipped, "Routing is off", "/chalin on switches it on."));
    }
}

fn report(parts: &BTreeMap<Area, Vec<Finding>>) -> Screen {
    let count = |mark| parts.values().flatten().filter(|it| it.mark == mark).count();
    let found = [(count(Mark::Failed), "problem"), (count(Mark::Attention), "warning")];
    let found = text::list(found.iter().filter(|(count, _)| *count > 0).map(|&(count, noun)| text::count(count, noun)));
    // Not a warning's tone, in which Pi would paint all that is well too.
    let screen = Screen::info(format!("Doctor: {}", if found.is_empty() { "no problem found" } else { &found }));
    parts.iter().fold(screen, |screen, (area, findings)| {
        let more = findings.len().checked_sub(MAX_FINDINGS).filter(|&more| more > 0);
        let more = more.map(|more| Finding::new(Mark::Plain, format!("and {more} more, once these are fixed"), ""));
        screen.list(&format!("{area:?}"), findings.iter().take(MAX_FINDINGS).chain(&more).map(Finding::item))
    })
}
