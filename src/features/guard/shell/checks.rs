//! The project's own checks: its tests, linters, type checks and builds.
//!
//! Flags are matched against what is known to be harmless, since most runners also have flags that
//! rewrite files or start any program (`--fix`, `go test -exec`, `cargo --config`).

use super::arguments::{Arg, listed};
use super::manifests::Manifests;
use super::manifests::Stack::{self, *};
use crate::base::text;

const CHECK_WORDS: &str =
    "test tests check checks lint typecheck types type tsc build compile verify validate vet clippy unit coverage";
/// A script like `lint:fix` or `test:watch` is no check.
const NOT_CHECK_WORDS: &str = "fix write update watch deploy publish release push install clean";
const COMMON_FLAGS: &str = "-- -v -vv -vvv -q --version --verbose --quiet --silent --color --no-color";
const JS_FLAGS: &str = "-t -g -i --grep --run --runInBand --ci --bail --coverage --testNamePattern --testPathPattern \
    --testPathPatterns --test-name-pattern --passWithNoTests --watch=false --watchAll=false --noEmit --max-warnings --no-cache \
    --reporter --no-coverage --mode --project --test-reporter=spec --test-reporter=tap \
    --test-reporter=dot --test-concurrency --test-only --timeout --workspace --workspaces --filter --if-present";
const CARGO_FLAGS: &str = "-p -j -D -W -A -E --package --jobs --workspace --all --exclude --lib --bins --bin --tests --test --doc \
    --examples --benches --all-targets --features --all-features --no-default-features --release --locked --offline --frozen \
    --no-run --no-fail-fast --no-deps --nocapture --no-capture --exact --ignored --include-ignored --skip --list --show-output \
    --test-threads --message-format --target --check --depth --format-version --manifest-path -Dwarnings";
const PYTEST_FLAGS: &str = "-k -m -x -s -n -ra -qq -xq -xv -sv -vs -xvs --maxfail --tb --lf --ff --co --collect-only --no-header \
    --disable-warnings --durations --cov --ignore --deselect -rA -rf -p --cov-report=term --cov-report=term-missing";

/// A stack, the words that start its check (`|` between alternatives), and its harmless flags.
/// A last word that is a flag may stand anywhere, and the command is no check without it.
const CHECKS: &[(Stack, &str, &str)] = &[
    (Node, "node --test", JS_FLAGS),
    (Node, "node --check", ""),
    (Node, "bun test", JS_FLAGS),
    (Node, "npm|pnpm ls|list", "--all --depth --json"),
    (Node, "vitest|jest|mocha|ava", JS_FLAGS),
    (Node, "playwright test", JS_FLAGS),
    (Node, "tsc|vue-tsc", "-p -b --project --build --noEmit --pretty --strict --skipLibCheck"),
    (Node, "eslint|oxlint", "--ext --max-warnings --no-cache --format"),
    (Node, "biome check|lint|ci", "--error-on-warnings --max-diagnostics"),
    (Node, "prettier --check", ""),
    (Node, "vite|next build", ""),
    (Deno, "deno test|lint|check", "--filter"),
    (Rust, "cargo test|check|clippy|build|doc|tree|metadata", CARGO_FLAGS),
    (Rust, "cargo nextest run|list", CARGO_FLAGS),
    (Rust, "cargo fmt --check", "--all -p"),
    (Go, "go test|vet|build|list", "-run -skip -count -race -short -cover -timeout -failfast -tags -json -p"),
    (Go, "golangci-lint run", "--timeout"),
    (Go, "gofmt|staticcheck", "-l -d"),
    (Python, "pytest", PYTEST_FLAGS),
    (Python, "manage.py test|check", "--keepdb --parallel -k"),
    (Python, "tox", "-e"),
    (Cmake, "cmake --build", "-j --parallel"),
    (Python, "unittest", "-k -s -p -f -b"),
    (Python, "mypy|pyright|flake8|pylint", "-p --strict --ignore-missing-imports"),
    (Python, "ruff check", "--select --ignore --diff --statistics --no-fix"),
    (Python, "ruff format --check", "--diff"),
    (Python, "black --check", "--diff"),
    (Dotnet, "dotnet test|build", "-c --configuration --filter --no-restore --no-build --verbosity"),
    (Ruby, "rspec|rubocop", "-e --example --tag --fail-fast"),
    (Php, "phpunit|pest", "--filter --testsuite"),
    (Php, "phpstan analyse", "--level"),
    (Elixir, "mix test|compile|credo", "--only --exclude --warnings-as-errors"),
    (Swift, "swift test|build", "--filter"),
    (Cmake, "ctest", "-R -j --output-on-failure"),
];

/// Runners whose operands are all targets, with their harmless flags.
const TARGET_RUNNERS: &[(Stack, &str, &str)] = &[
    (Make, "make gmake", "-C -s -k -j -j1 -j2 -j4 -j8 --no-print-directory"),
    (Just, "just", ""),
    (Maven, "mvn mvnw", "-B -o -pl -am --batch-mode --offline -Dtest"),
    (Gradle, "gradle gradlew", "--offline --info --no-daemon --console --tests"),
    (Ruby, "rake", ""),
    (Php, "composer", ""),
];

/// The npm packages that provide a program of another name.
const PACKAGES: &[(&str, &str)] =
    &[("tsc", "typescript"), ("biome", "@biomejs/biome"), ("playwright", "@playwright/test")];

pub fn is_check_name(name: &str) -> bool {
    let words = || name.split([':', '-', '_', '.']);
    let formats = words().any(|word| listed("format fmt", word)) && words().next_back() != Some("check");
    !formats && words().any(|word| listed(CHECK_WORDS, word)) && !words().any(|word| listed(NOT_CHECK_WORDS, word))
}

pub fn is_check(manifests: &Manifests, program: &str, args: &[Arg]) -> bool {
    if args.iter().any(|arg| !arg.is_known || arg.may_hide_flag) {
        return false;
    }
    let words: Vec<&str> = [program].into_iter().chain(args.iter().map(|arg| arg.text.as_str())).collect();
    // `npx` downloads what the project does not have.
    let is_installed = |tool: &str| {
        manifests
            .dependencies
            .contains(PACKAGES.iter().find(|(name, _)| *name == tool).map_or(tool, |(_, package)| package))
    };
    let command = match words.as_slice() {
        ["npx", "--no-install", tool, ..] | ["npm" | "pnpm" | "yarn", "exec", tool, ..] if is_installed(tool) => {
            &words[2..]
        }
        ["npx" | "bunx" | "pnpm" | "yarn", tool, ..] if is_installed(tool) => &words[1..],
        ["cargo", toolchain, rest @ ..] if toolchain.starts_with('+') && !toolchain.contains('/') => {
            &[&["cargo"], rest].concat()
        }
        ["node", "--import", "tsx", rest @ ..] if is_installed("tsx") => &[&["node"], rest].concat(),
        ["python" | "python3", "manage.py", ..] => &words[1..],
        ["uv", "run", "--frozen" | "--locked" | "--no-sync", rest @ ..] => rest,
        ["uv" | "poetry", "run", "python", "-m", rest @ ..] => rest,
        ["python" | "python3", "-m", rest @ ..]
        | ["uv" | "poetry", "run", rest @ ..]
        | ["bundle", "exec", rest @ ..] => rest,
        all => all,
    };
    let has = |stack: &Stack| manifests.stacks.contains(stack);
    CHECKS.iter().any(|(stack, start, flags)| has(stack) && fits(command, start, flags))
        // make fails by itself where there is no Makefile, and one may lie deeper than we look.
        || TARGET_RUNNERS.iter().any(|(stack, names, flags)| (has(stack) || *stack == Make) && runs_check_targets(command, names, flags))
}

/// Says that this argument is what keeps `check` from being one.
pub fn blame(argument: &Arg, check: &str) -> String {
    format!("`{}` is not known to be a harmless argument of the check `{check}`", text::one_line(&argument.text, 60))
}

fn fits(command: &[&str], start: &str, flags: &str) -> bool {
    let (start, required) = start.rsplit_once(' ').filter(|(_, last)| last.starts_with('-')).unwrap_or((start, ""));
    let start: Vec<&str> = start.split(' ').collect();
    let Some((head, rest)) = command.split_at_checked(start.len()) else { return false };
    // After an operand or a flag's value, the flag could be meant for something else.
    let has_required = required.is_empty()
        || rest.first() == Some(&required)
        || (command[0] != "node" && rest.contains(&required) && !rest.contains(&"--"))
        || (command[0] == "cargo" && rest.ends_with(&["--", required]));
    start.iter().zip(head).all(|(choices, word)| choices.split('|').any(|choice| choice == *word))
        && has_required
        && rest.iter().all(|word| *word == required || is_harmless(word, flags))
}

fn is_harmless(word: &str, flags: &str) -> bool {
    let is_known = |flag| listed(flags, flag) || listed(COMMON_FLAGS, flag);
    if word.starts_with('-') {
        is_known(word) || word.split_once('=').is_some_and(|(flag, _)| is_known(flag))
    } else {
        !word.starts_with('@')
    }
}

/// Whether these may be passed on to a package script that is a check.
pub fn are_script_arguments(script: &str, args: &[Arg]) -> bool {
    // Operands land at the end of the script's text, where a build may have `rm` or `cp`.
    let takes_operands = script.contains("test") || script.contains("lint");
    let is_value = |at: usize| at > 0 && listed("--mode --workspace -w --filter", &args[at - 1].text);
    // Before `--`, `-w` is npm's; after it, it could be prettier's `--write`.
    let is_workspace = |at: usize| args[at].is("-w") && !args[..at].iter().any(|arg| arg.is("--"));
    args.iter().enumerate().all(|(at, arg)| {
        is_workspace(at) || (is_harmless(&arg.text, JS_FLAGS) && (takes_operands || arg.is_flag() || is_value(at)))
    })
}

fn runs_check_targets(command: &[&str], names: &str, flags: &str) -> bool {
    let Some((program, args)) = command.split_first() else { return false };
    let is_value = |at: usize| {
        at > 0
            && listed("-j --tests -C -pl", args[at - 1])
            && !args[at].contains('=')
            && (args[at - 1] != "-j" || args[at].parse::<u32>().is_ok())
    };
    let is_fine = |(at, word): (usize, &&str)| {
        if word.starts_with('-') {
            is_harmless(word, flags)
        } else {
            is_value(at) || (!word.contains('=') && is_check_name(word))
        }
    };
    // A bare `make` builds, by convention.
    listed(names, program)
        && args.iter().enumerate().all(is_fine)
        && (program.ends_with("make") || args.iter().any(|word| is_check_name(word)))
}
