//! Memory for one call, and its recall into the primary agent's prompts.

use std::pin::pin;

use futures::future::{Either, select};
use serde_json::json;

use super::events::PromptMessage;
use super::project::{Need, Project};
use super::{Call, CallError};
use crate::features::memory::search::Hit;
use crate::features::memory::{Memory, tools};
use crate::host::session::GetMessageDetails;
use crate::kernel::trust::Asking;

/// A prompt goes without memory rather than wait longer for a locked store.
const LONGEST_RECALL_MS: u64 = 2_000;
const MESSAGE_TYPE: &str = "chalin-memory";
pub const MEMORY_IS_OFF: &str = "Memory is switched off by features.memory, or left to another extension.";

impl Call<'_> {
    /// False if memory is switched off, or pi-chalin is still there and has the store.
    pub(super) async fn has_memory(&self, project: &Project) -> bool {
        project.config.features.memory && !self.taken_names().await.contains(tools::WRITE)
    }

    pub(super) async fn memory<'a>(&'a self, project: &'a Project) -> Option<Memory<'a>> {
        let home = project.memory_home.as_ref()?;
        let distrust = project.ignores_memory.then(|| project.trust.explanation().to_owned());
        self.has_memory(project).await.then_some(Memory {
            host: &self.host,
            stores: &self.app.memory,
            layout: &project.layout,
            config: &project.config.memory,
            environment: &project.environment,
            home,
            distrust,
        })
    }

    pub(super) async fn recall(&self, project: &Project, prompt: &str) -> Option<PromptMessage> {
        let memory =
            self.memory(project).await.filter(|_| project.config.enabled && project.config.memory.auto_recall)?;
        let (search, deadline) = (pin!(memory.bearing_on(prompt)), pin!(self.host.sleep(LONGEST_RECALL_MS)));
        let Ok(Either::Left((mut found, _))) = self.cancel.guard(select(search, deadline)).await else { return None };
        self.tell_once(
            std::mem::take(&mut found.notes)
                .into_iter()
                .filter(|_| found.has_failed)
                .chain(found.outage.take())
                .chain(memory.embeddings_problem()),
        );
        (!found.hits.is_empty()).then_some(())?;

        // What compaction has taken out of the context can be recalled again.
        let earlier = self.host.request(GetMessageDetails { custom_type: MESSAGE_TYPE }).await.unwrap_or_default();
        let is_known = |hit: &Hit| {
            earlier
                .iter()
                .filter_map(|details| details["records"].as_array())
                .any(|known| known.contains(&hit.version().into()))
        };
        found.hits.retain(|hit| !is_known(hit));
        let recalled = found.for_prompt();
        let details = json!({ "records": recalled.hits.iter().map(Hit::version).collect::<Vec<_>>() });
        (!recalled.hits.is_empty()).then_some(PromptMessage {
            custom_type: MESSAGE_TYPE,
            content: recalled.text,
            details,
        })
    }

    pub(super) async fn keep_engram_up(&self, (): ()) -> Result<(), CallError> {
        let project = self.project(Need::Memory, Asking::Never).await?;
        if let Some(memory) = self.memory(&project).await {
            self.cancel.guard(memory.keep_engram_up()).await.ok();
        }
        Ok(())
    }

    pub(super) async fn embed_memory(&self, (): ()) -> Result<(), CallError> {
        let project = self.project(Need::Memory, Asking::Never).await?;
        if let Some(memory) = self.memory(&project).await {
            let failure = self.cancel.guard(memory.fill_vectors()).await.ok().and_then(Result::err);
            self.tell_once(failure.map(|error| error.to_string()).into_iter().chain(memory.embeddings_problem()));
        }
        Ok(())
    }
}
