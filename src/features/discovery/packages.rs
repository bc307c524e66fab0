//! The packages of a tree: each a folder with the manifests of one stack. They are looked for where
//! the shell guard looks for them.

use std::collections::VecDeque;

use serde_json::Value;

use super::listing::Folder;
use crate::base::path;
use crate::features::guard::shell::manifests::{MAX_DEPTH, MAX_MANIFEST_BYTES, Stack, may_hold_package};
use crate::host::Host;
use crate::kernel::layout::Layout;

pub const MAX_PACKAGES: usize = 200;

/// For each stack, the usual manager and then the files that name another.
const MANAGERS: &[(Stack, &str, &str)] = &[
    (
        Stack::Node,
        "npm",
        "pnpm-lock.yaml=pnpm pnpm-workspace.yaml=pnpm yarn.lock=yarn bun.lock=bun bun.lockb=bun package-lock.json=npm",
    ),
    (Stack::Deno, "deno", ""),
    (Stack::Rust, "cargo", ""),
    (Stack::Go, "go", ""),
    (Stack::Python, "pip", "uv.lock=uv poetry.lock=poetry pdm.lock=pdm Pipfile=pipenv"),
    (Stack::Maven, "maven", ""),
    (Stack::Gradle, "gradle", ""),
    (Stack::Dotnet, "nuget", ""),
    (Stack::Ruby, "bundler", ""),
    (Stack::Php, "composer", ""),
    (Stack::Elixir, "mix", ""),
    (Stack::Swift, "swiftpm", ""),
];

pub struct Package<'a> {
    pub stack: Stack,
    pub folder: Folder<'a>,
    /// By their paths in the tree. None where only test files give the stack away.
    pub manifests: Vec<String>,
    /// The text of all the package's manifests.
    pub text: String,
    /// Its package.json or composer.json.
    pub json: Value,
}

/// A manifest's text, or why there is none.
pub type Reading = Result<String, String>;

pub async fn read(host: &Host, tree: &str, manifest: &str) -> Reading {
    let text = host.read_lossy(&path::join(tree, manifest), MAX_MANIFEST_BYTES).await;
    text.map_err(|error| error.to_string())?.ok_or_else(|| "it is missing".into())
}

/// The working folder, written like a folder's path.
pub fn working_folder(layout: &Layout) -> String {
    let folder = path::below(&layout.tree, &layout.facts.cwd).filter(|folder| !folder.is_empty());
    folder.map(|folder| format!("{folder}/")).unwrap_or_default()
}

/// Has each package take in its manifests. Returns what is wrong with those.
pub async fn learn_all(host: &Host, tree: &str, packages: &mut [Package<'_>]) -> Vec<String> {
    let mut problems = Vec::new();
    for package in packages {
        for manifest in package.manifests.clone() {
            let reading = read(host, tree, &manifest).await;
            problems.extend(package.learn(&manifest, &reading).err().map(|why| format!("{manifest}: {why}")));
        }
        package.learn_test_style(host, tree).await;
    }
    problems
}

/// From the root downwards. `cwd` is written like a folder's path.
pub fn find<'a>(root: Folder<'a>, cwd: &str) -> Vec<Package<'a>> {
    let package =
        |stack, folder| Package { stack, folder, manifests: Vec::new(), text: String::new(), json: Value::Null };
    let (mut packages, mut tested, mut queue) = (Vec::<Package>::new(), Vec::new(), VecDeque::from([(root, 0)]));
    while let Some((folder, depth)) = queue.pop_front() {
        let is_above_cwd = |folder: &Folder| cwd.starts_with(folder.path);
        if packages.len() >= MAX_PACKAGES && !is_above_cwd(&folder) {
            continue;
        }
        let ((folders, names), first) = (folder.entries(), packages.len());
        for (name, stack) in names.into_iter().filter_map(|name| Some((name, Stack::of_file(name)?))) {
            if name.starts_with("test_") || name.contains(".test.") {
                tested.push(stack);
                continue;
            }
            let at = (first..packages.len()).find(|at| packages[*at].stack == stack).unwrap_or_else(|| {
                packages.push(package(stack, folder));
                packages.len() - 1
            });
            packages[at].manifests.push([folder.path, name].concat());
        }
        let is_in_reach = |child: &Folder| {
            depth < MAX_DEPTH && may_hold_package(&child.path[folder.path.len()..child.path.len() - 1])
        };
        queue.extend(folders.into_iter().filter(|it| is_in_reach(it) || is_above_cwd(it)).map(|it| (it, depth + 1)));
    }
    for stack in tested {
        if packages.iter().all(|package| package.stack != stack) {
            packages.push(package(stack, root));
        }
    }
    packages
}

impl Package<'_> {
    /// Takes in one of its manifests, and says what is wrong with it.
    pub fn learn(&mut self, manifest: &str, reading: &Reading) -> Result<(), String> {
        let text = reading.as_ref()?;
        if manifest.ends_with(".json") && self.stack != Stack::Deno {
            self.json = serde_json::from_str(text).map_err(|error| format!("it is not valid JSON ({error})"))?;
        }
        self.text.extend([text, "\n"]);
        Ok(())
    }

    /// Many Python projects use pytest without saying so anywhere. `unittest` would find none of their tests, and pass.
    async fn learn_test_style(&mut self, host: &Host, tree: &str) {
        let is_test = |file: &&&str| {
            let name = path::file_name(file);
            name.ends_with("_test.py") || (name.starts_with("test_") && name.ends_with(".py"))
        };
        if self.stack != Stack::Python || self.folder.has("manage.py") {
            return;
        }
        let Some(file) = self.folder.files.iter().find(is_test) else { return };
        if read(host, tree, file).await.is_ok_and(|test| test.contains("pytest") || !test.contains("TestCase")) {
            self.text += "pytest\n";
        }
    }

    pub fn contains(&self, other: &Package) -> bool {
        self.stack == other.stack && other.folder.path.starts_with(self.folder.path)
    }

    /// Named by the package itself, or else by the nearest workspace around it.
    pub fn manager(&self, all: &[Package]) -> Option<&'static str> {
        let (_, usual, signs) = MANAGERS.iter().find(|(stack, ..)| *stack == self.stack)?;
        let signs = || signs.split(' ').filter_map(|sign| sign.split_once('='));
        let named = all.iter().rev().filter(|outer| outer.contains(self)).find_map(|outer| {
            let declared = outer.json["packageManager"].as_str().and_then(|it| it.split('@').next());
            signs()
                .find(|(_, name)| declared == Some(name))
                .or_else(|| signs().find(|(file, _)| outer.folder.has(file)))
        });
        Some(named.map_or(usual, |(_, name)| name))
    }

    /// Whether it has a file of this name, or a manifest has this word.
    pub fn mentions(&self, sign: &str) -> bool {
        let is_whole = |(at, _)| {
            !self.text[..at].ends_with(char::is_alphanumeric)
                && !self.text[at + sign.len()..].starts_with(char::is_alphanumeric)
        };
        self.folder.has(sign) || self.text.match_indices(sign).any(is_whole)
    }

    pub fn keys(&self, section: &str) -> impl Iterator<Item = &str> {
        self.json[section].as_object().into_iter().flatten().map(|(key, _)| key.as_str())
    }
}
