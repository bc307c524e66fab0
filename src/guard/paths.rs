//! Where a step may read and write. Every path is judged by where it really leads.

use super::credentials::is_credential_file;
use super::shell::{Access, PathUse};
use crate::base::{glob, path};
use crate::host::files::Resolved;
use crate::host::{Host, HostResult};
use crate::layout::{Layout, STATE_FOLDER};

const PROTECTED: [&str; 3] = [".git", ".pi", STATE_FOLDER];
const MAX_MATCHES: usize = 5_000;

#[derive(Debug, PartialEq)]
pub enum Place {
    Project,
    Credential,
    Outside,
    /// One of the folders that no step writes to.
    Protected(&'static str),
}

/// The absolute path that Pi's tools make of an argument, before any link is followed.
pub fn as_pi_reads(argument: &str, layout: &Layout) -> Result<String, &'static str> {
    let is_odd_space = |it| matches!(it, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}');
    let spaced = argument.replace(is_odd_space, " ");
    let typed = spaced.strip_prefix('@').unwrap_or(&spaced);
    let cwd = &layout.facts.cwd;
    if typed.starts_with("file://") {
        return Err("Give a plain path, not a file:// URL.");
    }
    // On Windows, Pi takes /c/x for C:\x, and a drive without a slash has a working folder of its own.
    let is_drive_relative =
        matches!(typed.as_bytes(), [_, b':', rest @ ..] if !matches!(rest.first(), Some(b'/' | b'\\')));
    if path::is_windows(cwd) && (typed.starts_with('/') || is_drive_relative) {
        return Err("Give a relative path, or one that starts with its drive, such as C:/.");
    }
    Ok(path::resolve(cwd, &path::expand_home(typed, &layout.facts.home)))
}

/// Whether Pi's `read` would try other spellings of a path that is not there.
pub fn has_other_spellings(path: &str) -> bool {
    !path.is_ascii() || path.contains('\'') || [" am.", " pm."].iter().any(|time| path.to_lowercase().contains(time))
}

/// Judges a path by its name and by its real target, so that neither can hide the other.
pub fn place(named: &str, real: &str, access: Access, layout: &Layout) -> Place {
    let protected = |path: &str| {
        // Windows and macOS ignore letter case, and Windows also trailing dots and `:streams`.
        let plain = |part: &str| part.split(':').next().unwrap_or(part).trim_end_matches(['.', ' ']).to_lowercase();
        let inside = path::below(&layout.tree, path)
            .or(path::below(&layout.facts.home, path).filter(|rest| rest.starts_with(".pi")))?;
        inside.split('/').find_map(|part| PROTECTED.into_iter().find(|folder| *folder == plain(part)))
    };
    match access {
        Access::Write => protected(real).or(protected(named)).map(Place::Protected),
        Access::Read => (is_credential_file(named) || is_credential_file(real)).then_some(Place::Credential),
        Access::List => None,
    }
    .unwrap_or(if path::is_within(&layout.tree, real) { Place::Project } else { Place::Outside })
}

/// A path that a command names, and where it leads.
pub struct Target {
    pub named: String,
    pub real: Resolved,
    /// Whether the program would take the name that a wildcard gave it for a flag.
    pub looks_like_flag: bool,
}

/// The files that an argument stands for, or nothing if there are too many to judge.
pub async fn targets(host: &Host, used: &PathUse) -> HostResult<Option<Vec<Target>>> {
    let is_pattern = |part: &str| used.has_wildcard && part.contains(['*', '?', '[']);
    // Each path as the program gets it, and whether it needs resolving: a plain file that was
    // listed is where its folder is, which keeps a wildcard over thousands of files cheap.
    let mut found: Vec<(String, Option<String>)> = vec![(String::new(), None)];
    let mut is_literal = true;
    for (at, part) in used.path.split('/').enumerate() {
        let extend = |start: &str, name: &str| if at == 0 { name.to_owned() } else { format!("{start}/{name}") };
        if !is_pattern(part) {
            found = found.iter().map(|(start, _)| (extend(start, part), None)).collect();
            continue;
        }
        is_literal = false;
        // A class is widened to "anything", which can only add matches.
        let pattern = match (part.find('['), part.rfind(']')) {
            (Some(open), Some(close)) if open < close => format!("{}*{}", &part[..open], &part[close + 1..]),
            _ => part.to_owned(),
        };
        let mut matches = Vec::new();
        for (start, _) in &found {
            let folder = host.resolve(&path::anchor(&used.folder, &extend(start, "."))).await?.path;
            let entries = host.list(&folder).await.unwrap_or_default().into_iter();
            let names = entries.map(|entry| (entry.name, entry.is_link)).chain([("..".to_owned(), true)]);
            for (name, is_link) in names
                .filter(|(name, _)| (part.starts_with('.') || !name.starts_with('.')) && glob::matches(&pattern, name))
            {
                matches.push((extend(start, &name), (!is_link).then(|| path::join(&folder, &name))));
            }
            if matches.len() > MAX_MATCHES {
                return Ok(None);
            }
        }
        found = matches;
    }
    // A wildcard that matches nothing is passed on as it is.
    if found.is_empty() {
        found.push((used.path.clone(), None));
    }

    let mut targets = Vec::new();
    for (given, known) in found {
        let real = match known {
            Some(path) => Resolved { path, exists: true },
            None => host.resolve(&path::anchor(&used.folder, &given)).await?,
        };
        let looks_like_flag =
            !is_literal && real.exists && given.split_whitespace().any(|word| word.starts_with('-') && word != "-");
        targets.push(Target { named: path::resolve(&used.folder, &given), real, looks_like_flag });
    }
    Ok(Some(targets))
}
