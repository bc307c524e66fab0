//! A program as an advisor. It gets the text on its standard input, and prints its answer.

mod answer;

use std::collections::BTreeMap;

use serde_json::Value;

use super::health::find_program;
use super::settings::Backend;
use crate::base::path;
use crate::host::Host;
use crate::host::system::{ProcessOutput, RunProcess};
use crate::kernel::config::environment;

/// Each keeps its program from acting on the text, which may hold anything that the agent has read.
struct Preset {
    command: &'static str,
    args: &'static [&'static str],
    /// Holds also when the user gives their own arguments.
    environment: &'static [(&'static str, &'static str)],
}

/// Codex's other ways to tools. Unlike `--disable`, this form does not fail on a release that lacks the feature.
const CODEX_SETTINGS: [&str; 5] = [
    "features.apps=false",
    "features.plugins=false",
    "features.view_image=false",
    "features.multi_agent=false",
    "web_search=disabled",
];
const PRESET_WINDOW: u32 = 200_000;
const PRESETS: [Preset; 3] = [
    Preset {
        command: "codex",
        args: &[
            "exec",
            "--json",
            "--sandbox",
            "read-only",
            "--skip-git-repo-check",
            "--ephemeral",
            "--disable",
            "shell_tool",
        ],
        environment: &[],
    },
    Preset {
        command: "claude",
        // Under `-p` a project's own hooks run without any question of trust.
        args: &[
            "-p",
            "--output-format",
            "json",
            "--tools=",
            "--strict-mcp-config",
            "--no-session-persistence",
            "--setting-sources",
            "user",
        ],
        // Else an `@path` in the text sends that file, and a bad key is retried in silence for minutes.
        environment: &[("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"), ("CLAUDE_CODE_MAX_RETRIES", "2")],
    },
    Preset {
        command: "opencode",
        // No flag denies tools, and its own `plan` agent can run commands. Without a title it asks a model for one.
        args: &["run", "--format", "json", "--agent", "chalin-advisor", "--title", "advisor"],
        environment: &[
            (
                "OPENCODE_CONFIG_CONTENT",
                r#"{"share":"disabled","snapshot":false,"agent":{"chalin-advisor":{"mode":"primary","permission":{"*":"deny"}}}}"#,
            ),
            ("OPENCODE_PERMISSION", r#"{"*":"deny"}"#),
            ("OPENCODE_DISABLE_PROJECT_CONFIG", "1"),
            ("OPENCODE_DB", ":memory:"),
        ],
    },
];

#[derive(Clone)]
pub struct Cli {
    pub command: String,
    pub backend: Backend,
}

impl Cli {
    pub fn new(backend: &Backend) -> Self {
        let command = backend.command.as_deref().filter(|command| !command.is_empty()).unwrap_or(PRESETS[0].command);
        Self { command: command.into(), backend: backend.clone() }
    }

    fn preset(&self) -> Option<&'static Preset> {
        PRESETS.iter().find(|preset| preset.command == self.command)
    }

    pub fn preset_window(&self) -> Option<u32> {
        self.preset().map(|_| PRESET_WINDOW)
    }

    pub async fn ask(&self, host: &Host, cwd: &str, input: String) -> Result<String, String> {
        let preset = self.preset();
        // Windows starts a `.cmd` shim only by its whole name.
        let whole_name = if path::is_windows(cwd) { find_program(host, &self.command, cwd).await } else { None };
        let variables = preset.into_iter().flat_map(|preset| preset.environment).chain([&(environment::CHILD, "1")]);
        let environment: BTreeMap<_, _> = variables.map(|&(name, value)| (name.into(), Some(value.into()))).collect();
        let run = async |args: Vec<String>, input: String| {
            let program = whole_name.clone().unwrap_or_else(|| self.command.clone());
            let (cwd, environment) = (cwd.into(), environment.clone());
            host.request(RunProcess { program, args, cwd, input, environment, ..RunProcess::default() }).await
        };
        let mut args = self.backend.args.clone();
        if let Some(preset) = preset.filter(|_| args.is_empty()) {
            args.extend(preset.args.iter().map(|arg| arg.to_string()));
            if preset.command == "codex" {
                let settings = || CODEX_SETTINGS.iter().flat_map(|setting| ["-c", setting]).map(str::to_owned);
                let listing = ["mcp", "list", "--json"].map(str::to_owned).into_iter().chain(settings()).collect();
                let servers = run(listing, String::new()).await.ok().filter(|output| output.exit_code == Some(0));
                args.extend(settings().chain(without_mcp_servers(servers)).chain(["-".into()]));
            }
        }
        let output = run(args, input).await.map_err(|error| {
            format!("it could not be run ({error}). `command` names one program on your PATH, and `args` its arguments")
        })?;
        answer::read(output, preset.is_some())
    }
}

/// Codex has no switch for all of them, so each is named. Where they cannot be, its config is left out.
fn without_mcp_servers(listing: Option<ProcessOutput>) -> Vec<String> {
    let switch_off = |server: &Value| {
        let is_plain = |name: &&str| name.chars().all(|it| it.is_alphanumeric() || "-_.:@/ ".contains(it));
        Some(format!("'{}'={{enabled=false}}", server["name"].as_str().filter(is_plain)?))
    };
    let servers = listing.and_then(|output| serde_json::from_str::<Value>(&output.stdout).ok());
    match servers.and_then(|servers| servers.as_array()?.iter().map(switch_off).collect::<Option<Vec<_>>>()) {
        Some(switches) => vec!["-c".into(), format!("mcp_servers={{{}}}", switches.join(","))],
        None => vec!["--ignore-user-config".into()],
    }
}
