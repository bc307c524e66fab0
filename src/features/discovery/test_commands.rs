//! The commands that are known to run a project's tests, for a writer that was given no check.

use super::commands::{self, Purpose};
use super::listing::{Folder, Listing};
use super::packages::{self, Package};
use super::test_files::FileKind;
use crate::base::path;
use crate::features::guard::shell::manifests::{Manifests, Stack};
use crate::host::Host;
use crate::host::session::Variables;
use crate::kernel::layout::Layout;

/// With more, it is not known which of them a change needs.
const MOST_COMMANDS: usize = 3;
const VENVS: [&str; 2] = [".venv", "venv"];

/// As typed in the working folder. Empty where that would be a guess.
pub async fn test_commands(host: &Host, layout: &Layout) -> Vec<String> {
    let Ok(listing) = Listing::scan(host, layout, false).await else { return Vec::new() };
    let files = listing.files();
    let cwd = packages::working_folder(layout);
    let mut packages = packages::find(Folder { path: "", files: &files }, &cwd);
    // Packages further down are as often examples, fixtures or tools.
    let nearest =
        packages.iter().map(|it| it.folder.path).filter(|folder| cwd.starts_with(folder)).max_by_key(|it| it.len());
    packages.retain(|package| nearest.is_none_or(|nearest| nearest.starts_with(package.folder.path)));
    packages::learn_all(host, &layout.tree, &mut packages).await;
    let manifests = Manifests::find(host, &layout.tree, &layout.facts.cwd).await;

    let mut found = Vec::new();
    for (package, purpose, command) in commands::find(&packages, layout, &cwd, &manifests) {
        let is_nearest = nearest.is_none_or(|nearest| package.folder.path == nearest);
        if purpose == Purpose::Test && is_nearest && runs_all_tests(package, &command) {
            found.push((package.stack, in_its_environment(host, layout, package, command).await));
        }
    }
    // A Makefile's target mostly starts the same tests again.
    let is_wrapper = |stack: &Stack| matches!(stack, Stack::Make | Stack::Just);
    if !found.iter().all(|(stack, _)| is_wrapper(stack)) {
        found.retain(|(stack, _)| !is_wrapper(stack));
    }
    if found.len() > MOST_COMMANDS {
        return Vec::new();
    }
    let mut commands = Vec::new();
    for (_, command) in found {
        if !is_missing(host, layout, split(&command).1).await {
            commands.push(command);
        }
    }
    commands
}

/// The `cd` that a command begins with, if any, and the rest.
fn split(command: &str) -> (&str, &str) {
    command.split_at(command.find("&& ").map_or(0, |at| at + "&& ".len()))
}

/// Whether its program is known not to be installed. Such a check would fail whatever the writer did.
async fn is_missing(host: &Host, layout: &Layout, command: &str) -> bool {
    let program = command.split(' ').next().unwrap_or_default();
    let variables = host.request(Variables { names: vec!["PATH"], secrets: Vec::new() }).await.unwrap_or_default();
    let can_tell = !program.contains('/') && !path::is_windows(&layout.tree);
    let Some(folders) = variables.get("PATH").filter(|_| can_tell) else { return false };
    for folder in folders.split(':') {
        let file = path::join(&path::resolve(&layout.facts.cwd, folder), program);
        if matches!(host.stat(&file).await, Ok(Some(_))) {
            return false;
        }
    }
    true
}

fn runs_all_tests(package: &Package, command: &str) -> bool {
    let has_tests = || package.folder.files.iter().any(|file| FileKind::of(file, &[]) == FileKind::Test);
    match package.stack {
        // `test:watch` never ends, and `test:e2e` needs more than the tree.
        Stack::Node | Stack::Make | Stack::Just => command.ends_with(" test") || command.ends_with("--test"),
        Stack::Python if command.ends_with("unittest") => {
            let is_found = |name: &&str| name.starts_with("test") && name.ends_with(".py");
            let is_package = |folder: &str| package.folder.has(&format!("{folder}/__init__.py"));
            package.folder.entries().1.iter().any(is_found) || is_package("tests") || is_package("test")
        }
        Stack::Python => has_tests() && !command.ends_with("tox"),
        Stack::Rust => true,
        _ => has_tests(),
    }
}

/// A venv that is not active has the project's Python programs all the same.
async fn in_its_environment(host: &Host, layout: &Layout, package: &Package<'_>, command: String) -> String {
    let (cd, run) = split(&command);
    let program = run.split(' ').next().unwrap_or_default();
    if !matches!(program, "pytest" | "python") {
        return command;
    }
    for venv in VENVS {
        let own = path::join(&layout.tree, &format!("{}{venv}/bin/{program}", package.folder.path));
        if matches!(host.stat(&own).await, Ok(Some(_))) {
            return format!("{cd}{venv}/bin/{run}");
        }
    }
    // Many systems have no `python`, and Windows has no `python3`.
    if path::is_windows(&layout.tree) { command } else { command.replacen("python ", "python3 ", 1) }
}
