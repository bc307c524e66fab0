//! A project at a glance, for steps: an index of its files, and its stack, commands and git state.
//!
//! Each call looks at the tree anew. Nothing is written, and nothing that the repository names is started.

pub mod check_settings;
mod commands;
pub mod find;
mod git;
mod ignore;
mod ignore_syntax;
mod index;
pub mod inline_tests;
mod listing;
mod packages;
mod rust_items;
pub(crate) mod settings;
mod snapshot;
mod test_commands;
mod test_files;
mod walk;

use std::sync::LazyLock;

use futures::future::join;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use self::index::Bounds;
use self::listing::Listing;
pub use self::test_commands::test_commands;
pub use self::test_files::FileKind;
use crate::base::json;
use crate::base::{path, text};
use crate::host::Host;
use crate::host::tools::ToolSpec;
use crate::kernel::context::redact;
use crate::kernel::layout::Layout;

pub const INDEX: &str = "chalin_project_discovery";
pub const SNAPSHOT: &str = "chalin_project_snapshot";

/// Built once, since every step asks for them.
static SPECS: LazyLock<[ToolSpec; 2]> = LazyLock::new(|| {
    [
        ToolSpec::taking::<IndexRequest>(INDEX, "An index of the project's files, without those that git ignores."),
        ToolSpec::taking::<SnapshotRequest>(
            SNAPSHOT,
            "The project's stack, test, build and lint commands, entry points and git state.",
        ),
    ]
});

pub fn specs() -> Vec<ToolSpec> {
    SPECS.to_vec()
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct IndexRequest {
    /// 1 to 16, default 4
    max_depth: Option<f64>,
    /// 1 to 2000, default 450
    max_entries: Option<f64>,
}

#[derive(JsonSchema)]
struct SnapshotRequest {}

/// Takes a name from `specs`. `layout` is the tree that the step works in, which may be a worktree.
pub async fn call_tool(host: &Host, layout: &Layout, name: &str, arguments: &Value) -> Result<String, String> {
    let description = if name == INDEX {
        let IndexRequest { max_depth, max_entries } =
            json::read(arguments).map_err(|error| format!("The arguments are not valid: {error}."))?;
        let depth = max_depth.unwrap_or(4.0).clamp(1.0, 16.0) as usize;
        let entries = max_entries.unwrap_or(450.0).clamp(1.0, 2000.0) as usize;
        index::describe(host, layout, Bounds { depth, entries }).await?
    } else {
        let (listing, git) = join(Listing::scan(host, layout, true), git::state(host, layout)).await;
        let project = snapshot::describe(host, layout, &listing?).await;
        redact::text(&(project + &git)).into_owned()
    };
    let place = path::below(&layout.tree, &layout.facts.cwd).filter(|folder| !folder.is_empty());
    let place = place.map(|folder| format!("Paths start at the project's root. Your working folder is {folder}/.\n"));
    Ok(text::printable(&(place.unwrap_or_default() + description.trim_end())))
}
