//! The commands that make would run for a target, as far as the text of a Makefile tells.
//!
//! The environment is taken to set nothing, and every prerequisite to be out of date.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use super::{Line, UNKNOWN};

const MAX_DEPTH: usize = 24;
/// Variables can double each other, so what is expanded is counted.
const MAX_EXPANDED_BYTES: usize = 1 << 20;
const MAX_VALUE_BYTES: usize = 1 << 14;

type Variables = BTreeMap<String, String>;

#[derive(Default)]
struct Rule {
    targets: Vec<String>,
    prerequisites: Vec<String>,
    recipe: Vec<String>,
    /// An assignment that holds for these targets and their prerequisites.
    assignment: Option<String>,
}

pub struct Makefile {
    variables: Variables,
    /// From the command line. They win over the file's.
    overrides: Variables,
    rules: Vec<Rule>,
    expanded_bytes: Cell<usize>,
}

/// One `if` with its `else` branches.
struct Conditional {
    is_taken: bool,
    /// Whether an earlier branch was surely taken.
    is_settled: bool,
}

/// The files that it includes by a plain name.
pub fn included(text: &str) -> impl Iterator<Item = &str> {
    let lists = text.lines().filter_map(|line| line.trim_start_matches(['-', 's']).strip_prefix("include "));
    lists.flat_map(str::split_whitespace).filter(|name| !name.contains(['$', '*', '#']))
}

impl Makefile {
    pub fn parse(text: &str, folder: &str, overrides: Variables) -> Self {
        let built_in = [("MAKE", "make"), ("RM", "rm -f"), ("CURDIR", folder), ("PWD", folder)];
        let variables = built_in.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let mut file = Self { variables, overrides, rules: Vec::new(), expanded_bytes: Cell::default() };
        let mut conditionals: Vec<Conditional> = Vec::new();
        let mut is_in_rule = false;
        let text = text.replace("\r\n", "\n").replace("\\\n", " ");
        let mut lines = text.lines();
        while let Some(line) = lines.next().filter(|_| conditionals.len() <= MAX_DEPTH) {
            let is_taken = conditionals.iter().all(|it| it.is_taken);
            if let (Some(command), Some(rule), true) = (line.strip_prefix('\t'), file.rules.last_mut(), is_in_rule) {
                rule.recipe.extend(is_taken.then(|| command.to_owned()));
                continue;
            }
            let line = line.split('#').next().unwrap_or_default().trim();
            let line = line.trim_start_matches("export ").trim_start_matches("override ");
            match first_word(line) {
                ("", _) => {}
                ("ifeq" | "ifneq" | "ifdef" | "ifndef", _) => conditionals.push(file.branch(line)),
                ("else", condition) => {
                    if let Some(last) = conditionals.last_mut() {
                        last.is_taken = false;
                        if !last.is_settled {
                            *last = file.branch(condition);
                        }
                    }
                }
                ("endif", _) => drop(conditionals.pop()),
                ("define", name) => {
                    let body: Vec<&str> = lines.by_ref().take_while(|line| line.trim() != "endef").collect();
                    if is_taken {
                        file.variables.insert(name.trim_end_matches([' ', ':', '=']).into(), body.join("\n"));
                    }
                }
                _ if is_taken => is_in_rule = file.read_statement(line),
                _ => {}
            }
        }
        file
    }

    /// Takes in an assignment or the head of a rule, and says whether it was the latter.
    fn read_statement(&mut self, line: &str) -> bool {
        let Some(at) = find_outside_references(line, ":=") else { return false };
        let rest = line[at..].trim_start_matches(':');
        if rest.starts_with('=') {
            assign(&mut self.variables, line);
            return false;
        }
        let (rest, command) = match find_outside_references(rest, ";") {
            Some(at) => (&rest[..at], Some(rest[at + 1..].to_owned())),
            None => (rest, None),
        };
        let words = |text| self.expand(text, &Variables::new(), 0).split_whitespace().map(str::to_owned).collect();
        let mut rule = Rule { targets: words(&line[..at]), recipe: Vec::from_iter(command), ..Rule::default() };
        match find_outside_references(rest, "=") {
            Some(_) => rule.assignment = Some(rest.trim().trim_start_matches("export ").into()),
            None => rule.prerequisites = words(rest),
        }
        self.rules.push(rule);
        true
    }

    /// Where it cannot be told whether a condition holds, its branch is taken and so is the next.
    fn branch(&self, condition: &str) -> Conditional {
        let (keyword, rest) = first_word(condition);
        let holds = match keyword {
            "" => Some(true),
            "ifdef" | "ifndef" => Some(self.value(rest, &Variables::new()).is_some_and(|it| !it.is_empty())),
            _ => self.are_equal(rest),
        };
        let holds = holds.map(|holds| holds != keyword.starts_with("ifn"));
        Conditional { is_taken: holds != Some(false), is_settled: holds == Some(true) }
    }

    fn are_equal(&self, pair: &str) -> Option<bool> {
        let [left, right] = arguments(pair.strip_prefix('(')?.strip_suffix(')')?)[..] else { return None };
        let scope = Variables::new();
        Some(self.compared(left, &scope, 0)? == self.compared(right, &scope, 0)?)
    }

    /// A text as a condition sees it, for which a variable that is not set is empty.
    fn compared(&self, text: &str, scope: &Variables, depth: usize) -> Option<String> {
        let name =
            text.trim().trim_matches(['"', '\'']).strip_prefix('$').map(|it| it.trim_matches(['(', ')', '{', '}']));
        let is_plain = |name: &str| name.chars().all(|it| it.is_alphanumeric() || it == '_');
        if name.is_some_and(|name| is_plain(name) && self.value(name, scope).is_none()) {
            return Some(String::new());
        }
        let expanded = self.expand(text, scope, depth);
        (!expanded.contains(UNKNOWN)).then(|| expanded.trim().trim_matches(['"', '\'']).into())
    }

    fn value<'a>(&'a self, name: &str, scope: &'a Variables) -> Option<&'a String> {
        [&self.overrides, scope, &self.variables].into_iter().find_map(|variables| variables.get(name))
    }

    fn expand(&self, mut text: &str, scope: &Variables, depth: usize) -> String {
        if !self.may_look_at(text.len() + 1) || depth > MAX_DEPTH {
            return UNKNOWN.into();
        }
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once('$') {
            expanded += before;
            let mut characters = rest.chars();
            let first = characters.next();
            text = characters.as_str();
            match first {
                Some('$') => expanded.push('$'),
                Some('(' | '{') => {
                    let Some(end) = find_outside_references(text, ")}") else { return expanded + UNKNOWN };
                    expanded += &self.reference(&text[..end], scope, depth + 1).unwrap_or(UNKNOWN.into());
                    text = &text[end + 1..];
                }
                _ => expanded += UNKNOWN,
            }
        }
        expanded + text
    }

    /// What `$(inside)` stands for.
    fn reference(&self, inside: &str, scope: &Variables, depth: usize) -> Option<String> {
        let expand = |text: &str| self.expand(text, scope, depth);
        let (function, rest) = first_word(inside);
        match (function, &arguments(rest)[..]) {
            (name, [""]) => Some(expand(self.value(&expand(name), scope)?)),
            ("strip", _) => Some(expand(rest).trim().into()),
            ("if", [condition, then, otherwise @ ..]) => {
                let holds = !self.compared(condition, scope, depth)?.is_empty();
                Some(expand(if holds { then } else { otherwise.first().unwrap_or(&"") }))
            }
            ("call", [name, given @ ..]) => {
                let mut inner = scope.clone();
                for (at, value) in given.iter().enumerate() {
                    inner.insert((at + 1).to_string(), expand(value).replace('$', "$$"));
                }
                Some(self.expand(self.value(name.trim(), scope)?, &inner, depth))
            }
            _ => None,
        }
    }

    /// The commands for these goals and their prerequisites. With no goal, those for the default one.
    pub fn lines(&self, goals: &[&str]) -> Vec<Line> {
        let none = Variables::new();
        let named = self.variables.get(".DEFAULT_GOAL").map(|goal| self.expand(goal, &none, 0));
        let targets = self.rules.iter().filter(|rule| rule.assignment.is_none()).flat_map(|rule| &rule.targets);
        let first = targets.into_iter().find(|target| !target.starts_with('.') && !target.contains('%'));
        let default = named.as_ref().or(first).filter(|_| goals.is_empty()).map(String::as_str);
        let mut pending: Vec<(&str, Variables)> =
            goals.iter().copied().chain(default).map(|goal| (goal, none.clone())).collect();
        let search_work = self.rules.iter().map(|rule| rule.targets.len() + 1).sum::<usize>() / 16;
        let phony: BTreeSet<&str> =
            self.rules_for(".PHONY").into_iter().flat_map(|rule| &rule.prerequisites).map(String::as_str).collect();
        let mut seen = BTreeSet::new();
        let mut lines = Vec::new();
        while let Some((target, mut scope)) = pending.pop() {
            if target.contains(UNKNOWN) || !seen.insert(target) || !self.may_look_at(search_work) {
                continue;
            }
            let rules = self.rules_for(target);
            let makes_file = target.contains(['/', '.']) && !phony.contains(target) && !goals.contains(&target);
            for assignment in rules.iter().filter_map(|rule| rule.assignment.as_ref()) {
                let name = assignment.split(['+', '?', ':', '=']).next().unwrap_or_default().trim();
                scope.extend(self.value(name, &scope).cloned().map(|value| (name.to_owned(), value)));
                assign(&mut scope, assignment);
            }
            for rule in rules {
                let scope_work = 1 + scope.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>();
                let prerequisites = rule.prerequisites.iter().take_while(|_| self.may_look_at(scope_work));
                pending.extend(prerequisites.map(|prerequisite| (prerequisite.as_str(), scope.clone())));
                for command in &rule.recipe {
                    let expanded = self.expand(command, &scope, 0);
                    lines.extend(expanded.lines().map(|command| Line { makes_file, ..Line::new(target, command) }));
                }
            }
        }
        lines
    }

    /// Counts work as expanded bytes, and says whether to go on.
    fn may_look_at(&self, bytes: usize) -> bool {
        self.expanded_bytes.set(self.expanded_bytes.get().saturating_add(bytes));
        self.expanded_bytes.get() <= MAX_EXPANDED_BYTES
    }

    /// A rule for a pattern such as `test-%` counts where no other has a recipe.
    fn rules_for(&self, target: &str) -> Vec<&Rule> {
        let mut rules: Vec<&Rule> =
            self.rules.iter().filter(|rule| rule.targets.iter().any(|it| it == target)).collect();
        let fits = |pattern: &String| {
            pattern.split_once('%').is_some_and(|(start, end)| {
                !start.is_empty() && target.strip_prefix(start).is_some_and(|rest| rest.ends_with(end))
            })
        };
        if rules.iter().all(|rule| rule.recipe.is_empty()) {
            rules.extend(self.rules.iter().filter(|rule| rule.targets.iter().any(fits)));
        }
        rules
    }
}

/// Values are kept as they are written, and expanded where they are used.
fn assign(variables: &mut Variables, assignment: &str) {
    let Some((left, value)) = assignment.split_once('=') else { return };
    let name = left.trim_end_matches(['+', '?', ':', '!']).trim();
    let old = variables.remove(name).filter(|old| old.len() <= MAX_VALUE_BYTES);
    let own = format!("$({name})");
    let value = match (left.chars().next_back(), old) {
        (Some('?'), Some(old)) => old,
        (Some('+'), Some(old)) => old + " " + value.trim(),
        (Some('!'), _) => format!("${UNKNOWN}"),
        (_, old) => value.trim().replacen(&own, &old.unwrap_or_default(), 1),
    };
    variables.insert(name.into(), value);
}

fn first_word(text: &str) -> (&str, &str) {
    let end = find_outside_references(text, " \t").unwrap_or(text.len());
    (&text[..end], text[end..].trim())
}

fn arguments(mut text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    while let Some(at) = find_outside_references(text, ",") {
        found.push(&text[..at]);
        text = &text[at + 1..];
    }
    found.push(text);
    found
}

/// The first of these characters that is in no brackets.
fn find_outside_references(text: &str, wanted: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (at, character) in text.char_indices() {
        match character {
            _ if depth == 0 && wanted.contains(character) => return Some(at),
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}
