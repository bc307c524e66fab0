//! Copying and searching large folders with the system's programs, which keeps that work off the host's thread.

use crate::base::{path, text};
use crate::features::workspace::Failure;
use crate::host::Host;
use crate::host::files::{MakeFolder, RemoveFolder};
use crate::host::system::RunProcess;

/// GNU's way to share blocks, that of macOS, and a plain copy. None makes a hard link.
const COPY_FLAGS: [&[&str]; 3] = [&["-RPp", "--reflink=auto"], &["-RPpc"], &["-RPp"]];
/// What running a package writes among the installed ones.
const CACHES: [&str; 5] = ["__pycache__", ".cache", ".vite*", ".tmp", ".pnpm-workspace-state*"];

async fn run(host: &Host, program: &str, args: &[&str]) -> Result<String, Failure> {
    let args = args.iter().map(|arg| arg.to_string()).collect();
    let output = host.request(RunProcess { program: program.into(), args, cwd: "/".into(), ..RunProcess::default() });
    let output = output.await.map_err(|error| Failure(format!("{program} could not be run ({error})")))?;
    match output.exit_code {
        Some(0) => Ok(output.stdout),
        _ => Err(Failure(format!("{program} failed ({})", text::one_line(&output.stderr, 300)))),
    }
}

/// Takes the place of whatever is at `to`.
pub async fn clone(host: &Host, from: &str, to: &str) -> Result<(), Failure> {
    host.request(MakeFolder { path: path::parent(to).unwrap_or(to).into(), private: false }).await?;
    let mut outcome = Ok(());
    for flags in COPY_FLAGS {
        host.request(RemoveFolder { path: to.into() }).await?;
        outcome = run(host, "cp", &[flags, &[from, to]].concat()).await.map(drop);
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

pub async fn copy_into(host: &Host, originals: &[String], folder: &str) -> Result<(), Failure> {
    host.request(MakeFolder { path: folder.into(), private: false }).await?;
    let args = ["-RPp"].into_iter().chain(originals.iter().map(String::as_str)).chain([folder]);
    run(host, "cp", &args.collect::<Vec<_>>()).await.map(drop)
}

/// Fails for a folder that cannot be read in full, which could not be copied either.
pub async fn kilobytes(host: &Host, folder: &str) -> Result<u64, Failure> {
    let said = run(host, "du", &["-sk", folder]).await?;
    Ok(said.split_whitespace().next().and_then(|size| size.parse().ok()).unwrap_or_default())
}

/// The paths in a folder, outside its caches, that pass these tests of `find`.
pub async fn find(host: &Host, folder: &str, tests: &[&str]) -> Result<Vec<String>, Failure> {
    Ok(search(host, folder, tests).await?.split_terminator('\0').map(str::to_owned).collect())
}

/// How many paths a folder has outside its caches.
pub async fn count(host: &Host, folder: &str) -> Result<usize, Failure> {
    Ok(search(host, folder, &[]).await?.matches('\0').count())
}

/// Whether anything at all in a folder has changed since `mark` was written, or may have.
pub async fn has_changed_since(host: &Host, folder: &str, mark: &str) -> bool {
    !run(host, "find", &[folder, "-cnewer", mark]).await.is_ok_and(|newer| newer.is_empty())
}

/// Takes inner folders first.
pub async fn remove_if_empty(host: &Host, folders: &[String]) {
    if !folders.is_empty() {
        run(host, "rmdir", &folders.iter().map(String::as_str).collect::<Vec<_>>()).await.ok();
    }
}

async fn search(host: &Host, folder: &str, tests: &[&str]) -> Result<String, Failure> {
    let caches: Vec<&str> = CACHES.iter().flat_map(|name| ["-name", name, "-prune", "-o"]).collect();
    run(host, "find", &[&[folder], &caches[..], tests, &["-print0"]].concat()).await
}
