//! Judging a shell command. It is parsed, and then every simple command in it is judged by what
//! its program does with those very arguments. This is pure: paths are only collected here.

mod arguments;
mod checks;
mod dangers;
mod expand;
mod git;
mod intent;
mod judge;
pub mod manifests;
mod packages;
mod parser;
mod patterns;
mod places;
mod programs;
mod readers;
mod syntax;
mod text_scripts;
mod variables;
mod words;
mod wrappers;

pub use self::checks::is_check_name;
use self::intent::Intent;
use self::manifests::Manifests;
use crate::config::Safety;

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

#[derive(Debug, Default)]
pub struct Verdict {
    pub class: Class,
    /// Why it has that class.
    pub reason: String,
    pub paths: std::collections::BTreeSet<PathUse>,
    /// Whether it would show environment variables that hold secrets.
    pub shows_secrets: bool,
    /// Folders that it changes to and then goes on, even if they are not there.
    pub assumed_folders: Vec<String>,
    /// Whether a part of it was let through on the user's word, and so may do anything.
    pub is_vouched_for: bool,
    /// Whether it would change what all the worktrees of a repository share, such as branches.
    pub changes_history: bool,
    /// Whether it runs a package script, whose text is known only from the manifests.
    pub runs_package_script: bool,
    pub intent: Intent,
    /// Whether a package script that it runs has a flag such as `--fix`.
    rewrites_sources: bool,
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
        return Verdict { class: Class::Forbidden, reason, ..Verdict::default() };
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

pub fn purpose(command: &str) -> Purpose {
    let (safety, manifests) = (&Safety::default(), &Manifests::default());
    let verdict = judge(command, &Setting { cwd: "/p", home: "/h", tree: "/p", temp: "/tmp", safety, manifests });
    let writes = |it: &PathUse| it.access == Access::Write && !it.path.starts_with('/');
    match verdict.class {
        _ if verdict.paths.iter().any(writes) => Purpose::Change,
        Class::Reads | Class::Forbidden => Purpose::Other,
        _ if verdict.changes_history || command.trim_start().starts_with("git ") => Purpose::Other,
        _ => Purpose::Trial,
    }
}
