//! The user's Python environments and Cargo settings, which can reach past a worktree. No program of theirs is run.

use std::collections::{BTreeMap, BTreeSet};

use super::repointing::paths_in;
use crate::base::{glob, path};
use crate::host::Host;
use crate::host::files::HAND_WRITTEN_LIMIT;
use crate::host::session::Variables;
use crate::kernel::layout::Layout;

const PREFIX_VARIABLES: [&str; 4] = ["VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "PYTHONUSERBASE"];
const OTHER_VARIABLES: [&str; 8] =
    ["PATH", "PYTHONPATH", "NODE_PATH", "PWD", "CARGO_HOME", "WORKON_HOME", "PYENV_ROOT", "POETRY_VIRTUALENVS_PATH"];
/// Below the home folder: what every Python outside a venv imports.
const USER_SITES: [&str; 2] = [".local", "Library/Python/*"];
/// Below the home folder: environments that a tool picks without their being active.
const MANAGED: &str = ".virtualenvs/*|.local/share/virtualenvs/*|.cache/pypoetry/virtualenvs/*|\
    Library/Caches/pypoetry/virtualenvs/*|.local/share/hatch/env/virtual/*/*/*|\
    Library/Application Support/hatch/env/virtual/*/*/*|.local/share/pdm/venvs/*|.pyenv/versions/*|\
    .asdf/installs/python/*|.local/share/mise/installs/python/*|.conda/envs/*|*conda*/envs/*|miniforge*/envs/*|*mamba*/envs/*";
/// The files by which an editable install names its sources.
pub const EDITABLE_RECORDS: [&str; 4] = ["*.pth", "*.egg-link", "__editable__*.py", "_editable_impl_*.py"];

/// The variables that lead to programs and packages.
pub struct PathVariables(BTreeMap<String, String>);

impl PathVariables {
    pub async fn read(host: &Host) -> Self {
        let names = [&PREFIX_VARIABLES[..], &OTHER_VARIABLES].concat();
        Self(host.request(Variables { names, secrets: Vec::new() }).await.unwrap_or_default())
    }

    fn folders(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.0.get(name).into_iter().flat_map(|value| value.split(':')).filter(|it| it.starts_with('/'))
    }

    pub fn all_folders(&self) -> impl Iterator<Item = &str> {
        self.0.keys().flat_map(|name| self.folders(name))
    }

    fn active(&self) -> impl Iterator<Item = &str> {
        let on_path = self.folders("PATH").filter_map(path::parent);
        PREFIX_VARIABLES.iter().flat_map(|name| self.folders(name)).chain(on_path)
    }

    /// The patterns, and the path of each active environment in the tree: a step's `PATH` will lead to its copy.
    pub async fn with_active(&self, host: &Host, tree: &str, patterns: &[String]) -> Vec<String> {
        let mut patterns = patterns.to_vec();
        for prefix in self.active() {
            let Ok(real) = host.resolve(prefix).await else { continue };
            let Some(inner) = path::below(tree, &real.path).filter(|inner| !inner.is_empty()) else { continue };
            for mark in ["pyvenv.cfg", "conda-meta"] {
                if matches!(host.stat(&path::join(&real.path, mark)).await, Ok(Some(_))) {
                    patterns.push(inner.into());
                }
            }
        }
        patterns
    }

    /// An environment that no worktree gets a copy of, and that imports the main tree.
    pub async fn importer(&self, host: &Host, layout: &Layout, dependencies: &[(String, String)]) -> Option<String> {
        let mut prefixes: Vec<String> = self.active().map(str::to_owned).collect();
        for pattern in USER_SITES {
            prefixes.extend(expand(host, &layout.facts.home, pattern).await);
        }
        let mut has_own = false;
        for (_, real) in dependencies {
            has_own |= matches!(host.stat(&path::join(real, "pyvenv.cfg")).await, Ok(Some(_)));
        }
        // Tools prefer an environment in the project to those that they keep elsewhere.
        if !has_own {
            for pattern in MANAGED.split('|') {
                prefixes.extend(expand(host, &layout.facts.home, pattern).await);
            }
            for (name, pattern) in
                [("WORKON_HOME", "*"), ("POETRY_VIRTUALENVS_PATH", "*"), ("PYENV_ROOT", "versions/*")]
            {
                for folder in self.folders(name) {
                    prefixes.extend(expand(host, folder, pattern).await);
                }
            }
        }
        let mut seen = BTreeSet::new();
        for prefix in prefixes {
            let Ok(real) = host.resolve(&prefix).await else { continue };
            let is_copied =
                real.path == layout.tree || dependencies.iter().any(|(_, folder)| path::is_within(folder, &real.path));
            if !is_copied && seen.insert(real.path.clone()) && imports(host, &real.path, &layout.tree).await {
                return Some(prefix);
            }
        }
        None
    }

    /// An environment that the user has chosen and that no worktree gets a copy of. Installers would write to it.
    pub async fn shared(&self, host: &Host, dependencies: &[(String, String)]) -> Option<&str> {
        // Conda's base is active in every shell of its users, whatever the project.
        let of_conda = self.folders("CONDA_PREFIX").filter(|prefix| prefix.contains("/envs/"));
        for prefix in self.folders("VIRTUAL_ENV").chain(self.folders("UV_PROJECT_ENVIRONMENT")).chain(of_conda) {
            let Ok(real) = host.resolve(prefix).await else { continue };
            if real.exists && !dependencies.iter().any(|(_, folder)| path::is_within(folder, &real.path)) {
                return Some(prefix);
            }
        }
        None
    }

    /// Whether a config file has Cargo build in a folder that other trees use too.
    pub async fn shares_cargo_output(&self, host: &Host, layout: &Layout) -> bool {
        let home = self.folders("CARGO_HOME").next().map_or(path::join(&layout.facts.home, ".cargo"), str::to_owned);
        let own = path::join(&layout.tree, ".cargo");
        for folder in path::ancestors(&layout.tree).map(|it| path::join(it, ".cargo")).chain([home]) {
            for name in ["config.toml", "config"] {
                let text = host.read_lossy(&path::join(&folder, name), HAND_WRITTEN_LIMIT).await.ok().flatten();
                let is_shared = |line: &str| {
                    let is_setting =
                        !line.starts_with('#') && (line.contains("target-dir") || line.contains("build-dir"));
                    is_setting && (folder != own || line.contains("..") || paths_in(line).next().is_some())
                };
                if text.unwrap_or_default().lines().any(is_shared) {
                    return true;
                }
            }
        }
        false
    }
}

async fn imports(host: &Host, prefix: &str, tree: &str) -> bool {
    for site in expand(host, prefix, "lib/py*/*-packages").await {
        for entry in host.list(&site).await.unwrap_or_default() {
            if !EDITABLE_RECORDS.iter().any(|pattern| glob::matches(pattern, &entry.name)) {
                continue;
            }
            let record = host.read_lossy(&path::join(&site, &entry.name), HAND_WRITTEN_LIMIT).await.ok().flatten();
            for named in paths_in(&record.unwrap_or_default()) {
                let Ok(real) = host.resolve(named).await else { continue };
                if path::is_within(tree, &real.path) && !path::is_within(prefix, &real.path) {
                    return true;
                }
            }
        }
    }
    false
}

/// The paths below a folder that fit a pattern with wildcards.
async fn expand(host: &Host, folder: &str, pattern: &str) -> Vec<String> {
    let mut found = vec![folder.to_owned()];
    for part in pattern.split('/') {
        for folder in std::mem::take(&mut found) {
            if !part.contains('*') {
                found.push(path::join(&folder, part));
                continue;
            }
            let entries = host.list(&folder).await.unwrap_or_default();
            found.extend(
                entries.iter().filter(|it| glob::matches(part, &it.name)).map(|it| path::join(&folder, &it.name)),
            );
        }
    }
    found
}
