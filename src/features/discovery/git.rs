//! Asking git about a checkout, without letting the checkout's own settings start a program.

use futures::future::join3;

use crate::base::text;
use crate::host::Host;
use crate::host::system::RunProcess;
use crate::kernel::context::redact;
use crate::kernel::layout::Layout;

const TIMEOUT_MS: u64 = 60_000;
const MAX_CHANGES: usize = 30;

/// What git prints, or nothing if it fails, hangs or is not there.
pub async fn run(host: &Host, tree: &str, args: &[&str]) -> Option<String> {
    let mut run = RunProcess::git(tree, &[&["-c", "core.quotePath=false"], args].concat());
    // A partial clone would fetch what it lacks, through a program that its settings may name.
    run.environment.insert("GIT_ALLOW_PROTOCOL".into(), Some("none".into()));
    let output = host.unless_idle(host.request(run), TIMEOUT_MS).await?.ok()?;
    (output.exit_code == Some(0)).then_some(output.stdout)
}

/// The branch, the changed files and the latest commits, as lines.
pub async fn state(host: &Host, layout: &Layout) -> String {
    const LOG: &[&str] =
        &["log", "-5", "--no-show-signature", "--encoding=UTF-8", "--format=%h %s", "--ignore-missing", "HEAD", "--"];
    if !layout.in_git {
        return "Git: not a repository".into();
    }
    let tree = &layout.tree;
    let (branch, log, changes) =
        join3(run(host, tree, &["symbolic-ref", "--quiet", "HEAD"]), run(host, tree, LOG), changes(host, tree)).await;
    let Some(log) = log else { return "Git: unknown, since git is missing or cannot read this repository".into() };

    let branch = branch.map(|name| format!("branch {}", name.trim_end().trim_start_matches("refs/heads/")));
    let head = log.split_once(' ').map_or_else(|| ", no commits yet".into(), |(id, _)| format!(" at {id}"));
    let changes = match changes.as_deref() {
        None => "unknown".into(),
        Some("") => "none".into(),
        Some(changes) => text::short_list(changes.lines().map(str::trim_start), MAX_CHANGES),
    };
    let mut lines = format!("Git: {}{head}\nChanged files: {changes}\n", branch.as_deref().unwrap_or("detached HEAD"));
    if !log.is_empty() {
        lines += "Recent commits:\n";
    }
    // Redacted before the cut, which could leave too little of a key to know it by.
    for commit in redact::text(&log).lines() {
        lines.extend(["  ", &text::one_line(commit, 120), "\n"]);
    }
    lines
}

/// To compare a file, git would pass it through the filter that the repository names. So each is switched off.
async fn changes(host: &Host, tree: &str) -> Option<String> {
    let keys = run(host, tree, &["config", "--list", "--name-only", "-z"]).await?;
    let mut settings = Vec::new();
    for key in keys.split('\0').filter(|key| key.starts_with("filter.")) {
        // Such a name cannot be handed back to git.
        if key.contains(['=', char::REPLACEMENT_CHARACTER]) {
            return None;
        }
        settings.push(format!("{key}="));
    }
    // In a submodule, git would start again with that one's filters.
    let status = ["status", "--porcelain", "--no-renames", "--untracked-files=normal", "--ignore-submodules=dirty"];
    let args: Vec<&str> = settings.iter().flat_map(|setting| ["-c", setting]).chain(status).collect();
    run(host, tree, &args).await
}
