//! What the tool names of Claude Code, Copilot, opencode and pi-chalin mean here.

use super::rights::Capability::{self, *};
use super::rights::Tool::{self, *};
use crate::base::glob;

pub enum Meaning {
    Tools(&'static [Tool]),
    Capability(Capability),
    /// A way to start other agents, which no step gets.
    Delegation,
    Unknown,
}

/// Whole names only: Copilot's `read/problems` is not a way to read files.
pub fn meaning(name: &str, is_copilot_file: bool) -> Meaning {
    Meaning::Tools(match name.to_lowercase().as_str() {
        "read" | "readfile" | "read/readfile" | "search/readfile" | "view" => &[Read],
        "ls" | "list" | "listdirectory" | "search/listdirectory" => &[Ls],
        "grep" | "textsearch" | "search/textsearch" => &[Grep],
        "find" | "glob" | "filesearch" | "search/filesearch" => &[Find],
        // Copilot opens files through these, and many of its agents list nothing else for that.
        "search" | "codebase" | "search/codebase" => &[Read, Grep, Find, Ls],
        "bash" | "shell" | "execute" | "runcommands" | "terminalcommand" | "runinterminal" => &[Bash],
        "execute/runinterminal" | "runcommands/runinterminal" => &[Bash],
        "edit" if is_copilot_file => &[Edit, Write],
        "edit" | "multiedit" | "patch" => &[Edit],
        "editfiles" | "edit/editfiles" => &[Read, Edit, Write],
        "write" | "createfile" | "edit/createfile" => &[Write],
        "webfetch" | "websearch" | "web" | "fetch" | "web/fetch" | "chalin_web_search" => {
            return Meaning::Capability(ExternalContext);
        }
        "chalin_memory_search" => return Meaning::Capability(MemoryRead),
        "chalin_memory_write" | "chalin_memory_revise" => return Meaning::Capability(MemoryWrite),
        "chalin_artifact_write" => return Meaning::Capability(Coordinate),
        "chalin_project_discovery" | "chalin_project_snapshot" => return Meaning::Capability(InspectFiles),
        "task" | "agent" | "subagent" | "runsubagent" | "agent/runsubagent" | "chalin_route" | "chalin_resume" => {
            return Meaning::Delegation;
        }
        _ => return Meaning::Unknown,
    })
}

/// Whether a name from an agent file stands for a tool that another extension or an MCP server has
/// registered. Pi calls an MCP tool `mcp__server__tool`; Copilot writes `server/tool`.
pub fn names_other_tool(written: &str, registered: &str) -> bool {
    let pattern = match written.split_once('/') {
        Some((server, tool)) => format!("mcp__{server}__{tool}"),
        None if written.starts_with("mcp__") && written.matches("__").count() == 1 => format!("{written}__*"),
        None => written.to_owned(),
    };
    // A wildcard may range over one server's tools, and never over all tools.
    let names_one_server = pattern
        .strip_prefix("mcp__")
        .and_then(|rest| rest.split_once("__"))
        .is_some_and(|(server, _)| !server.contains(['*', '?']));
    pattern == registered || (names_one_server && glob::matches(&pattern, registered))
}

#[cfg(test)]
mod tests {
    use super::names_other_tool;

    #[test]
    fn wildcards_stay_within_one_server() {
        for written in ["mcp__github__get_issue", "github/get_issue", "github/*", "mcp__github", "mcp__github__*"] {
            assert!(names_other_tool(written, "mcp__github__get_issue"), "{written}");
        }
        for written in ["*", "mcp__*", "*/*", "git/*", "get_issue", "mcp__git"] {
            assert!(!names_other_tool(written, "mcp__github__get_issue"), "{written}");
        }
    }
}
