//! Memory as the user and the primary agent meet it.

mod command;
mod panel;
mod recalling;
mod screens;
mod tools;

use async_trait::async_trait;

pub use self::command::verbs_on_host;
pub use self::panel::ask_and_remember;
pub use self::recalling::{count_memories, embed_memory, keep_engram_up, open_memory};
use crate::features::memory::{Stores, location};
use crate::host::HostResult;
use crate::kernel::feature::{
    Affected, Area, Checkup, Context, Feature, HomeEntry, MessageKind, Need, Project, Prompt, Survey, Tool, Verb,
};
use crate::kernel::layout::Layout;
use crate::view::{Finding, Mark};

#[derive(Default)]
pub struct MemoryFeature {
    pub stores: Stores,
}

/// The project's own store.
struct ProjectStore {
    /// Nothing unless the call said that it needs memory.
    home: Option<Layout>,
    /// Whether it came with the repository.
    is_tracked: bool,
}

#[async_trait(?Send)]
impl Feature for MemoryFeature {
    fn tools(&self) -> Vec<Tool> {
        tools::all()
    }

    fn verbs(&self) -> Vec<Verb> {
        vec![
            Verb::new(
                &["memory"],
                " [words or verb]",
                "Review, search and change what is remembered",
                command::memory_command,
            )
            .opening(|| Box::new(panel::Records))
            .with_usages(&command::VERBS)
            .completed_from(command::verb_candidates),
        ]
    }

    fn messages(&self) -> Vec<MessageKind> {
        vec![MessageKind::with_prompt(recalling::MESSAGE_TYPE, recalling::render)]
    }

    async fn home_entry(&self, cx: &Context, project: &Project) -> Option<HomeEntry> {
        Some(panel::home_entry(cx, project).await)
    }

    async fn check(&self, cx: &Context, project: &Project, checkup: &mut Checkup) -> HostResult<()> {
        let Some(memory) = open_memory(cx, project).await else {
            checkup.of(Area::Memory).push(Finding::new(Mark::Skipped, "Memory is switched off", ""));
            return Ok(());
        };
        checkup.of(Area::Services).extend(memory.check_engram().await);
        checkup.of(Area::Services).extend(memory.check_embeddings().await);
        checkup.of(Area::Memory).extend(memory.check_stores().await);
        Ok(())
    }

    async fn survey(&self, cx: &Context, survey: &mut Survey<'_>) {
        let mut store = ProjectStore { home: None, is_tracked: false };
        if survey.need >= Need::Memory && survey.may_be_on(|config| config.features.memory) {
            let home = store.home.insert(location::home(&cx.host, survey.layout).await);
            store.is_tracked = self.stores.tracking.is_tracked(&cx.host, home).await;
        }
        if store.is_tracked {
            let change = format!("a memory store {}, whose notes would reach your models", survey.layout.origin());
            survey.would_change(Affected::StoredWork, [change]);
        }
        survey.parts.insert(store);
    }

    async fn on_prompt_start(&self, cx: &Context, project: &Project, prompt: &mut Prompt<'_>) {
        prompt.recalled = recalling::recall(cx, project, prompt.text.unwrap_or_default()).await;
    }
}
