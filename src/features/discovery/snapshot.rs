//! What a project is made of and where to start reading it, from its file names and manifests.

use serde_json::Value;

use super::commands::{self, Purpose};
use super::listing::{Folder, Listing, starting_with};
use super::packages::{self, MAX_PACKAGES, Package};
use crate::base::{glob, text};
use crate::features::guard::shell::manifests::Manifests;
use crate::features::guard::shell::manifests::Stack::{self, *};
use crate::host::Host;
use crate::kernel::layout::Layout;

const MAX_ITEMS: usize = 16;

/// A stack's name, the frameworks worth a mention, and where its programs usually start.
const STACKS: &[(Stack, &str, &str, &str)] = &[
    (
        Node,
        "Node.js",
        "typescript react next vue nuxt svelte @angular/core astro express fastify @nestjs/core electron vite",
        "src/index.* src/main.* src/cli.* src/server.* index.?s index.??s server.?s app.?s app/page.* src/app/page.* pages/index.*",
    ),
    (Deno, "Deno", "", "main.ts mod.ts"),
    (Rust, "Rust", "tokio axum actix-web bevy tauri wasm-bindgen", "src/main.rs src/lib.rs src/bin/*.rs"),
    (Go, "Go", "", "main.go cmd/*main.go"),
    (Python, "Python", "django flask fastapi torch", "main.py app.py manage.py app/main.py src/main.py *__main__.py"),
    (Make, "Make", "", ""),
    (Just, "just", "", ""),
    (Maven, "Java with Maven", "springframework quarkus kotlin", JVM_ENTRIES),
    (Gradle, "Java with Gradle", "springframework quarkus kotlin android", JVM_ENTRIES),
    (Dotnet, ".NET", "", "Program.cs Program.fs"),
    (Ruby, "Ruby", "rails sinatra", "config.ru exe/* bin/rails"),
    (Php, "PHP", "laravel symfony", "index.php public/index.php artisan bin/console"),
    (Elixir, "Elixir", "phoenix", "lib/*/application.ex"),
    (Swift, "Swift", "", "Sources/*/main.swift"),
    (Cmake, "CMake", "", "main.c* src/main.c*"),
];
const JVM_ENTRIES: &str = "src/main/*Application.java src/main/*/Main.java src/main/*Application.kt src/main/*/Main.kt";
const GUIDES: &str = "README* readme* Readme* AGENTS.md CLAUDE.md CONTRIBUTING* ARCHITECTURE* docs/architecture*";
const SETTINGS: &str = "tsconfig.json pnpm-workspace.yaml settings.gradle* Dockerfile compose.y*ml docker-compose.y*ml \
    .github/workflows/* .gitlab-ci.yml .env.example";

/// All of a snapshot but the git state.
pub async fn describe(host: &Host, layout: &Layout, listing: &Listing) -> String {
    let files = listing.files();
    let root = Folder { path: "", files: &files };
    let cwd = packages::working_folder(layout);
    let mut packages = packages::find(root, &cwd);
    let problems = packages::learn_all(host, &layout.tree, &mut packages).await;
    let manifests_read: Vec<String> = packages.iter().flat_map(|package| package.manifests.clone()).collect();
    let manifests = Manifests::find(host, &layout.tree, &layout.facts.cwd).await;
    let commands = commands::find(&packages, layout, &cwd, &manifests);

    let mut text = listing.note.clone();
    if packages.len() >= MAX_PACKAGES {
        text += &format!("Only the first {MAX_PACKAGES} packages were read.\n");
    }
    let mut line = |label: &str, if_none: &str, items: &mut dyn Iterator<Item = String>| {
        let mut distinct = Vec::new();
        for item in items {
            if !distinct.contains(&item) {
                distinct.push(item);
            }
        }
        let shown = if distinct.is_empty() { if_none.into() } else { text::short_list(distinct, MAX_ITEMS) };
        if !shown.is_empty() {
            text.extend([label, ": ", &shown, "\n"]);
        }
    };
    line("Stack", "none recognised", &mut packages.iter().flat_map(stack).map(str::to_owned));
    line("Package managers", "", &mut packages.iter().filter_map(|it| it.manager(&packages)).map(str::to_owned));
    for (label, if_none, wanted) in [
        ("Test", "none found", Purpose::Test),
        ("Build", "", Purpose::Build),
        ("Lint", "", Purpose::Lint),
        ("Not accepted as checks", "", Purpose::Refused),
    ] {
        let commands = commands.iter().filter(|(_, purpose, _)| *purpose == wanted);
        line(label, if_none, &mut commands.map(|(.., command)| format!("`{command}`")));
    }
    line("Entry points", "", &mut packages.iter().flat_map(entry_points));
    let (outer, inner): (Vec<_>, Vec<_>) = manifests_read.into_iter().partition(|manifest| !manifest.contains('/'));
    let key_files = [matching(root, GUIDES), outer, matching(root, SETTINGS), inner];
    line("Key files", "", &mut key_files.into_iter().flatten());
    line("Passed over", "", &mut problems.into_iter());
    text
}

fn stack(package: &Package) -> Vec<&'static str> {
    let is_used = |name: &&str| match package.stack {
        Node => package.keys("dependencies").chain(package.keys("devDependencies")).any(|used| used == *name),
        _ => package.mentions(name),
    };
    let rows = STACKS.iter().filter(|(stack, ..)| *stack == package.stack);
    rows.flat_map(|(_, name, frameworks, _)| [*name].into_iter().chain(frameworks.split_whitespace().filter(is_used)))
        .collect()
}

/// Those that a manifest names, and then the usual ones. Only files of the listing count, so no build output does.
fn entry_points(package: &Package) -> Vec<String> {
    let mut named = Vec::new();
    for field in ["bin", "main", "module", "exports"] {
        strings(&package.json[field], &mut named);
    }
    if package.stack == Rust {
        let values = package.text.lines().filter(|line| line.starts_with("path"));
        named.extend(values.filter_map(|line| line.split('"').nth(1)));
    }
    let named = named.into_iter().map(|file| file.trim_start_matches("./"));
    let named = named.filter(|file| !file.ends_with(".json") && package.folder.has(file));
    let usual = STACKS.iter().filter(|(stack, ..)| *stack == package.stack);
    let usual = usual.flat_map(|(.., patterns)| matching(package.folder, patterns));
    let usual = usual.filter(|file| ![".test.", ".spec.", ".css", ".html"].iter().any(|part| file.contains(part)));
    named.map(|file| [package.folder.path, file].concat()).chain(usual).collect()
}

fn strings<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| strings(item, found)),
        Value::Object(members) => members.values().for_each(|member| strings(member, found)),
        _ => {}
    }
}

/// The files that fit one of the patterns, in which `*` also crosses slashes.
fn matching(folder: Folder, patterns: &str) -> Vec<String> {
    let mut found = Vec::new();
    for pattern in patterns.split_whitespace() {
        // The fixed ends rule out nearly every file of a large tree at little cost.
        let start = pattern.split(['*', '?']).next().unwrap_or_default();
        let end = pattern.rsplit(['*', '?']).next().unwrap_or_default();
        let files = starting_with(folder.files, &[folder.path, start].concat()).iter();
        let fitting = files.filter(|file| file.ends_with(end) && glob::matches(pattern, &file[folder.path.len()..]));
        found.extend(fitting.map(|file| file.to_string()));
    }
    found
}
