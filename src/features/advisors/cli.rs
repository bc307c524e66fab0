//! A program as an advisor. It gets the text on its standard input, and prints its answer.

use std::collections::BTreeMap;

use serde_json::Value;

use super::settings::Backend;
use crate::base::text;
use crate::host::Host;
use crate::host::system::{ProcessOutput, RunProcess};
use crate::kernel::config::environment;
use crate::kernel::context::redact;

/// Each keeps its program from acting on the text, which may hold anything that the agent has read.
struct Preset {
    command: &'static str,
    args: &'static [&'static str],
    /// Holds also when the user gives their own arguments.
    environment: &'static [(&'static str, &'static str)],
}

const PRESET_WINDOW: u32 = 200_000;
const PRESETS: [Preset; 3] = [
    Preset {
        command: "codex",
        args: &[
            "exec",
            "--sandbox",
            "read-only",
            "--skip-git-repo-check",
            "--ephemeral",
            "--disable",
            "shell_tool",
            "-",
        ],
        environment: &[],
    },
    Preset {
        command: "claude",
        // Under `-p` a project's own hooks run without any question of trust.
        args: &["-p", "--tools=", "--strict-mcp-config", "--no-session-persistence", "--setting-sources", "user"],
        // Else an `@path` in the text sends that file, and a bad key is retried in silence for minutes.
        environment: &[("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"), ("CLAUDE_CODE_MAX_RETRIES", "2")],
    },
    Preset {
        command: "opencode",
        // No flag denies tools, and its own `plan` agent can run commands. Without a title it asks a model for one.
        args: &["run", "--agent", "chalin-advisor", "--title", "advisor"],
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
        let args = match preset {
            Some(preset) if self.backend.args.is_empty() => preset.args.iter().map(|arg| arg.to_string()).collect(),
            _ => self.backend.args.clone(),
        };
        let variables = preset.into_iter().flat_map(|preset| preset.environment).chain([&(environment::CHILD, "1")]);
        let environment: BTreeMap<_, _> = variables.map(|&(name, value)| (name.into(), Some(value.into()))).collect();
        let run = RunProcess {
            program: self.command.clone(),
            args,
            cwd: cwd.into(),
            input,
            environment,
            ..RunProcess::default()
        };
        let output = host.request(run).await.map_err(|error| {
            format!("it could not be run ({error}). `command` names one program on your PATH, and `args` its arguments")
        })?;
        match output.exit_code {
            Some(0) if preset.is_some() => answer_in_events(&output.stdout).unwrap_or(Ok(output.stdout)),
            Some(0) => Ok(output.stdout),
            Some(code) => Err(format!("it exited with {code}: {}", last_words(&output))),
            None => Err("it was ended by a signal".into()),
        }
    }
}

/// The end and not the start, since codex first echoes all its input.
fn last_words(output: &ProcessOutput) -> String {
    const MOST_CHARACTERS: usize = 500;
    let said = [&output.stderr, &output.stdout].into_iter().find(|said| !said.trim().is_empty());
    let said = redact::text(said.map_or("it printed nothing", |said| said.trim()));
    let start = said.char_indices().rev().nth(MOST_CHARACTERS).map_or(0, |(at, _)| at);
    text::one_line(&said[start..], MOST_CHARACTERS + 1)
}

/// The answer, if the user's own arguments have asked one of the presets for JSON.
fn answer_in_events(stdout: &str) -> Option<Result<String, String>> {
    let lines: Vec<&str> = stdout.lines().filter(|line| !line.trim().is_empty()).collect();
    let parsed: Vec<Value> = lines.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
    // An answer in prose may well quote some JSON.
    if parsed.len() * 2 < lines.len() || stdout.contains("\n```") {
        return None;
    }
    let events = parsed.iter().flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    let (mut texts, mut failure) = (Vec::new(), None);
    for event in events {
        match (event["type"].as_str(), event["item"]["type"].as_str()) {
            (Some("result"), _) if event["is_error"] == true => return Some(Err(event["result"].as_str()?.into())),
            (Some("result"), _) => return Some(Ok(event["result"].as_str()?.into())),
            (Some("turn.failed" | "error"), _) => failure = Some(text::one_line(&event.to_string(), 500)),
            (_, Some("agent_message")) => texts = Vec::from_iter(event["item"]["text"].as_str()),
            (_, Some("reasoning" | "error")) => {}
            _ => {
                let parts = event["content"].as_array().into_iter().flatten();
                let holders = [&event["item"], &event["part"], event].into_iter().chain(parts);
                texts.extend(holders.filter_map(|holder| holder["text"].as_str()));
            }
        }
    }
    let is_a_stream = parsed.iter().any(|event| event["type"].is_string());
    if texts.is_empty() {
        failure.map(Err).or(is_a_stream.then(|| Ok(String::new())))
    } else {
        Some(Ok(texts.join("\n")))
    }
}
