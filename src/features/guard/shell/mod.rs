//! Judging a shell command. It is parsed, and then every simple command in it is judged by what
//! its program does with those very arguments. This is pure: paths are only collected here.

mod arguments;
mod checks;
mod dangers;
mod discards;
mod expand;
mod git;
mod intent;
mod invocation;
mod judge;
pub mod manifests;
mod packages;
mod parser;
mod parts;
mod patterns;
mod places;
mod programs;
mod readers;
mod recipes;
mod services;
mod syntax;
mod text_scripts;
mod variables;
mod words;
mod wrappers;

pub use self::checks::is_check_name;
pub use self::discards::{Discard, Extent, is_cache_name};
use self::intent::Intent;
pub use self::intent::{ManifestChange, Writing};
pub use self::invocation::{Invocation, Setup};
use self::manifests::Manifests;
pub use self::parts::{Parts, parts};
use crate::features::guard::settings::Safety;

/// The longest command that is parsed. Linux refuses a longer argument anyway.
const MAX_COMMAND_BYTES: usize = 128 * 1024;

/// From harmless to never allowed. A command has the class of its worst part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    #[default]
    Reads,
    /// One of the project's own checks. These run project code.
    Check,
    Changes,
    /// Destroys, reaches out, or cannot be understood.
    Dangerous,
    Forbidden,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Names and sizes only.
    List,
    Read,
    Write,
}

/// An argument that may be a path.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PathUse {
    pub folder: String,
    pub path: String,
    pub has_wildcard: bool,
    pub access: Access,
}

/// What makes a part of a command dangerous.
#[derive(Debug)]
pub enum Hazard {
    /// It throws away what is at known places.
    Discards(Discard),
    /// It ends processes.
    Signals,
    /// It needs an account, another machine or the system, so it cannot work in a sandbox.
    ReachesOut,
    Other,
}

#[derive(Debug)]
pub struct Danger {
    pub hazard: Hazard,
    pub reason: String,
    /// The words that tell this part from others of its kind, such as `git push origin`. Empty if there are none.
    pub subject: String,
}

#[derive(Debug, Default)]
pub struct Verdict {
    pub class: Class,
    /// Why it has that class.
    pub reason: String,
    /// Whether it is forbidden only because it is too complex to judge.
    pub is_too_complex: bool,
    /// One for each of its dangerous parts.
    pub dangers: Vec<Danger>,
    /// One for each part that needs a service which the sandbox hides. Such a part need not be dangerous.
    pub service_uses: Vec<Danger>,
    pub paths: std::collections::BTreeSet<PathUse>,
    /// Whether it would show environment variables that hold secrets.
    pub shows_secrets: bool,
    /// Whether it hands the list of all variables to another program, as in `env | grep PATH`.
    pub filters_environment: bool,
    /// Folders that it changes to and then goes on, even if they are not there.
    pub assumed_folders: Vec<String>,
    /// Whether a part of it was let through on the user's word, and so may do anything.
    pub is_vouched_for: bool,
    /// Whether `safety.allowCommands` names a part of it.
    pub is_allowed_by_name: bool,
    /// Whether it runs code beside the parts that reach out, use a service or are allowed by name. Git and the file tools are no such code.
    pub runs_other_code: bool,
    /// Whether it has git change a repository.
    pub writes_git: bool,
    /// Whether it runs a package manager that may have to log in to a registry.
    pub fetches_packages: bool,
    /// Whether it would change what all the worktrees of a repository share, such as branches.
    pub changes_history: bool,
    /// Whether it runs a package script or a recipe, whose text is known only from the manifests.
    pub runs_package_script: bool,
    pub intent: Intent,
    /// Whether a package script that it runs has a flag such as `--fix`.
    rewrites_sources: bool,
}

impl Verdict {
    /// Whether it runs a program or sleeps, and so takes time.
    pub fn lasts(&self) -> bool {
        let reaches_out =
            self.dangers.iter().chain(&self.service_uses).any(|danger| matches!(danger.hazard, Hazard::ReachesOut));
        self.runs_other_code || self.is_vouched_for || reaches_out || self.intent.writing.sleeps
    }

    /// Whether its words show that it installs, formats or commits, whichever files it names.
    pub fn means_to_change_project(&self) -> bool {
        let is_lock_file = |name: &&str| name.ends_with(".lock");
        self.writes_git
            || self.rewrites_sources
            || self.intent.rewrites
            || !self.intent.products.iter().all(is_lock_file)
    }
}

pub struct Setting<'a> {
    pub cwd: &'a str,
    pub home: &'a str,
    pub tree: &'a str,
    pub temp: &'a str,
    pub safety: &'a Safety,
    pub manifests: &'a Manifests,
}

pub fn judge(command: &str, setting: &Setting) -> Verdict {
    if command.len() > MAX_COMMAND_BYTES {
        let reason = format!("it is longer than {} KB", MAX_COMMAND_BYTES / 1024);
        return Verdict { class: Class::Forbidden, reason, is_too_complex: true, ..Verdict::default() };
    }
    let mut judge = judge::Judge::new(setting);
    judge.source(command);
    judge.verdict
}

/// What a command is for, as far as its text alone tells.
#[derive(Debug, PartialEq)]
pub enum Purpose {
    /// It runs a program, such as the project's tests, and names no file to write.
    Trial,
    Change,
    /// It only reads, or is git's business.
    Other,
}

/// Takes what looks at a command without knowing its project.
fn anywhere<T>(look: impl FnOnce(&Setting) -> T) -> T {
    let safety = &Safety::default();
    let manifests = &Manifests::default();
    look(&Setting { cwd: "/p", home: "/h", tree: "/p", temp: "/tmp", safety, manifests })
}

/// Whether its exit code says nothing of the program that it is about, as that of `pytest | tail`.
pub fn hides_status(command: &str) -> bool {
    command.contains('|')
        && !command.contains("pipefail")
        && anywhere(|setting| parts::pipes_a_program(command, setting))
}

/// Whether it is known to change nothing, in whatever project it runs.
pub fn only_reads(command: &str) -> bool {
    let verdict = anywhere(|setting| judge(command, setting));
    verdict.class == Class::Reads && !verdict.is_vouched_for
}

/// Whether it has a package manager add, remove or update packages.
pub fn changes_packages(command: &str) -> bool {
    anywhere(|setting| judge(command, setting)).intent.changes_packages
}

pub fn purpose(command: &str) -> Purpose {
    let verdict = anywhere(|setting| judge(command, setting));
    let writes = |it: &PathUse| it.access == Access::Write && !it.path.starts_with('/');
    match verdict.class {
        _ if verdict.paths.iter().any(writes) => Purpose::Change,
        Class::Reads | Class::Forbidden => Purpose::Other,
        _ if verdict.changes_history || command.trim_start().starts_with("git ") => Purpose::Other,
        _ => Purpose::Trial,
    }
}
