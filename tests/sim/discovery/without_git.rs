//! Discovery where there is no git. `tests/pi/discovery/repositories.test.ts` has it on real repositories.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::harness::manual::{assert_reads_as, example};
use crate::harness::script::*;
use crate::harness::world::{PROJECT, World, assert_has};

const INDEX: &str = "chalin_project_discovery";
const SNAPSHOT: &str = "chalin_project_snapshot";

fn project(files: &[(&str, &str)]) -> World {
    let mut world = World::ungated().script(|asked| match (asked.turn(), asked.task().split_once(' ')) {
        (0, Some((tool, arguments))) => call(tool, serde_json::from_str(arguments).unwrap()),
        _ => say("Done."),
    });
    world.disk.files.retain(|file, _| !file.starts_with(PROJECT));
    files.iter().fold(world, |world, (name, text)| world.file(name, text))
}

fn with_files(names: impl IntoIterator<Item = impl AsRef<str>>) -> World {
    names.into_iter().fold(project(&[]), |world, name| world.file(name.as_ref(), ""))
}

fn asking(agent: &str, tool: &str, arguments: &Value) -> Value {
    json!({ "agent": agent, "task": format!("{tool} {arguments}") })
}

/// What a step is told by one call.
fn ask(world: &mut World, agent: &str, tool: &str, arguments: Value) -> String {
    world.route(route("single", &[asking(agent, tool, &arguments)]));
    world.asked.last().unwrap().last()
}

fn index(world: &mut World, arguments: Value) -> String {
    ask(world, "scout", INDEX, arguments)
}

fn snapshot(world: &mut World) -> String {
    ask(world, "scout", SNAPSHOT, json!({}))
}

#[test]
fn a_small_project_is_listed_whole_and_links_are_not_followed() {
    let mut world =
        project(&[(".gitignore", "*.log"), ("a.log", ""), ("src/main.rs", ""), ("node_modules/x/y.js", "")])
            .file("odd\n\u{1b}[2J\u{202e}", "")
            .file("/outside/secret.txt", "")
            .link("elsewhere", "/outside");
    assert_eq!(
        index(&mut world, json!({})),
        "4 files.\nsrc/\n  main.rs\n.gitignore\nelsewhere\nodd\\n\\033[2J\\u{202e}"
    );
}

#[test]
fn a_huge_folder_crowds_out_nothing_and_what_is_left_out_is_counted() {
    let assets = (0..300).map(|at| format!("app/assets/{at:03}.png"));
    let others = ["app/main.ts", "app/ui/a/b/deep.ts", "zoo/one.ts", "zoo/two.ts", "README.md"];
    let mut world = with_files(assets.chain(others.map(String::from)));
    assert_eq!(index(&mut world, json!({ "maxDepth": 3, "maxEntries": 11 })), example("index"));
}

#[test]
fn bounds_have_defaults_and_clamps() {
    let mut world = with_files(["a/b/c/d/e.txt", "z.txt"]);
    assert_has(index(&mut world, json!({})), "(maxDepth 4, maxEntries 450)");
    assert_has(index(&mut world, json!({ "maxDepth": 1.5, "maxEntries": 1e12 })), "(maxDepth 1, maxEntries 2000)");
    let least = index(&mut world, json!({ "maxDepth": 99, "maxEntries": -3 }));
    assert!(least.contains("(maxDepth 16, maxEntries 1)") && least.ends_with("\na/ (+1 file, 1 folder)\n(+1 file)"));
    assert_has(index(&mut world, json!({ "maxDepth": "deep" })), "The arguments are not valid");
}

#[test]
fn a_walk_that_reaches_its_limit_cuts_the_widest_branch_and_says_so() {
    let wide = (0..2_050).map(|at| format!("cache/{at}/entry"));
    let answer = index(&mut with_files(wide.chain(["src/a/b/main.rs".into()])), json!({}));
    assert_has(&answer, "the search ends after 2000 folders or 200000 entries: 56 folders not looked into.");
    assert_has(&answer, "src/\n  a/\n    b/\n      main.rs");
}

/// The paths that an index shows, and the sum of the files in its brackets.
fn read_index(answer: &str) -> (Vec<String>, usize) {
    let (mut above, mut shown, mut left_out) = (Vec::new(), Vec::new(), 0);
    for line in answer.lines().skip(1) {
        let (name, counts) = line.split_once("(+").unwrap_or((line, "0"));
        left_out += counts.split(' ').next().unwrap().parse::<usize>().unwrap();
        if !name.is_empty() {
            above.truncate((name.len() - name.trim_start().len()) / 2);
            above.push(name.trim());
            shown.push(above.concat());
        }
    }
    (shown, left_out)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_index_is_bounded_adds_up_and_is_fair_in_every_folder(
        files in prop::collection::btree_set("((a|a|a|a-b|c|d)/){0,4}[a-z]\\.x", 1..120),
        depth in 1..6_usize,
        most in 1..90_usize,
    ) {
        let answer = index(&mut with_files(&files), json!({ "maxDepth": depth, "maxEntries": most }));
        let (shown, left_out) = read_index(&answer);
        let mut in_reach: Vec<String> = Vec::new();
        for file in &files {
            let names: Vec<&str> = file.split_inclusive('/').take(depth).collect();
            in_reach.extend((1..=names.len()).map(|length| names[..length].concat()));
        }
        in_reach.sort();
        in_reach.dedup();
        prop_assert_eq!(shown.len(), most.min(in_reach.len()));
        prop_assert!(shown.iter().all(|entry| in_reach.contains(entry)));
        prop_assert_eq!(shown.iter().filter(|entry| files.contains(*entry)).count() + left_out, files.len());

        for folder in shown.iter().map(String::as_str).filter(|entry| entry.ends_with('/')).chain([""]) {
            // By subfolder, with the folder's own files as one more.
            let mut shares = BTreeMap::<&str, (usize, bool)>::new();
            for entry in in_reach.iter().filter(|entry| entry.starts_with(folder) && *entry != folder) {
                let (got, wants_more) = shares.entry(entry[folder.len()..].split_once('/').unwrap_or_default().0).or_default();
                if shown.contains(entry) { *got += 1 } else { *wants_more = true }
            }
            let largest = shares.values().map(|(got, _)| *got).max().unwrap_or(0);
            prop_assert!(shares.values().all(|(got, wants_more)| !wants_more || got + 1 >= largest), "{answer}");
        }
    }
}

#[test]
fn a_workspace_is_described_by_its_root_and_its_other_stacks() {
    let scripts = json!({ "test": "vitest run", "build": "tsc -b", "lint": "eslint --fix .", "dev": "vite" });
    let root = json!({ "scripts": scripts, "devDependencies": { "typescript": "5" } }).to_string();
    let mut world = project(&[
        ("package.json", &root),
        ("pnpm-lock.yaml", ""),
        ("README.md", ""),
        (".github/workflows/ci.yml", ""),
        (
            "apps/web/package.json",
            r#"{ "main": "dist/x.js", "bin": { "web": "./run.js" }, "dependencies": { "react": "19" },
            "scripts": { "test": "vitest run", "typecheck": "tsc --noEmit" } }"#,
        ),
        ("apps/web/run.js", ""),
        ("apps/web/src/index.tsx", ""),
        ("apps/web/src/index.css", ""),
        ("my api/go.mod", ""),
        ("my api/cmd/serve/main.go", ""),
    ]);
    assert_eq!(
        snapshot(&mut world),
        "Stack: Node.js, typescript, Go, react
Package managers: pnpm, go
Test: `pnpm run test`, `cd './my api' && go test ./...`
Build: `pnpm run build`, `cd './my api' && go build ./...`
Lint: `cd './my api' && go vet ./...`, `cd apps/web && pnpm run typecheck`
Not accepted as checks: `pnpm run lint`
Entry points: my api/cmd/serve/main.go, apps/web/run.js, apps/web/src/index.tsx
Key files: README.md, package.json, .github/workflows/ci.yml, my api/go.mod, apps/web/package.json
Git: not a repository"
    );

    world = world.file(".pi-chalin/config.json", "{}");
    world.facts["cwd"] = format!("{PROJECT}/apps/web").into();
    let from_below = snapshot(&mut world);
    assert_has(&from_below, "Your working folder is apps/web/.");
    assert_has(
        &from_below,
        "Test: `cd ../.. && pnpm run test`, `cd './../../my api' && go test ./...`, `pnpm run test`",
    );
}

#[test]
fn the_snapshot_in_the_manual() {
    let scripts = json!({ "test": "vitest run", "build": "tsc -b", "lint": "eslint --fix ." });
    let manifest = json!({ "scripts": scripts, "devDependencies": { "typescript": "5" } });
    let files = "pnpm-lock.yaml README.md .github/workflows/ci.yml src/index.ts api/go.mod api/cmd/serve/main.go";
    let mut world = with_files(files.split(' ')).file("package.json", manifest);
    assert_reads_as(&snapshot(&mut world), &example("snapshot"));
}

#[test]
fn a_reviewer_may_run_each_command_that_is_offered() {
    const PACKAGE: (&str, &str) = ("package.json", r#"{ "scripts": { "test": "jest" } }"#);
    let cases: &[(&[(&str, &str)], &str)] = &[
        (&[PACKAGE], "npm run test"),
        (&[PACKAGE, ("yarn.lock", "")], "yarn run test"),
        (&[PACKAGE, ("bun.lock", "")], "bun run test"),
        (
            &[("package.json", r#"{ "packageManager": "pnpm@9", "scripts": { "test": "jest" } }"#), ("yarn.lock", "")],
            "pnpm run test",
        ),
        (&[("package.json", r#"{ "scripts": { "test": "echo \"Error: no test specified\" && exit 1" } }"#)], ""),
        (&[("test/sum.test.js", "")], "node --test"),
        (&[("deno.jsonc", "// A comment\n{}")], "deno test; deno lint"),
        (
            &[("Cargo.toml", "[workspace]"), ("crates/a/Cargo.toml", "")],
            "cargo test --workspace; cargo build; cargo clippy; cargo fmt --check",
        ),
        (
            &[("pyproject.toml", "[tool.pytest]\n[tool.ruff]\n[tool.mypy]"), ("uv.lock", "")],
            "uv run pytest; uv run ruff check; uv run mypy .",
        ),
        (&[("pyproject.toml", "name = 'truffle'"), ("poetry.lock", "")], "poetry run python -m unittest"),
        (&[("requirements.txt", "django"), ("manage.py", "")], "python manage.py test"),
        (&[("pyproject.toml", ""), ("manage.py", ""), ("uv.lock", "")], "uv run manage.py test"),
        (&[("go.mod", ""), (".golangci.yml", "")], "go test ./...; go build ./...; go vet ./...; golangci-lint run"),
        (&[("pom.xml", "")], "mvn test; mvn compile"),
        (&[("build.gradle.kts", ""), ("gradlew", "")], "./gradlew test; ./gradlew build"),
        (&[("Gemfile", "gem 'rspec-rails'\ngem 'rubocop'")], "bundle exec rspec; bundle exec rubocop"),
        (&[("Gemfile", ""), ("Rakefile", "")], "bundle exec rake test"),
        (
            &[("composer.json", r#"{ "scripts": { "lint": "phpcs" } }"#), ("phpunit.xml", "")],
            "vendor/bin/phpunit; composer lint",
        ),
        (&[("App.sln", ""), ("App/App.csproj", "")], "dotnet test; dotnet build"),
        (
            &[("Makefile", "test := 1\nbuild lint: a\n\techo check: x\ntest.o: b\ndeploy:\ntest-e2e:")],
            "make test-e2e; make build; make lint",
        ),
        (&[("justfile", "test check:\n  x")], "just test"),
        (&[("mix.exs", "")], "mix test; mix compile"),
        (&[("Package.swift", "")], "swift test; swift build"),
        (&[("CMakeLists.txt", "")], "cmake --build build"),
    ];
    for (files, expected) in cases {
        let mut world = project(files);
        let answer = snapshot(&mut world);
        let commands: Vec<&str> = answer.split('`').skip(1).step_by(2).collect();
        assert!(
            commands.join("; ") == *expected && !answer.contains("Not accepted") && !answer.contains("Passed"),
            "{answer}"
        );
        for command in commands {
            assert_eq!(ask(&mut world, "reviewer", "bash", json!({ "command": command })), "ok", "{command}");
        }
    }
}

#[test]
fn a_broken_manifest_is_a_note_and_a_secret_is_redacted() {
    let answer = snapshot(&mut project(&[
        ("package.json", "{ \"scripts\": "),
        ("pyproject.toml", "\0"),
        ("Makefile", "test:"),
        ("ghp_abcdefghij0123456789abcdefghij/__main__.py", ""),
        ("src/main.ts", ""),
    ]));
    assert_has(&answer, "Passed over: package.json: it is not valid JSON (");
    assert_has(&answer, "pyproject.toml: it holds binary data, not text");
    assert_has(&answer, "Test: `make test`");
    assert_has(&answer, "Entry points: src/main.ts, [redacted]/__main__.py");
}

#[test]
fn each_call_sees_the_tree_as_it_is_now() {
    let mut world = project(&[("package.json", r#"{ "scripts": { "test": "jest" } }"#), ("a/b/c/one.txt", "")]);
    assert_has(snapshot(&mut world), "Test: `npm run test`");

    world = world.file("package.json", r#"{ "scripts": { "lint": "jest" } }"#);
    assert_has(snapshot(&mut world), "Test: none found\nLint: `npm run lint`");
    assert_has(index(&mut world, json!({})), "2 files.");
    world = world.file("a/b/c/two.txt", "");
    assert_has(index(&mut world, json!({})), "      two.txt");
    assert!(!world.disk.files.keys().any(|file| file.contains("cache")));
}
