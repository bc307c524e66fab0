//! The web for one call, and the note that its text has reached a model.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::text;
use crate::features::memory::surface::MemoryFeature;
use crate::features::web::settings::WebConfig;
use crate::features::web::{Egress, Web, WebResult};
use crate::host::session::{AddEntry, GetEntries};
use crate::host::web::WebRequest;
use crate::kernel::config::denials::DenyList;
use crate::kernel::config::environment;
use crate::kernel::feature::{Context, Project, Tool, ToolResult, found_digest, warning_line};
use crate::view::digest::Digest;

const ENTRY_TYPE: &str = "chalin-web";

pub fn open_web<'a>(cx: &'a Context, project: &'a Project) -> Web<'a> {
    let is_offline = project.environment.is_on(environment::OFFLINE);
    Web {
        host: &cx.host,
        layout: &project.layout,
        config: project.config.group::<WebConfig>(),
        is_offline,
        egress: None,
    }
}

/// The one way by which text from the web reaches a model.
pub async fn ask_web(
    cx: &Context,
    project: &Project,
    arguments: &Value,
    who: &str,
    egress: Option<Egress<'_>>,
) -> WebResult {
    let answer = Box::pin(Web { egress, ..open_web(cx, project) }.call_tool(arguments, who)).await;
    if answer.has_web_text {
        track_web_text(cx, true).await;
    }
    answer
}

pub async fn web_tool(cx: &Context, project: &Project, arguments: &Value) -> ToolResult {
    if !project.config.features.web {
        return ToolResult::error("The web is switched off.".into());
    }
    if let Some(lost) = project.settings.lost_denials.iter().find(|lost| lost.list == DenyList::Hosts) {
        let (file, cause) = (project.layout.display(&lost.file), &lost.cause);
        return ToolResult::error(format!(
            "The web is closed until the user has mended {file}, whose web.denyHosts are not in force: {cause}."
        ));
    }
    match cx.cancel.guard(ask_web(cx, project, arguments, "primary agent", None)).await {
        Ok(WebResult { text, details, is_error, .. }) => {
            let mut result = ToolResult::new(text, details);
            result.is_error = is_error;
            result
        }
        Err(_) => ToolResult::error("Stopped by the user.".into()),
    }
}

/// Makes memory and the session's branch agree on whether a model has read the web. The branch
/// outlives a restart and a trap.
pub async fn track_web_text(cx: &Context, has_come_now: bool) {
    let has_seen = &cx.feature::<MemoryFeature>().stores.has_seen_web;
    has_seen.set(has_seen.get() || has_come_now);
    let entries = cx.host.request(GetEntries { custom_type: ENTRY_TYPE, since_last_reply: false }).await;
    if entries.is_ok_and(|entries| !entries.is_empty()) {
        has_seen.set(true);
    } else if has_seen.get() {
        cx.host.request(AddEntry { custom_type: ENTRY_TYPE, data: json!({ "version": 1 }) }).await.ok();
    }
}

/// The part of a result's details that is shown.
#[derive(Deserialize)]
struct Fetched {
    sources: Vec<ShownSource>,
    #[serde(default)]
    warnings: Vec<String>,
    cache: Option<CacheUse>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ShownSource {
    title: Option<String>,
    url: String,
}

#[derive(Deserialize)]
struct CacheUse {
    hit: bool,
}

pub fn web_search() -> Tool {
    let is_offered = async |_: &Context, project: &Project| project.config.features.web;
    Tool::new(crate::features::web::spec(), "Web", is_offered, async |cx, project, arguments| {
        Ok(web_tool(cx, &project, arguments).await)
    })
    .ranked(4)
    .on_port::<WebRequest>()
    .shared_with_steps()
    .headed("web", &["query", "url", "urls"], &[])
    .rendered_by(render)
}

fn render(text: &str, fetched: Fetched) -> Digest {
    let names =
        fetched.sources.iter().map(|it| it.title.as_deref().filter(|title| !title.is_empty()).unwrap_or(&it.url));
    let names: Vec<&str> = names.collect();
    let mut digest = found_digest(text, &text::count(names.len(), "source"), &names);
    if fetched.cache.is_some_and(|cache| cache.hit) {
        digest.gist.iter_mut().for_each(|line| line.figures = "cached".into());
    }
    digest.gist(warning_line(fetched.warnings.first().map_or("", String::as_str)))
}
