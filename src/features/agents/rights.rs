//! What an agent may do.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::host::session::Facts;
use crate::named_enum;

named_enum! {
    /// Pi's own tools.
    pub enum Tool { Read = "read", Ls = "ls", Grep = "grep", Find = "find", Bash = "bash", Edit = "edit", Write = "write" }
}

named_enum! {
    pub enum Capability {
        InspectFiles = "inspect-files",
        SearchFiles = "search-files",
        RunSafeBash = "run-safe-bash",
        Validate = "validate",
        EditFiles = "edit-files",
        WriteNewFiles = "write-new-files",
        ExternalContext = "external-context",
        MemoryRead = "memory-read",
        MemoryWrite = "memory-write",
        Coordinate = "coordinate",
    }
}

impl Capability {
    pub fn tools(self) -> &'static [Tool] {
        match self {
            Self::InspectFiles => &[Tool::Read, Tool::Ls],
            Self::SearchFiles => &[Tool::Grep, Tool::Find],
            Self::RunSafeBash | Self::Validate => &[Tool::Bash],
            Self::EditFiles => &[Tool::Edit],
            Self::WriteNewFiles => &[Tool::Write],
            Self::ExternalContext | Self::MemoryRead | Self::MemoryWrite | Self::Coordinate => &[],
        }
    }
}

named_enum! {
    pub enum Concern {
        Recon = "recon",
        Research = "research",
        ContextBuilding = "context-building",
        Planning = "planning",
        Implementation = "implementation",
        Review = "review",
        ConflictResolution = "conflict-resolution",
        DecisionConsistency = "decision-consistency",
        Delegation = "delegation",
        MemoryCuration = "memory-curation",
    }
}

impl Concern {
    pub fn capabilities(self) -> Vec<Capability> {
        use Capability::*;
        let beyond_reading: &[Capability] = match self {
            Self::MemoryCuration => return vec![MemoryRead, MemoryWrite],
            Self::Recon => &[MemoryRead],
            Self::Research => &[ExternalContext, MemoryRead],
            Self::ContextBuilding => &[MemoryRead, MemoryWrite],
            Self::Planning | Self::DecisionConsistency => &[MemoryRead, Coordinate],
            Self::Implementation => &[RunSafeBash, Validate, EditFiles, WriteNewFiles, MemoryRead, MemoryWrite],
            Self::Review => &[RunSafeBash, Validate, MemoryRead, MemoryWrite],
            Self::ConflictResolution => &[RunSafeBash, Validate, EditFiles, MemoryRead, MemoryWrite],
            Self::Delegation => &[Coordinate],
        };
        [&[InspectFiles, SearchFiles], beyond_reading].concat()
    }
}

/// Which commands an agent's shell runs. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shell {
    None,
    ReadOnly,
    Checks,
    Full,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rights {
    pub capabilities: BTreeSet<Capability>,
    /// Narrower than the capabilities when the file lists single tools.
    pub tools: BTreeSet<Tool>,
    /// Tools of other extensions and MCP servers. In the catalog these are the file's own words; in
    /// a plan, the tools that the host really has.
    pub other_tools: BTreeSet<String>,
    /// Whether it may search the web and read pages.
    #[serde(default)]
    pub web: bool,
}

impl Rights {
    fn edits_files(&self) -> bool {
        self.tools.contains(&Tool::Edit) || self.tools.contains(&Tool::Write)
    }

    /// What another extension's tool does is unknown, so it counts as writing.
    pub fn is_writer(&self) -> bool {
        self.edits_files() || !self.other_tools.is_empty()
    }

    pub fn shell(&self) -> Shell {
        match self.tools.contains(&Tool::Bash) {
            false => Shell::None,
            true if self.edits_files() => Shell::Full,
            true if self.capabilities.contains(&Capability::Validate) => Shell::Checks,
            true => Shell::ReadOnly,
        }
    }

    /// For its `verify` commands: a writer's shell, or for a reader one that runs the project's checks.
    pub fn with_checks(&self) -> Self {
        let mut rights = self.clone();
        rights.tools.insert(Tool::Bash);
        rights.capabilities.insert(Capability::Validate);
        rights
    }

    /// What is left of these rights for an agent that finishes the work of one that has `approved`.
    pub fn within(&self, approved: &Self) -> Self {
        let mut rights = Self { other_tools: BTreeSet::new(), web: self.web && approved.web, ..self.clone() };
        rights.tools.retain(|tool| *tool != Tool::Bash || approved.tools.contains(tool));
        rights
    }

    /// What is left of these rights for an agent that only looks at files.
    pub fn reading_only(&self) -> Self {
        let mut tools = self.tools.clone();
        tools.retain(|tool| [Tool::Read, Tool::Ls, Tool::Grep, Tool::Find].contains(tool));
        Self { tools, ..Self::default() }
    }

    pub fn grants(&self, tool: &str) -> bool {
        self.tools.iter().any(|own| own.name() == tool) || self.other_tools.contains(tool)
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.tools.is_superset(&other.tools)
            && self.other_tools.is_superset(&other.other_tools)
            && self.shell() >= other.shell()
            && self.web >= other.web
    }

    /// What is left of these rights on a host that may have no processes or no network.
    pub fn usable(&self, facts: &Facts) -> Self {
        let mut rights = Self { web: self.web && !facts.lacks_network, ..self.clone() };
        rights.tools.retain(|tool| *tool != Tool::Bash || !facts.lacks_processes);
        rights
    }

    /// The summary without other extensions' tools, which may not be installed.
    pub fn own_summary(&self) -> String {
        Self { other_tools: BTreeSet::new(), ..self.clone() }.summary()
    }

    /// For a person who has to judge these rights at a glance.
    pub fn summary(&self) -> String {
        let reads = [Tool::Read, Tool::Ls, Tool::Grep, Tool::Find].iter().any(|tool| self.tools.contains(tool));
        let shell = match self.shell() {
            Shell::None => None,
            Shell::ReadOnly => Some("runs read-only commands"),
            Shell::Checks => Some("runs the project's checks"),
            Shell::Full => Some("runs commands"),
        };
        let others =
            (!self.other_tools.is_empty()).then(|| format!("uses {} (effects unknown)", text::list(&self.other_tools)));
        let parts = [
            reads.then_some("reads"),
            self.edits_files().then_some("changes files"),
            shell,
            self.web.then_some("uses the web"),
            others.as_deref(),
        ];
        Some(text::list(parts.into_iter().flatten()))
            .filter(|summary| !summary.is_empty())
            .unwrap_or_else(|| "no tools".into())
    }
}
