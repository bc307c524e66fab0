//! Where package managers and build tools keep what they can fetch or make again.
//!
//! A project's own files can be written by a step, so none of them opens a folder on its word alone.

use std::collections::BTreeMap;

use crate::base::path;
use crate::host::Host;
use crate::host::files::{HAND_WRITTEN_LIMIT, MakeFolder, Stat};
use crate::host::session::Variables;
use crate::kernel::layout::Layout;

/// A tool's folders, and the programs and project files that show that it is in use. A folder starts
/// at the first of its alternatives that is known: a variable, or the home folder.
const TOOLS: &[(&str, &str)] = &[
    ("$npm_config_cache|$NPM_CONFIG_CACHE|~/.npm", "npm npx package.json"),
    ("$XDG_STATE_HOME/pnpm|~/.local/state/pnpm", "pnpm pnpm-lock.yaml"),
    ("$YARN_GLOBAL_FOLDER|~/.yarn/berry", "yarn yarn.lock"),
    ("$BUN_INSTALL_CACHE_DIR|$BUN_INSTALL/install/cache|~/.bun/install/cache", "bun bunx bun.lock"),
    ("$CARGO_HOME/registry|~/.cargo/registry $CARGO_HOME/git|~/.cargo/git $CARGO_TARGET_DIR", "cargo Cargo.toml"),
    ("$CARGO_HOME/.package-cache|~/.cargo/.package-cache $CARGO_HOME/.global-cache|~/.cargo/.global-cache", ""),
    ("$CARGO_HOME/.package-cache-mutate|~/.cargo/.package-cache-mutate", ""),
    ("$GOPATH/pkg|~/go/pkg $GOMODCACHE $GOCACHE", "go go.mod"),
    ("$UV_CACHE_DIR $UV_PYTHON_INSTALL_DIR|$XDG_DATA_HOME/uv/python|~/.local/share/uv/python", "uv uvx uv.lock"),
    ("$PIP_CACHE_DIR", "pip pip3"),
    ("$COMPOSER_CACHE_DIR", "composer composer.json"),
    ("~/.m2/repository ~/.m2/wrapper", "mvn mvnw pom.xml"),
    ("$GRADLE_USER_HOME|~/.gradle", "gradle gradlew"),
    ("$NUGET_PACKAGES|~/.nuget/packages ~/.local/share/NuGet", "dotnet"),
    (
        "~/.pnpm-store ~/.node-gyp ~/.composer/cache ~/.bundle/cache ~/.ivy2 ~/.sbt/boot ~/.hex/packages ~/.pub-cache",
        "",
    ),
    ("~/.conda/pkgs ~/.ccache $CCACHE_DIR $SCCACHE_DIR $DENO_DIR $YARN_CACHE_FOLDER $POETRY_CACHE_DIR", ""),
    ("~/.local/share/virtualenv ~/Library/Caches ~/Library/Developer/Xcode/DerivedData", ""),
];
/// What lies among those and is no cache, since it is run or obeyed.
const SETTINGS: &str = "$GRADLE_USER_HOME/init.d|~/.gradle/init.d $GRADLE_USER_HOME/init.gradle|~/.gradle/init.gradle \
    $GRADLE_USER_HOME/gradle.properties|~/.gradle/gradle.properties";
const PNPM_STORE: &str = "$pnpm_config_store_dir|$npm_config_store_dir|$PNPM_HOME/store|$XDG_DATA_HOME/pnpm/store";

#[derive(Default)]
pub struct Caches {
    pub folders: Vec<String>,
    pub settings: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
}

struct Places<'a> {
    host: &'a Host,
    layout: &'a Layout,
    variables: BTreeMap<String, String>,
}

impl Caches {
    /// Makes the folders of the tools that are in use, since a command could not.
    pub async fn find(host: &Host, layout: &Layout, command: &str) -> Self {
        let patterns = TOOLS.iter().map(|(folders, _)| *folders).chain([SETTINGS, PNPM_STORE]);
        let names = patterns.flat_map(|it| it.split([' ', '|', '/'])).filter_map(|part| part.strip_prefix('$'));
        let variables = host.request(Variables { names: names.collect(), secrets: Vec::new() }).await;
        let places = Places { host, layout, variables: variables.unwrap_or_default() };
        let mut signs: Vec<String> = command.split(|it: char| !it.is_alphanumeric()).map(str::to_owned).collect();
        for folder in [&layout.tree, &layout.facts.cwd] {
            signs.extend(
                host.list(folder).await.unwrap_or_default().into_iter().map(|it| it.name).filter(|it| it.contains('.')),
            );
        }
        let is_in_use = |marks: &str| marks.split_whitespace().any(|mark| signs.iter().any(|sign| sign == mark));

        let mut caches = Self { settings: places.all(SETTINGS), ..Self::default() };
        let mut needed =
            vec![layout.facts.cache_dir.clone().unwrap_or_else(|| path::join(&layout.facts.home, ".cache"))];
        for (folders, marks) in TOOLS {
            if is_in_use(marks) { &mut needed } else { &mut caches.folders }.extend(places.all(folders));
        }
        caches.folders.extend(places.users_npm_setting("cache").await);
        if is_in_use("cargo Cargo.toml") {
            caches.folders.extend(places.cargo_output().await);
        }
        // Links cannot cross from one mount to another. pnpm would take that for another disk and
        // start a store in the project, and uv would warn.
        if is_in_use("pnpm pnpm-lock.yaml") {
            let store = places.pnpm_store().await;
            if setting(host, &path::join(&layout.tree, ".npmrc"), "store-dir").await.is_none() {
                caches
                    .variables
                    .extend(["npm_config_store_dir", "pnpm_config_store_dir"].map(|name| (name, store.clone())));
            }
            needed.push(store);
        }
        if is_in_use("uv uvx uv.lock") && layout.facts.system.as_ref().is_some_and(|it| it.platform == "linux") {
            caches.variables.push(("UV_LINK_MODE", "copy".into()));
        }
        for (folder, entry) in needed.iter().zip(host.request(Stat { paths: needed.clone() }).await.unwrap_or_default())
        {
            if entry.is_none() && !path::is_within(&layout.tree, folder) {
                host.request(MakeFolder { path: folder.clone(), private: false }).await.ok();
            }
        }
        caches.folders.extend(needed);
        caches
    }
}

impl Places<'_> {
    fn all(&self, patterns: &str) -> Vec<String> {
        patterns.split_whitespace().filter_map(|pattern| self.first(pattern)).collect()
    }

    fn first(&self, alternatives: &str) -> Option<String> {
        alternatives.split('|').find_map(|alternative| {
            let (start, rest) = alternative.split_once('/').unwrap_or((alternative, "."));
            let start =
                start.strip_prefix('$').map_or(Some(&self.layout.facts.home), |name| self.variables.get(name))?;
            // GOPATH is a list, of which the first is written.
            start.split(':').next().filter(|start| start.starts_with('/')).map(|start| path::resolve(start, rest))
        })
    }

    async fn users_npm_setting(&self, name: &str) -> Option<String> {
        let home = &self.layout.facts.home;
        let value = setting(self.host, &path::join(home, ".npmrc"), name).await?;
        Some(path::expand_home(&value, home)).filter(|folder| folder.starts_with('/'))
    }

    async fn pnpm_store(&self) -> String {
        let home = &self.layout.facts.home;
        let is_macos = self.layout.facts.home.starts_with("/Users/");
        let rc = path::join(home, if is_macos { "Library/Preferences/pnpm/rc" } else { ".config/pnpm/rc" });
        let chosen = self.users_npm_setting("store-dir").await.or(setting(self.host, &rc, "store-dir").await);
        if let Some(store) = chosen {
            return path::resolve(home, &path::expand_home(&store, home));
        }
        // For a project on another disk, pnpm keeps one at the top of that disk.
        for above in path::ancestors(&self.layout.tree).filter(|above| !path::is_within(above, home)) {
            let store = path::join(above, ".pnpm-store");
            if matches!(self.host.stat(&store).await, Ok(Some(_))) {
                return store;
            }
        }
        let usual = if is_macos { "Library/pnpm/store" } else { ".local/share/pnpm/store" };
        self.first(PNPM_STORE).unwrap_or_else(|| path::join(home, usual))
    }

    /// The folders that Cargo's config files name for its output, if Cargo has marked them as its own.
    async fn cargo_output(&self) -> Vec<String> {
        let homes = self.first("$CARGO_HOME|~/.cargo").into_iter();
        let mut found = Vec::new();
        for folder in path::ancestors(&self.layout.facts.cwd).map(|above| path::join(above, ".cargo")).chain(homes) {
            for name in ["target-dir", "build-dir"] {
                let Some(value) = setting(self.host, &path::join(&folder, "config.toml"), name).await else { continue };
                let output = path::resolve(path::parent(&folder).unwrap_or(&folder), &value);
                let marks = ["CACHEDIR.TAG", ".rustc_info.json"].map(|mark| path::join(&output, mark)).into();
                let is_marked =
                    self.host.request(Stat { paths: marks }).await.is_ok_and(|it| it.iter().any(Option::is_some));
                found.extend(is_marked.then_some(output));
            }
        }
        found
    }
}

/// The value of a `name = value` line.
async fn setting(host: &Host, file: &str, name: &str) -> Option<String> {
    let text = host.read_lossy(file, HAND_WRITTEN_LIMIT).await.ok()??;
    let (_, value) = text.lines().filter_map(|line| line.split_once('=')).rfind(|(key, _)| key.trim() == name)?;
    Some(value.split(" #").next()?.trim().trim_matches(['"', '\'']).into())
}
