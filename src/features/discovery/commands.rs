//! The commands that test, build and lint a project. Each is put before the shell guard, so that a
//! step is not offered a check that it would be refused.

use super::packages::Package;
use crate::features::guard::settings::Safety;
use crate::features::guard::shell::manifests::Manifests;
use crate::features::guard::shell::manifests::Stack::{self, *};
use crate::features::guard::shell::{self, Class, Setting, is_check_name};
use crate::kernel::layout::Layout;

use self::Purpose::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Test,
    Build,
    /// Type checks too, and whatever else is a check.
    Lint,
    /// Named like a check, but the guard does not take it for one.
    Refused,
}

/// Of the rows with one stack, purpose and group, the first is taken whose package mentions one of
/// its signs, or that has none.
const USUAL: &[(Stack, Purpose, u8, &str, &str)] = &[
    (Deno, Test, 0, "", "deno test"),
    (Deno, Lint, 0, "", "deno lint"),
    (Rust, Test, 0, "[workspace]", "cargo test --workspace"),
    (Rust, Test, 0, "", "cargo test"),
    (Rust, Build, 0, "", "cargo build"),
    (Rust, Lint, 0, "", "cargo clippy"),
    (Rust, Lint, 1, "", "cargo fmt --check"),
    (Go, Test, 0, "", "go test ./..."),
    (Go, Build, 0, "", "go build ./..."),
    (Go, Lint, 0, "", "go vet ./..."),
    (Go, Lint, 1, ".golangci.yml .golangci.yaml .golangci.toml", "golangci-lint run"),
    (Python, Test, 0, "pytest pytest.ini conftest.py tests/conftest.py", "pytest"),
    (Python, Test, 0, "manage.py", "python manage.py test"),
    (Python, Test, 0, "tox.ini", "tox"),
    (Python, Test, 0, "", "python -m unittest"),
    (Python, Lint, 0, "ruff ruff.toml .ruff.toml", "ruff check"),
    (Python, Lint, 0, "flake8 .flake8", "flake8"),
    (Python, Lint, 1, "mypy mypy.ini", "mypy ."),
    (Python, Lint, 1, "pyright pyrightconfig.json", "pyright"),
    (Maven, Test, 0, "mvnw", "./mvnw test"),
    (Maven, Test, 0, "", "mvn test"),
    (Maven, Build, 0, "mvnw", "./mvnw compile"),
    (Maven, Build, 0, "", "mvn compile"),
    (Gradle, Test, 0, "gradlew", "./gradlew test"),
    (Gradle, Test, 0, "", "gradle test"),
    (Gradle, Build, 0, "gradlew", "./gradlew build"),
    (Gradle, Build, 0, "", "gradle build"),
    (Dotnet, Test, 0, "", "dotnet test"),
    (Dotnet, Build, 0, "", "dotnet build"),
    (Ruby, Test, 0, "rspec .rspec", "bundle exec rspec"),
    (Ruby, Test, 0, "Rakefile", "bundle exec rake test"),
    (Ruby, Lint, 0, "rubocop .rubocop.yml", "bundle exec rubocop"),
    (Php, Test, 0, "pestphp", "vendor/bin/pest"),
    (Php, Test, 0, "phpunit phpunit.xml phpunit.xml.dist", "vendor/bin/phpunit"),
    (Php, Lint, 0, "phpstan", "vendor/bin/phpstan analyse"),
    (Elixir, Test, 0, "", "mix test"),
    (Elixir, Build, 0, "", "mix compile"),
    (Swift, Test, 0, "", "swift test"),
    (Swift, Build, 0, "", "swift build"),
    (Cmake, Build, 0, "", "cmake --build build"),
];

/// The project's commands, as they are typed in the working folder. `cwd` is spelt like a folder's path.
pub fn find<'p, 'f>(
    packages: &'p [Package<'f>],
    layout: &Layout,
    cwd: &str,
    manifests: &Manifests,
) -> Vec<(&'p Package<'f>, Purpose, String)> {
    let (facts, safety) = (&layout.facts, &Safety::default());
    let setting =
        Setting { cwd: &facts.cwd, home: &facts.home, tree: &layout.tree, temp: &facts.temp_dir, safety, manifests };
    let (mut commands, mut covered) = (Vec::new(), Vec::<(&Package, Purpose)>::new());
    for package in packages {
        let Some(cd) = way_to(cwd, package.folder.path) else { continue };
        // A workspace's own commands stand for those of its members, unless the step works in one.
        let is_covered = |purpose| {
            !cwd.starts_with(package.folder.path)
                && covered.iter().any(|(outer, covers)| *covers == purpose && outer.contains(package))
        };
        let mut wanted = candidates(package, package.manager(packages).unwrap_or_default());
        wanted.retain(|(purpose, _)| !is_covered(*purpose));
        for (purpose, command) in wanted {
            let command = format!("{cd}{command}");
            let purpose = if shell::judge(&command, &setting).class == Class::Check { purpose } else { Refused };
            covered.push((package, purpose));
            commands.push((package, purpose, command));
        }
    }
    commands
}

/// `npm init` writes a test script that only fails.
pub(super) fn is_placeholder(script: &serde_json::Value) -> bool {
    script.as_str().is_some_and(|it| it.contains("no test specified"))
}

fn candidates(package: &Package, manager: &str) -> Vec<(Purpose, String)> {
    let (runner, names): (_, Vec<&str>) = match package.stack {
        Node if package.manifests.is_empty() => return vec![(Test, "node --test".into())],
        Node => (format!("{manager} run"), package.keys("scripts").collect()),
        Php => ("composer".into(), package.keys("scripts").collect()),
        Make => ("make".into(), targets(&package.text, usize::MAX).collect()),
        Just => ("just".into(), targets(&package.text, 1).collect()),
        _ => (String::new(), Vec::new()),
    };
    let is_plain = |name: &str| name.chars().all(|it| it.is_alphanumeric() || ":-_.".contains(it));
    let is_real = |name: &str| !is_placeholder(&package.json["scripts"][name]);
    let names = names.into_iter().filter(|name| is_check_name(name) && is_plain(name) && is_real(name));
    let mut found: Vec<_> = names.map(|name| (purpose_of(name), format!("{runner} {name}"))).collect();

    let launcher = if matches!(manager, "uv" | "poetry") { format!("{manager} run ") } else { String::new() };
    let mut taken = None;
    for (_, purpose, group, signs, command) in USUAL.iter().filter(|(stack, ..)| *stack == package.stack) {
        if taken != Some((purpose, group)) && (signs.is_empty() || signs.split(' ').any(|it| package.mentions(it))) {
            taken = Some((purpose, group));
            // uv starts a script by itself, and the guard knows only that form.
            found.push((*purpose, format!("{launcher}{command}").replace("uv run python manage", "uv run manage")));
        }
    }
    found
}

/// The first `most` words before the colon of each rule. After a recipe's name come its parameters.
fn targets(text: &str, most: usize) -> impl Iterator<Item = &str> {
    let rules =
        text.lines().filter(|line| line.starts_with(char::is_alphabetic)).filter_map(|line| line.split_once(':'));
    let rules = rules.filter(|(names, rest)| !names.contains('=') && !rest.trim_start_matches(':').starts_with('='));
    // A name with a dot is a file to be made.
    rules.flat_map(move |(names, _)| names.split_whitespace().take(most)).filter(|name| !name.contains('.'))
}

fn purpose_of(name: &str) -> Purpose {
    let purpose = name.split([':', '-', '_', '.']).find_map(|word| match word {
        "test" | "tests" | "unit" | "coverage" => Some(Test),
        "build" | "compile" => Some(Build),
        "lint" => Some(Lint),
        _ => None,
    });
    purpose.unwrap_or(Lint)
}

/// The `cd` that leads from one folder to another. Nothing for a name that quotes cannot hold.
fn way_to(from: &str, to: &str) -> Option<String> {
    let shared = from.split_inclusive('/').zip(to.split_inclusive('/')).take_while(|(a, b)| a == b);
    let shared: usize = shared.map(|(name, _)| name.len()).sum();
    let way = "../".repeat(from[shared..].matches('/').count()) + &to[shared..];
    let way = way.trim_end_matches('/');
    if way.is_empty() {
        Some(String::new())
    } else if !way.starts_with('-') && way.chars().all(|it| it.is_alphanumeric() || "/-_.@".contains(it)) {
        Some(format!("cd {way} && "))
    } else {
        (!way.contains(['\'', '\\'])).then(|| format!("cd './{way}' && "))
    }
}
