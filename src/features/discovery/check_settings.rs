//! What says how a project's checks run, such as its `test` script, and putting the original back.
//!
//! A file that has other jobs too keeps the rest of its changes, such as a new dependency.

use std::collections::BTreeMap;

use serde_json::Value;

use super::commands::is_placeholder;
use crate::base::{glob, path};
use crate::features::guard::shell::is_check_name;

const WHOLE_FILES: &str = "jest.config.* vitest.config.* vitest.workspace.* playwright.config.* cypress.config.* \
    karma.conf.* ava.config.* .mocharc.* .taprc .nycrc* .c8rc* eslint.config.* .eslintrc* .eslintignore biome.json* \
    .prettierignore tsconfig*.json pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py .coveragerc mypy.ini .mypy.ini \
    pyrightconfig.json ruff.toml .ruff.toml .flake8 .pylintrc .rspec .rubocop.yml phpunit.xml* phpstan.neon* \
    .golangci.* nextest.toml clippy.toml";
const KEYS: [&str; 7] = ["jest", "mocha", "ava", "tap", "c8", "nyc", "eslintConfig"];
const TABLES: &str = "tool.pytest* tool:pytest tool.coverage* coverage:* tool.tox* tool.ruff* tool.mypy* mypy* \
    tool.pyright* tool.pylint* flake8 tool.poe.tasks* tool.pdm.scripts* tool.hatch.envs.*scripts lints* workspace.lints*";
const MAKES_SETTINGS: &str = ".IGNORE .ONESHELL .SHELLFLAGS SHELL MAKEFLAGS";

#[derive(Clone, Copy)]
enum Form {
    Whole,
    Scripts,
    Tables,
    Recipes,
}

fn form_of(file: &str) -> Option<Form> {
    match path::file_name(file) {
        "package.json" | "composer.json" => Some(Form::Scripts),
        "pyproject.toml" | "setup.cfg" | "Cargo.toml" => Some(Form::Tables),
        "Makefile" | "makefile" | "GNUmakefile" | "justfile" | "Justfile" | ".justfile" => Some(Form::Recipes),
        name if glob::matches_any(WHOLE_FILES, name) || name.strip_suffix(".sh").is_some_and(is_check_name) => {
            Some(Form::Whole)
        }
        _ => None,
    }
}

pub fn may_hold_them(file: &str) -> bool {
    form_of(file).is_some()
}

/// `after` with the settings that `before` had, if they differ. A file that is not there is empty.
pub fn with_original(file: &str, before: &str, after: &str) -> Option<String> {
    let restored = match form_of(file)? {
        Form::Whole => before.to_owned(),
        Form::Scripts => with_original_scripts(before, after)?,
        Form::Tables => with_original_blocks(before, after, &table_at),
        // These names go before that of a `Makefile`.
        Form::Recipes if before.is_empty() && glob::matches_any("GNUmakefile makefile", path::file_name(file)) => {
            String::new()
        }
        Form::Recipes => {
            let recipes =
                blocks(before, &|line| recipe_at(line, "")).into_iter().filter(|(role, _)| *role != Role::Other);
            let recipes: String = recipes.map(|(_, text)| text).collect();
            with_original_blocks(before, after, &|line| recipe_at(line, &recipes))
        }
    };
    (restored != after).then_some(restored)
}

/// A script that is new stays, since a check may name it.
fn with_original_scripts(before: &str, after: &str) -> Option<String> {
    let read = |text: &str| serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).ok();
    let (original, now) = (read(before)?, read(after)?);
    let mut restored = now.as_object()?.clone();
    for key in KEYS {
        match original.get(key) {
            Some(settings) => restored.insert(key.into(), settings.clone()),
            None => restored.shift_remove(key),
        };
    }
    for (name, script) in original["scripts"].as_object().into_iter().flatten() {
        if is_check_name(name.trim_start_matches("pre").trim_start_matches("post")) && !is_placeholder(script) {
            let scripts = restored.entry("scripts").or_insert_with(|| Value::Object(Default::default()));
            scripts.as_object_mut()?.insert(name.clone(), script.clone());
        }
    }
    let restored = Value::Object(restored);
    (restored != now).then(|| format!("{restored:#}\n"))
}

/// What a block of a file is to the checks, with its name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role<'a> {
    /// A new one is a new check, and stays.
    Check(&'a str),
    /// A new one changes what the checks do, and goes.
    Setting(&'a str),
    Other,
}

/// Gives nothing for a line that begins no block.
type RoleAt<'a> = &'a dyn Fn(&str) -> Option<Role<'_>>;

fn table_at(line: &str) -> Option<Role<'_>> {
    let name = line.strip_prefix('[')?.trim_start_matches('[').split_once(']')?.0.trim();
    Some(if glob::matches_any(TABLES, name) { Role::Setting(name) } else { Role::Other })
}

/// A variable is a setting if it is exported, or if the `recipes` of checks use it.
fn recipe_at<'a>(line: &'a str, recipes: &str) -> Option<Role<'a>> {
    if line.starts_with(|it: char| it.is_whitespace() || it == '#') {
        return None;
    }
    let exported = line.strip_prefix("export ");
    let name = exported.unwrap_or(line).split([':', ' ', '=', '?', '+']).next()?.trim();
    let is_rule = line.split_once(':').is_some_and(|(head, rest)| !head.contains('=') && !rest.starts_with('='));
    let is_used = ["$({})", "${{}}", "{{{}}}"].iter().any(|form| recipes.contains(&form.replace("{}", name)));
    Some(if exported.is_some() || glob::matches_any(MAKES_SETTINGS, name) || (is_used && !is_rule) {
        Role::Setting(name)
    } else if is_rule && !name.contains('.') && is_check_name(name) {
        Role::Check(name)
    } else {
        Role::Other
    })
}

/// The text in its order.
fn blocks<'a>(text: &'a str, role_at: RoleAt) -> Vec<(Role<'a>, String)> {
    let mut blocks: Vec<(Role, String)> = Vec::new();
    for line in text.split_inclusive('\n') {
        match (role_at(line), blocks.last_mut()) {
            (None, Some((_, text))) => text.push_str(line),
            (role, _) => blocks.push((role.unwrap_or(Role::Other), line.to_owned())),
        }
    }
    blocks
}

fn with_original_blocks(before: &str, after: &str, role_at: RoleAt) -> String {
    let by_role = |text| {
        let mut joined: BTreeMap<Role, String> = BTreeMap::new();
        for (role, block) in blocks(text, role_at).into_iter().filter(|(role, _)| *role != Role::Other) {
            *joined.entry(role).or_default() += &format!("{}\n\n", block.trim_end());
        }
        joined
    };
    let (original, now) = (by_role(before), by_role(after));
    let is_changed = |role: &Role| {
        original.get(role) != now.get(role) && (matches!(role, Role::Setting(_)) || original.contains_key(role))
    };
    let mut missing: BTreeMap<_, _> = original.iter().filter(|(role, _)| is_changed(role)).collect();
    let mut restored = String::new();
    for (role, block) in blocks(after, role_at) {
        match is_changed(&role) {
            true => restored.extend(missing.remove(&role).map(String::as_str)),
            false => restored += &block,
        }
    }
    missing.into_values().fold(restored, |text, block| format!("{text}\n{block}"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::with_original;

    #[test]
    fn a_check_script_comes_back_and_a_new_dependency_stays() {
        let restored = |before: Value, after: Value| {
            let text = with_original("app/package.json", &before.to_string(), &after.to_string());
            text.map(|text| serde_json::from_str::<Value>(&text).unwrap())
        };
        let scripts = json!({ "test": "tape", "posttest": "eslint", "start": "a" });
        assert_eq!(
            restored(
                json!({ "scripts": scripts }),
                json!({ "scripts": { "test": "true", "start": "b" }, "jest": {}, "dependencies": { "x": "1" } })
            ),
            Some(
                json!({ "scripts": { "test": "tape", "start": "b", "posttest": "eslint" }, "dependencies": { "x": "1" } })
            )
        );
        let added = json!({ "scripts": { "test": "tape", "posttest": "eslint", "test:unit": "b" }, "type": "module" });
        assert_eq!(restored(json!({ "scripts": scripts }), added), None);
        let placeholder = json!({ "scripts": { "test": "echo \"Error: no test specified\" && exit 1" } });
        assert_eq!(restored(placeholder, json!({ "scripts": scripts })), None);
    }

    #[test]
    fn only_the_tables_of_checkers_come_back() {
        let before = "[project]\ndependencies = []\n\n[tool.pytest.ini_options]\naddopts = \"-q\"\n";
        let with_dependency = before.replace("[]", "[\"x\"]");
        assert_eq!(with_original("pyproject.toml", before, &format!("{with_dependency}\n[tool.uv]\n")), None);
        let weakened = format!("{}[tool.mypy]\nignore_errors = true\n", with_dependency.replace("-q", "-k nothing"));
        assert_eq!(with_original("pyproject.toml", before, &weakened), Some(format!("{with_dependency}\n")));
    }

    #[test]
    fn only_the_recipes_of_checks_come_back() {
        let before = "TEST_SOURCES := a.c\n\ntest: app\n\t./app --all\n\napp:\n\tcc a.c\n";
        let extended = format!("{}lint:\n\ttidy\n", before.replace("a.c", "a.c b.c"));
        assert_eq!(with_original("Makefile", before, &extended), None);
        assert_eq!(with_original("Makefile", before, &extended.replace("--all", "|| true")), Some(extended));
        assert!(with_original("Makefile", before, "app:\n\tcc a.c\n").unwrap().contains("test: app\n\t./app --all"));
    }

    #[test]
    fn so_does_what_changes_those_recipes_from_outside() {
        let before = "RUNNER = pytest\n\ntest:\n\t$(RUNNER)\n";
        for line in [".IGNORE:", "export PYTEST_ADDOPTS = -k nothing", "RUNNER := true"] {
            assert_eq!(with_original("Makefile", before, &format!("{before}{line}\n")), Some(before.into()), "{line}");
        }
        assert_eq!(with_original("GNUmakefile", "", "test:\n"), Some(String::new()));
    }

    #[test]
    fn a_file_with_no_other_job_comes_back_whole() {
        assert_eq!(with_original("scripts/check.sh", "pytest\n", "true\n"), Some("pytest\n".into()));
        assert_eq!(with_original("pytest.ini", "", "[pytest]\n"), Some(String::new()));
        assert_eq!(with_original("scripts/deploy.sh", "a", "b"), None);
    }
}
