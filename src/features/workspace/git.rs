//! Running git, on the user's repository or on our store.

use std::collections::BTreeMap;

use crate::base::text;
use crate::host::system::{ProcessOutput, RunProcess};
use crate::host::{Host, HostError};
use crate::kernel::layout::StateError;

/// Long enough to check out a very large tree.
const TIMEOUT_MS: u64 = 600_000;

/// Why the workspace could not do something, as a clause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Failure(pub String);

impl From<HostError> for Failure {
    fn from(error: HostError) -> Self {
        Self(error.message)
    }
}

impl From<StateError> for Failure {
    fn from(error: StateError) -> Self {
        Self(error.to_string().trim_end_matches('.').into())
    }
}

#[derive(Clone)]
pub struct Git {
    host: Host,
    pub cwd: String,
    settings: &'static [&'static str],
    variables: BTreeMap<String, Option<String>>,
}

impl Git {
    pub fn new(host: &Host, cwd: &str) -> Self {
        Self { host: host.clone(), cwd: cwd.into(), settings: &[], variables: BTreeMap::new() }
    }

    pub fn with_settings(self, settings: &'static [&'static str]) -> Self {
        Self { settings, ..self }
    }

    pub fn with(mut self, variable: &str, value: &str) -> Self {
        self.variables.insert(variable.into(), Some(value.into()));
        self
    }

    pub async fn run(&self, args: &[&str]) -> Result<String, Failure> {
        self.feed(args, String::new()).await
    }

    /// Runs a command whose output is one id or name.
    pub async fn word(&self, args: &[&str]) -> Result<String, Failure> {
        Ok(self.run(args).await?.trim_end().into())
    }

    pub async fn feed(&self, args: &[&str], input: String) -> Result<String, Failure> {
        Ok(self.allowing(args, input, 0).await?.stdout)
    }

    /// Runs a command for which exit codes up to `worst` are results, and no failures.
    pub async fn allowing(&self, args: &[&str], input: String, worst: i32) -> Result<ProcessOutput, Failure> {
        let settings = self.settings.iter().flat_map(|setting| ["-c", setting]);
        let mut run = RunProcess::git(&self.cwd, &settings.chain(args.iter().copied()).collect::<Vec<_>>());
        run.environment.extend(self.variables.clone());
        let output = self.host.unless_idle(self.host.request(RunProcess { input, ..run }), TIMEOUT_MS).await;
        let output = output.ok_or_else(|| Failure(format!("git {} timed out", args[0])))?;
        let output = output.map_err(|error| Failure(format!("git could not be run ({error})")))?;
        if output.exit_code.is_some_and(|code| (0..=worst).contains(&code)) {
            return Ok(output);
        }
        Err(Failure(format!("git {} failed ({})", args[0], text::one_line(&output.stderr, 300))))
    }
}

/// The input for git's `-z --stdin`.
pub fn null_ended<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().fold(String::new(), |all, item| all + item.as_ref() + "\0")
}
