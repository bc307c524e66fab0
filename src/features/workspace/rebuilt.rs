//! Which ignored folders a package manager or a build can make again.
//!
//! People keep results and notes in folders named `out` or `build` too, so such a name alone proves nothing.

use std::collections::BTreeMap;

use super::listing::Listing;
use crate::base::{glob, path};
use crate::host::Host;
use crate::host::files::HAND_WRITTEN_LIMIT;

/// Only tools use these names.
const TOOLS_NAMES: &str = "node_modules bower_components .pnpm-store .venv .tox .nox .eggs __pycache__ \
    .pytest_cache .mypy_cache .ruff_cache .hypothesis htmlcov .nyc_output .next .nuxt .svelte-kit .turbo \
    .parcel-cache .gradle .terraform .dart_tool";
/// Tools and people use these. Each has the manifests whose tools fill a folder of that name beside them.
const COMMON_NAMES: [(&str, &str); 11] = [
    ("dist", "package.json deno.json* pyproject.toml setup.py .goreleaser.* Trunk.toml"),
    ("build", "build.gradle* settings.gradle* setup.py pubspec.yaml binding.gyp svelte.config.* docusaurus.config.*"),
    ("_build", "mix.exs rebar.config dune-project conf.py"),
    ("target", "Cargo.toml pom.xml build.sbt project.clj deps.edn dbt_project.yml"),
    ("out", "next.config.* forge.config.* .vscodeignore foundry.toml build.mill"),
    ("obj", "*.csproj *.fsproj *.vbproj"),
    ("coverage", "package.json Gemfile pubspec.yaml"),
    ("vendor", "composer.json go.mod Gemfile"),
    ("Pods", "Podfile"),
    (".cache", "gatsby-config.*"),
    ("venv", ""),
];
/// A tool has made the folder that has one of these entries, whatever its name.
const MARKS: [&str; 6] =
    ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta", "CMakeCache.txt", "meson-info", "project.assets.json"];
/// The manifests that can say where output goes, and the options with which they do.
const CONFIGURABLE: &str = "package.json tsconfig*.json vite.config.* pyproject.toml";
const OUTPUT_OPTIONS: [&str; 4] = ["outDir", "--outDir", "--outdir", "--out-dir"];
/// Tools that build into `build`, as those manifests name them.
const BUILDERS: [&str; 4] = ["react-scripts", "@remix-run/dev", "@react-router/dev", "setuptools.build_meta"];

pub(super) fn is_tools_name(name: &str) -> bool {
    TOOLS_NAMES.split_whitespace().any(|known| known == name)
}

/// A worktree needs these, though a tool has made them.
fn is_tools_record(name: &str) -> bool {
    name == ".yarn" || name.ends_with(".egg-info")
}

fn manifests_for(name: &str) -> Option<&'static str> {
    COMMON_NAMES.iter().find(|(common, _)| *common == name).map(|(_, manifests)| *manifests)
}

/// A guess, which must not decide whether the versions of a file are kept.
pub(super) fn is_named_like_output(name: &str) -> bool {
    is_tools_name(name) || manifests_for(name).is_some()
}

/// The same guess, with the folders that a worktree needs.
pub(super) fn is_named_like_tools_folder(name: &str) -> bool {
    is_named_like_output(name) || is_tools_record(name)
}

pub(super) fn is_mark(name: &str) -> bool {
    MARKS.contains(&name)
}

fn declares_output(manifest: &str, name: &str) -> bool {
    let words = manifest.split(|it: char| it.is_whitespace() || "\"'`:=,;&\\{}".contains(it));
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let is_folder = |word: &str| word.trim_start_matches("./").trim_end_matches('/') == name;
    words.windows(2).any(|pair| OUTPUT_OPTIONS.contains(&pair[0]) && is_folder(pair[1]))
        || (name == "build" && words.iter().any(|word| BUILDERS.contains(word)))
}

/// The verdicts for one look at a tree. Folders are given by their paths in it.
pub(super) struct RebuiltFolders<'a> {
    host: &'a Host,
    tree: &'a str,
    listing: &'a Listing,
    verdicts: BTreeMap<String, bool>,
}

impl<'a> RebuiltFolders<'a> {
    pub fn new(host: &'a Host, tree: &'a str, listing: &'a Listing) -> Self {
        Self { host, tree, listing, verdicts: BTreeMap::new() }
    }

    /// It does not list the folder, so the caller must still look for marks in one that git ignores as a whole.
    pub async fn contains(&mut self, folder: &str) -> bool {
        if let Some(&verdict) = self.verdicts.get(folder) {
            return verdict;
        }
        let verdict = !self.has_sources(folder) && self.has_evidence(folder).await;
        self.verdicts.insert(folder.into(), verdict);
        verdict
    }

    async fn has_evidence(&self, folder: &str) -> bool {
        let name = path::file_name(folder);
        // A folder that ignores its own contents, as a venv does, is listed by those.
        let is_marked = || MARKS.iter().any(|mark| self.listing.ignored.contains(&path::join(folder, mark)));
        if is_tools_name(name) || is_tools_record(name) || is_marked() {
            return true;
        }
        let Some(manifests) = manifests_for(name) else { return false };
        let prefix = folder.strip_suffix(name).unwrap_or_default();
        for beside in self.files_below(prefix).filter(|file| !file.contains('/')) {
            if glob::matches_any(manifests, beside) {
                return true;
            }
            if glob::matches_any(CONFIGURABLE, beside) {
                let file = path::join(self.tree, &format!("{prefix}{beside}"));
                let text = self.host.read_lossy(&file, HAND_WRITTEN_LIMIT).await.ok().flatten();
                if text.is_some_and(|text| declares_output(&text, name)) {
                    return true;
                }
            }
        }
        false
    }

    /// A folder of sources may have a build folder's name. A placeholder that keeps it in git is no source.
    fn has_sources(&self, folder: &str) -> bool {
        self.files_below(&format!("{folder}/")).any(|file| !path::file_name(file).starts_with(".git"))
    }

    /// The files that git does not ignore, without the prefix.
    fn files_below(&self, prefix: &str) -> impl Iterator<Item = &str> {
        self.listing.files.range(prefix.to_owned()..).map_while(move |file| file.strip_prefix(prefix))
    }
}
