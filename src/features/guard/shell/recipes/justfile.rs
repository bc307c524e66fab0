//! The commands that just would run for a recipe, as far as the text of a justfile tells.

use std::collections::{BTreeMap, BTreeSet};

use super::{Line, UNKNOWN};

const MAX_VALUE_BYTES: usize = 200;

#[derive(Default)]
struct Recipe<'a> {
    /// Each with its default, if that is plain text.
    parameters: BTreeMap<&'a str, Option<&'a str>>,
    dependencies: Vec<&'a str>,
    body: Vec<&'a str>,
}

/// The files that it imports.
pub fn included(text: &str) -> impl Iterator<Item = &str> {
    let names = text.lines().filter_map(|line| line.strip_prefix("import"));
    names.filter_map(|name| plain_text(name.trim_start_matches('?')))
}

/// The commands for these recipes and their dependencies.
pub fn lines(text: &str, goals: &[&str]) -> Vec<Line> {
    let text = text.replace("\r\n", "\n").replace("\\\n", " ");
    let mut variables = BTreeMap::new();
    let mut recipes: BTreeMap<&str, Recipe> = BTreeMap::new();
    let mut open = "";
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with(['#', '['])) {
        if line.starts_with([' ', '\t']) {
            recipes.entry(open).or_default().body.push(line.trim());
        } else if let Some((left, value)) = line.split_once(":=") {
            open = "";
            match left.split_whitespace().collect::<Vec<_>>()[..] {
                ["alias", name] => recipes.entry(name).or_default().dependencies.push(value.trim()),
                [name] | ["export", name] => drop(variables.insert(name, plain_text(value))),
                _ => {}
            }
        } else if let Some((head, dependencies)) = line.split('#').next().and_then(|line| line.rsplit_once(':')) {
            let (name, parameters) = head.split_once(' ').unwrap_or((head, ""));
            open = name.trim_start_matches('@');
            let recipe = recipes.entry(open).or_default();
            for parameter in parameters.split_whitespace().map(|it| it.trim_start_matches(['*', '+', '$'])) {
                let (name, default) = parameter.split_once('=').unwrap_or((parameter, ""));
                recipe.parameters.insert(name, plain_text(default));
            }
            recipe.dependencies.extend(dependencies.split([' ', '(', ')']).filter(|name| !name.is_empty()));
        }
    }

    let mut pending = goals.to_vec();
    let mut seen = BTreeSet::new();
    let mut lines = Vec::new();
    while let Some(name) = pending.pop() {
        let Some(recipe) = recipes.get(name).filter(|_| seen.insert(name)) else { continue };
        pending.extend(&recipe.dependencies);
        let value_of = |name: &str| recipe.parameters.get(name).or(variables.get(name)).copied().flatten();
        let body = recipe.body.iter().map(|line| fill(line, value_of));
        match recipe.body.first().filter(|first| first.starts_with("#!")) {
            None => lines.extend(body.map(|command| Line::new(name, &command))),
            Some(first) if first.split([' ', '/']).any(|word| matches!(word, "sh" | "bash")) => {
                lines.push(Line::new(name, &body.collect::<Vec<_>>().join("\n")))
            }
            // It is a script in another language.
            Some(_) => {}
        }
    }
    lines
}

fn fill<'a>(mut line: &str, value_of: impl Fn(&str) -> Option<&'a str>) -> String {
    let mut filled = String::new();
    while let Some((before, rest)) = line.split_once("{{")
        && let Some((name, after)) = rest.split_once("}}")
    {
        filled += before;
        filled += value_of(name.trim()).filter(|value| value.len() <= MAX_VALUE_BYTES).unwrap_or(UNKNOWN);
        line = after;
    }
    filled + line
}

/// The text of an expression that is one string.
fn plain_text(expression: &str) -> Option<&str> {
    let expression = expression.trim();
    let inside = |quote| expression.strip_prefix(quote)?.strip_suffix(quote).filter(|text| !text.contains(quote));
    inside('"').or(inside('\''))
}
