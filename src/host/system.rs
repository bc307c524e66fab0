//! Ports for processes and the network.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::Host;
use crate::base::url::Url;

/// Runs a program without a shell. Whatever it has started ends with it, or with the request.
#[derive(Default, Serialize, TS)]
pub struct RunProcess {
    pub program: String,
    pub args: Vec<String>,
    pub cwd: String,
    /// Written to its standard input, which is then closed.
    pub input: String,
    /// Added to its environment. A null takes a variable out.
    pub environment: BTreeMap<String, Option<String>>,
    /// Variables whose values the host takes out of what it prints.
    pub secrets: Vec<&'static str>,
}

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ProcessOutput {
    /// Absent when a signal ended the process.
    pub exit_code: Option<i32>,
    pub stdout: String,
    #[serde(default)]
    pub stderr: String,
}

/// Starts a program that outlives the host, and hears nothing of it. Fails if it cannot be started.
#[derive(Serialize, TS)]
pub struct Launch {
    pub program: String,
    pub args: Vec<String>,
    pub cwd: String,
    /// Added to its environment.
    pub environment: BTreeMap<&'static str, String>,
}

/// For a service that the user has named. Redirects are not followed.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct JsonRequest {
    pub method: &'static str,
    pub url: String,
    pub body: Option<String>,
    /// Whether it is plain HTTP to this machine, which no proxy must see.
    is_local: bool,
    /// The environment variable with the bearer token, or empty. The token never enters the module.
    pub bearer_variable: String,
}

#[derive(Deserialize, TS)]
pub struct HttpResponse {
    pub status: u16,
    pub body: String,
}

/// Has the host make a call that takes no input, for work that outlives this one. Answered once it has begun.
#[derive(Serialize, TS)]
pub struct StartCall {
    pub name: &'static str,
    /// Whether the key that interrupts the primary agent cancels it too.
    pub interruptible: bool,
}

/// Nobody is to wait for this call any more, or to interrupt it. It goes on, and its ports must go on serving it.
#[derive(Serialize, TS)]
pub struct DetachCall {
    /// The result to give at once, if the call is a tool's.
    #[ts(type = "ToolResult")]
    pub result: serde_json::Value,
}

impl JsonRequest {
    pub fn new(method: &'static str, url: String, body: Option<String>, bearer_variable: &str) -> Self {
        let is_local = url.starts_with("http://") && loopback_port(&url).is_some();
        Self { method, url, body, is_local, bearer_variable: bearer_variable.into() }
    }
}

/// Nothing for a server on another machine.
pub fn loopback_port(url: &str) -> Option<u16> {
    let url = Url::read(url)?;
    let is_loopback = url.host == "localhost" || url.address().is_some_and(|address| address.is_loopback());
    is_loopback.then_some(url.port)
}

impl RunProcess {
    pub fn git(cwd: &str, args: &[&str]) -> Self {
        // Without the first, even `git status` rewrites the user's index. The others keep a
        // repository from naming a program to start.
        const QUIET: [&str; 5] =
            ["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"];
        // In a Pi that a git hook has started, these would send every command to the user's own index.
        const INHERITED: [&str; 5] =
            ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];
        Self {
            program: "git".into(),
            args: QUIET.iter().chain(args).map(|arg| arg.to_string()).collect(),
            cwd: cwd.into(),
            input: String::new(),
            environment: INHERITED.map(|name| (name.into(), None)).into_iter().collect(),
            secrets: Vec::new(),
        }
    }
}

impl Host {
    /// What git prints, or nothing if it fails, hangs or is not there.
    pub async fn git(&self, cwd: &str, args: &[&str]) -> Option<String> {
        const TIMEOUT_MS: u64 = 60_000;
        let run = RunProcess::git(cwd, args);
        let output = self.unless_idle(self.request(run), TIMEOUT_MS).await?.ok()?;
        (output.exit_code == Some(0)).then_some(output.stdout)
    }
}
