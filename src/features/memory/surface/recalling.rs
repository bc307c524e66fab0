//! Memory for one call, and its recall into the primary agent's prompts.

use std::pin::pin;

use futures::future::{Either, select};
use serde::{Deserialize, Serialize};

use super::{MemoryFeature, ProjectStore};
use crate::base::json;
use crate::features::memory::search::Hit;
use crate::features::memory::settings::MemoryConfig;
use crate::features::memory::{Memory, tools};
use crate::host::session::GetMessageDetails;
use crate::kernel::feature::{CallError, Context, Need, Project, PromptMessage, taken_names, told};
use crate::kernel::trust::Asking;
use crate::view::digest::{Digest, DigestLine};
use crate::view::{Format, Mark};

/// A prompt goes without memory rather than wait longer for a locked store.
const LONGEST_RECALL_MS: u64 = 2_000;
pub const MESSAGE_TYPE: &str = "chalin-memory";
pub const MEMORY_IS_OFF: &str = "Memory is switched off by features.memory, or left to another extension.";

/// False if memory is switched off, or pi-chalin is still there and has the store.
pub async fn has_memory(cx: &Context, project: &Project) -> bool {
    project.config.features.memory && !taken_names(cx).await.contains(tools::WRITE)
}

pub async fn open_memory<'a>(cx: &'a Context, project: &'a Project) -> Option<Memory<'a>> {
    let home = project.part::<ProjectStore>().home.as_ref()?;
    let is_ignored = project.part::<ProjectStore>().is_tracked && !project.trust.applies();
    let distrust = is_ignored.then(|| format!("{} and {}", home.origin(), project.trust.explanation()));
    has_memory(cx, project).await.then_some(Memory {
        host: &cx.host,
        stores: &cx.feature::<MemoryFeature>().stores,
        layout: &project.layout,
        config: project.config.group::<MemoryConfig>(),
        environment: &project.environment,
        home,
        distrust,
    })
}

pub async fn recall(cx: &Context, project: &Project, prompt: &str) -> Option<PromptMessage> {
    if !project.config.enabled || !project.config.group::<MemoryConfig>().auto_recall {
        return None;
    }
    let memory = open_memory(cx, project).await?;
    let (search, deadline) = (pin!(memory.bearing_on(prompt)), pin!(cx.host.sleep(LONGEST_RECALL_MS)));
    let Ok(Either::Left((mut found, _))) = cx.cancel.guard(select(search, deadline)).await else { return None };
    let notes = std::mem::take(&mut found.notes);
    let failures = if found.has_failed { notes } else { Vec::new() };
    cx.tell_once(failures.into_iter().chain(found.outage.take()).chain(memory.embeddings_problem()));
    if found.hits.is_empty() {
        return None;
    }

    // What compaction has taken out of the context can be recalled again.
    let earlier = cx.host.request(GetMessageDetails { custom_type: MESSAGE_TYPE }).await.unwrap_or_default();
    let earlier = earlier.into_iter().filter_map(|details| json::take::<RecalledRecords>(details).ok());
    let known: Vec<String> = earlier.flat_map(|recalled| recalled.records).collect();
    found.hits.retain(|hit| !known.contains(&hit.version()));
    let recalled = memory.recall_for_prompt(found).await;
    let details = RecalledRecords {
        records: recalled.hits.iter().map(Hit::version).collect(),
        notes: recalled.hits.iter().map(|hit| hit.record.titled()).collect(),
    };
    (!recalled.hits.is_empty()).then(|| PromptMessage::new(MESSAGE_TYPE, recalled.text, details))
}

pub async fn keep_engram_up(cx: &Context, (): ()) -> Result<(), CallError> {
    let project = cx.project(Need::Memory, Asking::Never).await?;
    if let Some(memory) = open_memory(cx, &project).await {
        cx.cancel.guard(memory.keep_engram_up()).await.ok();
    }
    Ok(())
}

pub async fn embed_memory(cx: &Context, (): ()) -> Result<(), CallError> {
    let project = cx.project(Need::Memory, Asking::Never).await?;
    if let Some(memory) = open_memory(cx, &project).await {
        let failure = cx.cancel.guard(memory.fill_vectors()).await.ok().and_then(Result::err);
        cx.tell_once(failure.map(|error| error.to_string()).into_iter().chain(memory.embeddings_problem()));
    }
    Ok(())
}

/// The details of the message that brings records to a prompt.
#[derive(Serialize, Deserialize)]
pub struct RecalledRecords {
    /// The version of each.
    records: Vec<String>,
    /// The text of each.
    #[serde(default)]
    notes: Vec<String>,
}

pub fn render(text: &str, recalled: Option<RecalledRecords>) -> Digest {
    let Some(recalled) = recalled else { return told(Mark::Plain, text).heading("memory", "recalled", &[]) };
    let notes = if recalled.notes.is_empty() { first_release::notes(text) } else { recalled.notes };
    Digest::default()
        .heading("memory", &format!("recalled {}", count_memories(recalled.records.len())), &[])
        .gist(DigestLine::plain(&notes.join(" · ")))
        .section("", Format::Plain, text)
}

pub fn count_memories(count: usize) -> String {
    if count == 1 { "1 memory".into() } else { format!("{count} memories") }
}

/// The first release stored these only as a part of the text, in words that can no longer change.
mod first_release {
    pub fn notes(text: &str) -> Vec<String> {
        text.lines().filter_map(|line| Some(line.strip_prefix("- [")?.split_once("] ")?.1.into())).collect()
    }
}
