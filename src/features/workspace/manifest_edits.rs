//! Whether a change to a manifest is the one that a package manager was told to make, or may be the user's save.

use std::collections::BTreeSet;

use super::patch::Patch;
use crate::base::path;
use crate::features::guard::shell::ManifestChange;

/// The files that both people and package managers write. Only the latter write lock files.
pub const MANIFESTS: [&str; 7] =
    ["package.json", "Cargo.toml", "pyproject.toml", "Pipfile", "composer.json", "go.mod", "Gemfile"];

/// The words of the headings and tables that a manager puts around a package.
const FRAME_WORDS: &str = "dependencies devdependencies optionaldependencies peerdependencies dev build dependency groups \
    group optional require packages project tool uv poetry pdm sources workspace target features true";

pub fn is_lock_file(file: &str) -> bool {
    let name = path::file_name(file);
    name.ends_with(".lock")
        || ["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "bun.lockb"].contains(&name)
}

/// What an undo that has made this change must add.
pub fn note_on_packages(patch: &Patch) -> Option<String> {
    let note = "The installed packages are as they were. Install again to bring them in line with the lock file.";
    patch.paths().any(is_lock_file).then(|| note.into())
}

pub fn accounts_for(changes: &[ManifestChange], before: &str, after: &str) -> bool {
    let (before, after) = (normalised(before), normalised(after));
    let mut packages = Vec::new();
    for change in changes {
        match change {
            ManifestChange::Any => return true,
            ManifestChange::Packages(typed) => packages.extend(typed.iter().filter_map(|it| package_name(it))),
            ManifestChange::Versions => {}
        }
    }
    let is_about_package = |line: &str| packages.iter().any(|name| line.contains(name));
    // Managers sort and indent as they like, so only words are compared.
    let has_other_words = |text: &str, other: &str| {
        let known: BTreeSet<&str> = words(other).chain(FRAME_WORDS.split_whitespace()).collect();
        let rest = text.lines().filter(|line| !is_about_package(line) && !line.contains("// indirect"));
        rest.flat_map(words).any(|word| !known.contains(word))
    };
    // With the headings, since a package may only move to another section.
    let is_heading = |line: &str| line.contains("dependenc") || line.contains("require");
    let package_lines =
        |text: &str| text.lines().filter(|line| is_about_package(line) || is_heading(line)).collect::<String>();
    let has_moved_packages = !packages.is_empty() && package_lines(&before) != package_lines(&after);
    let is_asked_for = has_moved_packages || changes.contains(&ManifestChange::Versions);
    is_asked_for && !has_other_words(&before, &after) && !has_other_words(&after, &before)
}

/// Python's managers write `Foo_Bar` as `foo-bar`.
fn normalised(text: &str) -> String {
    text.to_lowercase().replace('_', "-")
}

/// The last part of a name or a path, without its version and its extras.
fn package_name(typed: &str) -> Option<String> {
    let typed = normalised(typed.trim_start_matches('@'));
    let name = typed.split(['@', '=', '<', '>', '~', '^', '[', '!', ':', '#']).next()?;
    name.rsplit('/').find(|part| part.contains(char::is_alphabetic)).map(str::to_owned)
}

/// Versions are left out.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_word = |word: &&str| word.trim_start_matches('v').starts_with(char::is_alphabetic);
    text.split(|it: char| !it.is_alphanumeric()).filter(is_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    const BARE: &str = "{\n  \"name\": \"app\",\n  \"version\": \"1.0.0\"\n}\n";
    const WITH_PAD: &str = "{\n  \"name\": \"app\",\n  \"version\": \"1.0.0\",\n  \"dependencies\": {\n    \"left-pad\": \"^1.3.0\"\n  }\n}\n";

    fn adding(typed: &[&str]) -> [ManifestChange; 1] {
        [ManifestChange::Packages(typed.iter().map(|it| it.to_string()).collect())]
    }

    #[test]
    fn a_manager_accounts_for_the_packages_that_it_is_given() {
        assert!(accounts_for(&adding(&["left-pad@1"]), BARE, WITH_PAD));
        assert!(accounts_for(&adding(&["left-pad"]), WITH_PAD, BARE));
        assert!(accounts_for(&adding(&["left-pad"]), WITH_PAD, &WITH_PAD.replace("dependencies", "devDependencies")));
        assert!(accounts_for(&adding(&["left-pad"]), r#"{"name":"app","version":"1.0.0"}"#, WITH_PAD));
        assert!(accounts_for(&[ManifestChange::Versions], WITH_PAD, &WITH_PAD.replace("1.3", "2.0")));
        let with_group = "[project]\n[dependency-groups]\ndev = [\n  \"typing-extensions>=4.1\",\n]\n";
        assert!(accounts_for(&adding(&["Typing_Extensions[x]>=4"]), "[project]\n", with_group));
    }

    #[test]
    fn it_accounts_for_nothing_else() {
        assert!(!accounts_for(&adding(&[]), BARE, WITH_PAD));
        assert!(!accounts_for(&adding(&["chalk"]), BARE, WITH_PAD));
        assert!(!accounts_for(&adding(&["left-pad"]), BARE, &WITH_PAD.replace("app", "shop")));
        assert!(!accounts_for(&adding(&["left-pad"]), WITH_PAD, &WITH_PAD.replace("1.0.0", "1.1.0")));
        assert!(!accounts_for(&[ManifestChange::Versions], BARE, WITH_PAD));
    }
}
