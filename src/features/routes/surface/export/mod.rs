//! `/chalin export`: a run as one HTML file, for someone who was not there.
//!
//! The document is put together whole and then redacted in one pass, so no part of it can be forgotten.

mod changes;
mod redaction;
mod sections;

use self::redaction::Redactor;
use super::RoutesFeature;
use super::stored_runs::named_or_latest_run;
use crate::base::path;
use crate::features::routes::run::drawing;
use crate::features::routes::run::state::RunState;
use crate::features::workspace::Workspace;
use crate::host::files::WriteMode;
use crate::host::ui::Download;
use crate::host::{Host, HostErrorKind, HostResult};
use crate::kernel::feature::{Context, Need, Project};
use crate::kernel::layout::{Layout, StateError};
use crate::kernel::trust::Asking;
use crate::view::Screen;
use crate::view::document::Document;

const FOLDER: &str = "exports";

pub async fn export_command(cx: &Context, wanted: &str) -> HostResult<Screen> {
    let project = cx.project(Need::Runs, Asking::IfUnanswered).await?;
    Ok(match named_or_latest_run(cx, &project, wanted).await {
        Ok(run) => export(cx, &project, &run).await,
        Err(screen) => screen,
    })
}

pub async fn export(cx: &Context, project: &Project, run: &RunState) -> Screen {
    let id = run.header.id.as_str();
    let html = document(cx, &project.layout, run).await.to_html();
    let stem = id.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
    let name = format!("{stem}.html");
    let place =
        match cx.host.request(Download { name: name.clone(), media_type: "text/html", text: html.clone() }).await {
            Ok(()) => Ok(format!("as the download {name}")),
            Err(error) if error.kind == HostErrorKind::Unsupported => {
                let file = write_new(&cx.host, &project.layout, &stem, &html).await;
                file.map(|file| format!("to {}", project.layout.display(&file))).map_err(|error| error.to_string())
            }
            Err(error) => Err(error.to_string()),
        };
    match place {
        Ok(place) => Screen::info(format!("Exported {place}"))
            .text("The secrets that Chalin can recognise are taken out. Read it before you share it."),
        Err(why) => Screen::error(format!("Run {id} cannot be exported.")).text(why),
    }
}

async fn document(cx: &Context, layout: &Layout, run: &RunState) -> Document {
    let workspace = Workspace::new(&cx.host, layout, &cx.feature::<RoutesFeature>().runs.workspace);
    let run = &run.with_open_moves_seen(&workspace).await;
    let redactor = Redactor::new(cx, layout).await;
    let now = cx.host.now();
    let mut document = Document {
        summary: sections::summary(run, now),
        graph: drawing::of_run(run),
        nodes: (0..run.steps.len()).map(|at| sections::step(run, at, now)).collect(),
        closing: vec![changes::section(&workspace, run, &redactor).await],
    };
    for text in document.texts_mut() {
        *text = redactor.redact(text).await;
    }
    document
}

/// Takes the first name that is free, in a folder that git and Chalin's own comparisons ignore.
async fn write_new(host: &Host, layout: &Layout, stem: &str, html: &str) -> Result<String, StateError> {
    let folder = layout.open_state_folder(host, FOLDER).await?;
    let mut file = path::join(&folder, &format!("{stem}.html"));
    let mut number = 1;
    loop {
        match host.write(&file, html.into(), WriteMode::Create).await {
            Ok(()) => return Ok(file),
            Err(error) if error.kind == HostErrorKind::Exists => number += 1,
            Err(cause) => return Err(StateError::Unwritable { path: folder, cause }),
        }
        file = path::join(&folder, &format!("{stem}-{number}.html"));
    }
}
