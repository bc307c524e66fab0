//! What a project's manifests say about how it is checked.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::Value;

use super::recipes;
use crate::base::{glob, path};
use crate::host::Host;
use crate::host::files::EntryKind;

/// Deep enough for `packages/name/package.json`.
pub const MAX_DEPTH: usize = 2;
const MAX_FOLDERS: usize = 200;
const MAX_INCLUDED_FILES: usize = 20;
pub const MAX_MANIFEST_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stack {
    Node,
    Deno,
    Rust,
    Go,
    Python,
    Make,
    Just,
    Maven,
    Gradle,
    Dotnet,
    Ruby,
    Php,
    Elixir,
    Swift,
    Cmake,
}

/// The files that give a stack away, and a check to suggest for it.
const SIGNS: &[(Stack, &str, &str)] = &[
    (Stack::Node, "package.json *.test.js *.test.mjs", "node --test"),
    (Stack::Deno, "deno.json deno.jsonc", "deno test"),
    (Stack::Rust, "Cargo.toml", "cargo test"),
    (Stack::Go, "go.mod", "go test ./..."),
    (Stack::Python, "pyproject.toml setup.py setup.cfg tox.ini pytest.ini requirements*.txt test_*.py", "pytest"),
    (Stack::Make, "Makefile makefile GNUmakefile", "make test"),
    (Stack::Just, "justfile Justfile", "just test"),
    (Stack::Maven, "pom.xml", "mvn test"),
    (Stack::Gradle, "build.gradle build.gradle.kts", "./gradlew test"),
    (Stack::Dotnet, "*.sln *.slnx *.csproj *.fsproj", "dotnet test"),
    (Stack::Ruby, "Gemfile", "bundle exec rspec"),
    (Stack::Php, "composer.json", "vendor/bin/phpunit"),
    (Stack::Elixir, "mix.exs", "mix test"),
    (Stack::Swift, "Package.swift", "swift test"),
    (Stack::Cmake, "CMakeLists.txt", "ctest"),
];

impl Stack {
    pub fn of_file(file_name: &str) -> Option<Self> {
        let sign = SIGNS.iter().find(|(_, names, _)| names.split(' ').any(|name| glob::matches(name, file_name)));
        sign.map(|(stack, ..)| *stack)
    }
}

/// Whether a folder of this name can hold one of the project's own packages.
pub fn may_hold_package(name: &str) -> bool {
    !name.starts_with('.') && !matches!(name, "node_modules" | "target" | "vendor")
}

#[derive(Default)]
pub struct Manifests {
    pub stacks: BTreeSet<Stack>,
    /// The scripts of each package.json, by its folder.
    pub scripts: BTreeMap<String, BTreeMap<String, String>>,
    pub dependencies: BTreeSet<String>,
    /// The text of each Makefile and justfile with what it includes, by its folder.
    pub recipes: BTreeMap<(Stack, String), String>,
}

impl Manifests {
    /// Reads the manifests at the top of the tree, and those of the working folder and above it.
    pub async fn find(host: &Host, tree: &str, cwd: &str) -> Self {
        let mut found = Self::default();
        let above_cwd = path::ancestors(cwd).take_while(|folder| *folder != tree && path::is_within(tree, folder));
        let mut queue: VecDeque<_> =
            above_cwd.map(|folder| (folder.to_owned(), MAX_DEPTH)).chain([(tree.to_owned(), 0)]).collect();
        for _ in 0..MAX_FOLDERS {
            let Some((folder, depth)) = queue.pop_front() else { break };
            for entry in host.list(&folder).await.unwrap_or_default() {
                let path = path::join(&folder, &entry.name);
                if entry.kind == EntryKind::File {
                    let text = match Stack::of_file(&entry.name) {
                        Some(stack @ (Stack::Make | Stack::Just)) => {
                            read_recipes(host, stack, tree, &folder, &path).await
                        }
                        _ if entry.name == "package.json" => {
                            host.read_lossy(&path, MAX_MANIFEST_BYTES).await.ok().flatten()
                        }
                        _ => None,
                    };
                    found.add(&folder, &entry.name, &text.unwrap_or_default());
                } else if depth < MAX_DEPTH && !entry.is_link && may_hold_package(&entry.name) {
                    queue.push_back((path, depth + 1));
                }
            }
        }
        found
    }

    /// Reads only the package scripts of the working folder and those above it, which is quick in any tree.
    pub async fn near(host: &Host, tree: &str, cwd: &str) -> Self {
        let mut found = Self::default();
        for folder in path::ancestors(cwd).take_while(|folder| path::is_within(tree, folder)) {
            if let Ok(Some(text)) = host.read_lossy(&path::join(folder, "package.json"), MAX_MANIFEST_BYTES).await {
                found.add(folder, "package.json", &text);
            }
        }
        found
    }

    /// Takes note of one file. Only the text of a package.json, a Makefile or a justfile matters.
    pub fn add(&mut self, folder: &str, file_name: &str, text: &str) {
        self.stacks.extend(Stack::of_file(file_name));
        if let Some(stack @ (Stack::Make | Stack::Just)) = Stack::of_file(file_name) {
            // Of several in one folder, make prefers this one.
            let key = (stack, folder.to_owned());
            if file_name == "GNUmakefile" || !self.recipes.contains_key(&key) {
                self.recipes.insert(key, text.into());
            }
            return;
        }
        let Ok(package) = serde_json::from_str::<Value>(text) else { return };
        let section = |name: &str| package[name].as_object().into_iter().flatten();
        let scripts = section("scripts").filter_map(|(name, body)| Some((name.clone(), body.as_str()?.to_owned())));
        self.scripts.insert(folder.into(), scripts.collect());
        self.dependencies
            .extend(section("dependencies").chain(section("devDependencies")).map(|(name, _)| name.clone()));
    }

    /// Checks to suggest to a model whose command was refused.
    pub fn examples(&self) -> Vec<String> {
        let names: BTreeSet<&String> = self.scripts.values().flat_map(BTreeMap::keys).collect();
        let scripts =
            names.into_iter().filter(|name| super::checks::is_check_name(name)).map(|name| format!("npm run {name}"));
        scripts
            .chain(
                SIGNS.iter().filter(|(stack, ..)| self.stacks.contains(stack)).map(|(.., example)| example.to_string()),
            )
            .collect()
    }
}

/// The text of a Makefile or a justfile, in which each file of the tree that it includes follows the line that does.
async fn read_recipes(host: &Host, stack: Stack, tree: &str, folder: &str, file: &str) -> Option<String> {
    let read = async |file: &str| host.read_lossy(file, MAX_MANIFEST_BYTES).await.ok().flatten();
    let last_first = |text: String| text.lines().rev().map(str::to_owned).collect::<Vec<_>>();
    let mut pending = last_first(read(file).await?);
    let mut seen = BTreeSet::from([file.to_owned()]);
    let mut whole = String::new();
    while let Some(line) = pending.pop() {
        for file in recipes::included(stack, &line).into_iter().rev().map(|name| path::resolve(folder, name)) {
            if path::is_within(tree, &file) && seen.len() <= MAX_INCLUDED_FILES && seen.insert(file.clone()) {
                pending.extend(last_first(read(&file).await.unwrap_or_default()));
            }
        }
        whole.extend([&line, "\n"]);
    }
    Some(whole)
}
