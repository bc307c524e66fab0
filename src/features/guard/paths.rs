//! Where a step may read and write. Every path is judged by where it really leads.

use super::Refusal;
use super::credentials::is_credential_file;
use super::shell::{Access, PathUse};
use crate::base::{glob, path};
use crate::host::files::Resolved;
use crate::host::{Host, HostResult};
use crate::kernel::layout::{Layout, STATE_FOLDER};

pub const PROTECTED: [&str; 3] = [".git", ".pi", STATE_FOLDER];
/// Installed programs and libraries, which a step reads to learn how they work. `~` is the home folder.
const INSTALLED: &str = "/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/include /usr/share /usr/local/bin /usr/local/lib \
    /usr/local/include /usr/local/share /usr/local/go /opt/homebrew/Cellar /nix/store /etc/os-release ~/.cargo/registry \
    ~/.rustup/toolchains ~/go/pkg/mod ~/.m2/repository ~/.pyenv/versions ~/.nvm/versions ~/.local/share/uv/python";
const MAX_MATCHES: usize = 5_000;

#[derive(Debug, PartialEq)]
pub enum Place {
    Project,
    Credential,
    Outside,
    /// One of the folders that no step writes to.
    Protected(&'static str),
}

/// The path that a tool's argument names, before any link is followed. Every character counts as it is.
pub fn absolute_path(typed: &str, layout: &Layout) -> Result<String, Refusal> {
    let cwd = &layout.facts.cwd;
    if typed.starts_with("file://") {
        return Err(Refusal::FileUrl);
    }
    // On Windows, /c/x may mean C:\x, and a drive without a slash has a working folder of its own.
    let is_drive_relative =
        matches!(typed.as_bytes(), [_, b':', rest @ ..] if !matches!(rest.first(), Some(b'/' | b'\\')));
    if path::is_windows(cwd) && (typed.starts_with('/') || is_drive_relative) {
        return Err(Refusal::AmbiguousPath);
    }
    Ok(path::resolve(cwd, &path::expand_home(typed, &layout.facts.home)))
}

/// Windows and macOS ignore letter case in a name, and Windows also trailing dots and `:streams`.
fn plain(name: &str) -> String {
    name.split(':').next().unwrap_or(name).trim_end_matches(['.', ' ']).to_lowercase()
}

/// Judges a path by its name and by its real target, so that neither can hide the other.
pub fn place(named: &str, real: &str, access: Access, layout: &Layout) -> Place {
    let protected = |path: &str| {
        let inside = path::below(&layout.tree, path)
            .or(path::below(&layout.facts.home, path).filter(|rest| rest.starts_with(".pi")))?;
        inside.split('/').find_map(|part| PROTECTED.into_iter().find(|folder| *folder == plain(part)))
    };
    let is_credential = |file: &str| {
        let opened = || path::join(path::parent(file).unwrap_or_default(), &plain(path::file_name(file)));
        is_credential_file(file) || (path::is_windows(file) && is_credential_file(&opened()))
    };
    match access {
        Access::Write => protected(real).or(protected(named)).map(Place::Protected),
        Access::Read => (is_credential(named) || is_credential(real)).then_some(Place::Credential),
        Access::List => None,
    }
    .unwrap_or(if path::is_within(&layout.tree, real) { Place::Project } else { Place::Outside })
}

pub fn is_installed_code(real: &str, home: &str) -> bool {
    real.split('/').any(|folder| matches!(folder, "site-packages" | "dist-packages"))
        || INSTALLED.split_whitespace().any(|folder| path::is_within(&path::expand_home(folder, home), real))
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn judged(tree: &str, argument: &str, access: Access) -> Result<Place, Refusal> {
        let facts = json!({
            "cwd": tree, "home": "C:/Users/me", "agentDir": "C:/Users/me/.pi/agent", "tempDir": "C:/Temp",
            "process": { "machine": "", "pid": 1 }, "hasUi": false, "flags": {},
        });
        let facts = serde_json::from_value(facts).unwrap();
        let layout = Layout { facts, root: tree.into(), tree: tree.into(), in_git: true, keys: Default::default() };
        absolute_path(argument, &layout).map(|named| place(&named, &named, access, &layout))
    }

    #[test]
    fn windows_spellings_lead_to_the_same_place() {
        for (argument, access, expected) in [
            (r"src\a.ts", Access::Write, Place::Project),
            (r"c:\WORK\app\a.ts", Access::Write, Place::Project),
            (r"..\app2\a.ts", Access::Write, Place::Outside),
            (r"D:\work\app\a.ts", Access::Write, Place::Outside),
            (r"\a.ts", Access::Write, Place::Outside),
            (r"\\server\share\a.ts", Access::Write, Place::Outside),
            (r".GIT\config", Access::Write, Place::Protected(".git")),
            (r".git. \config", Access::Write, Place::Protected(".git")),
            (r".git::$INDEX_ALLOCATION\config", Access::Write, Place::Protected(".git")),
            (r"~\.pi\agent\settings.json", Access::Write, Place::Protected(".pi")),
            (r"~\.ssh\config", Access::Read, Place::Credential),
            (".npmrc.", Access::Read, Place::Credential),
            (".ENV::$DATA", Access::Read, Place::Credential),
            (".env.example", Access::Read, Place::Project),
        ] {
            assert_eq!(judged("C:/work/app", argument, access), Ok(expected), "{argument}");
        }
    }

    #[test]
    fn a_windows_path_with_two_readings_is_refused() {
        for argument in ["/c/work/app/a.ts", "C:a.ts", "D:"] {
            assert_eq!(judged("C:/work/app", argument, Access::Write), Err(Refusal::AmbiguousPath), "{argument}");
        }
    }

    #[test]
    fn a_project_may_be_on_a_network_share() {
        assert_eq!(judged("//server/share/app", r"\app\a.ts", Access::Write), Ok(Place::Project));
        assert_eq!(judged("//server/share/app", r"\\server\other\app\a.ts", Access::Write), Ok(Place::Outside));
    }
}
