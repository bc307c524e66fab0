//! The memory tools as the primary agent has them.

use serde::Deserialize;
use serde_json::Value;

use super::recalling::{count_memories, has_memory, open_memory};
use crate::features::memory::record::Status;
use crate::features::memory::tools::{REVISE, SEARCH, SPECS, WRITE};
use crate::features::memory::write::Source;
use crate::host::database::LockDatabase;
use crate::kernel::feature::{CallError, Context, Project, Tool, ToolResult, found_digest, told};
use crate::view::Mark;
use crate::view::digest::Digest;

#[derive(Deserialize)]
struct Searched {
    results: Vec<WithRecord>,
}

/// One result of a search, or the result of a write.
#[derive(Deserialize)]
struct WithRecord {
    record: ShownRecord,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ShownRecord {
    content: String,
    status: String,
}

pub fn all() -> Vec<Tool> {
    let [search, write, revise] = SPECS.clone();
    let tools = [
        Tool::new(search, "Search memory", has_memory, async |cx, project, arguments| {
            run(cx, &project, SEARCH, arguments).await
        })
        .declared_once(may_have_records)
        .headed("search memory", &["query"], &[])
        .rendered_by(render_search),
        Tool::new(write, "Remember", has_memory, async |cx, project, arguments| {
            run(cx, &project, WRITE, arguments).await
        })
        .headed("remember", &["content"], &["category"])
        .rendered_by(render_write),
        Tool::new(revise, "Revise memory", has_memory, async |cx, project, arguments| {
            run(cx, &project, REVISE, arguments).await
        })
        .declared_once(may_have_records)
        .headed("revise memory", &["content"], &[])
        .rendered_by(render_write),
    ];
    tools.map(|tool| tool.ranked(2).on_port::<LockDatabase>().shared_with_steps()).into()
}

async fn may_have_records(cx: &Context, project: &Project) -> bool {
    match open_memory(cx, project).await {
        Some(memory) => memory.may_have_records().await,
        None => false,
    }
}

async fn run(cx: &Context, project: &Project, name: &str, arguments: &Value) -> Result<ToolResult, CallError> {
    let Some(memory) = open_memory(cx, project).await else {
        return Ok(ToolResult::error("Memory is switched off.".into()));
    };
    Ok(match cx.cancel.guard(memory.call_tool(name, arguments, Source::PrimaryAgent)).await {
        Ok(Ok(result)) => result,
        Ok(Err(error)) => ToolResult::error(error.to_string()),
        Err(_) => ToolResult::error("Stopped by the user. Nothing was changed.".into()),
    })
}

fn render_search(text: &str, searched: Searched) -> Digest {
    let contents: Vec<&str> = searched.results.iter().map(|it| it.record.content.as_str()).collect();
    found_digest(text, &count_memories(contents.len()), &contents)
}

fn render_write(text: &str, written: WithRecord) -> Digest {
    let mark = match Status::parse(&written.record.status) {
        Some(Status::Active) => Mark::Done,
        Some(Status::Pending) => Mark::Waiting,
        _ => Mark::Attention,
    };
    told(mark, text)
}
