//! From words to arguments. The commands inside a word are judged on the way.

use super::Class;
use super::arguments::{Arg, Unit, expand_braces};
use super::judge::Judge;
use super::syntax::{Kind, Piece, Pipeline, Word, bare};
use crate::kernel::context::redact::is_secret_name;

impl Judge<'_> {
    pub fn expand_all(&mut self, words: &[Word]) -> Vec<Arg> {
        words.iter().flat_map(|word| self.expand(word)).map(|units| Arg::from_units(&units)).collect()
    }

    /// For the places where a word stays one value, such as an assignment.
    pub fn value(&mut self, word: &Word) -> Vec<Unit> {
        let units = self.units(word);
        // Bash also expands a tilde after a colon here.
        if units.windows(2).any(|pair| pair == [Unit::Bare(':'), Unit::Bare('~')]) {
            return vec![Unit::Unknown { splits: false }];
        }
        let literal = |unit| if let Unit::Bare(character) = unit { Unit::Quoted(character) } else { unit };
        self.expand_tilde(units).into_iter().map(literal).collect()
    }

    pub fn expand_one(&mut self, word: &Word) -> Arg {
        Arg::from_units(&self.value(word))
    }

    pub fn expand(&mut self, word: &Word) -> Vec<Vec<Unit>> {
        let units = self.units(word);
        let braces = units.iter().filter(|unit| **unit == Unit::Bare('{')).count();
        if !self.spend(units.len().saturating_mul(braces * 64)) {
            return Vec::new();
        }
        expand_braces(units)
            .into_iter()
            .filter(|units| !units.is_empty() || braces == 0)
            .map(|units| self.expand_tilde(units))
            .collect()
    }

    fn expand_tilde(&mut self, units: Vec<Unit>) -> Vec<Unit> {
        match units.as_slice() {
            [Unit::Bare('~'), rest @ ..] if rest.first().is_none_or(|next| *next == Unit::Bare('/')) => {
                quoted(self.setting.home).chain(rest.iter().copied()).collect()
            }
            [Unit::Bare('~'), Unit::Bare(_), ..] => {
                self.raise(Class::Dangerous, "it uses a ~ other than the user's own home folder");
                units
            }
            _ => units,
        }
    }

    fn units(&mut self, word: &Word) -> Vec<Unit> {
        let mut units = Vec::new();
        for piece in word {
            let before = units.len();
            match piece {
                Piece::Text { text, quoted: true } => units.extend(quoted(text)),
                Piece::Text { text, quoted: false } => units.extend(text.chars().map(Unit::Bare)),
                Piece::Variable { name, quoted } => {
                    self.verdict.shows_secrets |= is_secret_variable(name);
                    units.extend(substitute(self.value_of(name), *quoted && name != "@"));
                }
                Piece::Derived { name, inner, quoted } => {
                    self.verdict.shows_secrets |= is_secret_variable(name);
                    self.units(inner);
                    units.push(Unit::Unknown { splits: !quoted || name == "@" });
                }
                Piece::Output { script, quoted } => {
                    self.substitution(script);
                    units.extend(substitute(self.output_of(script), *quoted));
                }
                Piece::Pipe(script) => {
                    self.substitution(script);
                    units.extend(quoted("/dev/stdin"));
                }
                Piece::Evaluated(inner) => {
                    self.raise(
                        Class::Changes,
                        "functions, arrays, arithmetic on variables and some ${…} forms can run commands",
                    );
                    self.units(inner);
                    units.push(Unit::Unknown { splits: true });
                }
            }
            if !self.spend(units.len() - before) {
                break;
            }
        }
        units
    }

    fn substitution(&mut self, script: &[Pipeline]) {
        self.subshell(|judge| {
            judge.output_is_used = true;
            judge.script(script);
        });
    }

    fn value_of(&self, name: &str) -> Option<Vec<Unit>> {
        match name {
            "HOME" => Some(quoted(self.setting.home).collect()),
            "PWD" => (self.folders.len() == 1).then(|| quoted(&self.folders[0]).collect()),
            "?" | "$" | "#" => Some(quoted("0").collect()),
            _ => self.variables.get(name).cloned(),
        }
    }

    /// A stand-in for the output of the few commands that can print neither a flag nor a surprise.
    fn output_of(&self, script: &[Pipeline]) -> Option<Vec<Unit>> {
        let [Pipeline { commands, .. }] = script else { return None };
        let [command] = commands.as_slice() else { return None };
        let Kind::Simple { words, .. } = &command.kind else { return None };
        match words.iter().map(|word| bare(word)).collect::<Option<Vec<_>>>()?.as_slice() {
            _ if !command.redirects.is_empty() => None,
            ["pwd"] => self.value_of("PWD"),
            ["git", "merge-base", commits @ ..] if commits.iter().all(|commit| !commit.starts_with('-')) => {
                Some(quoted("HEAD").collect())
            }
            ["git", "rev-parse", "HEAD"] | ["git", "rev-parse", "--short", "HEAD"] => Some(quoted("HEAD").collect()),
            ["git", "rev-parse", "--show-toplevel"] => Some(quoted(self.setting.tree).collect()),
            ["git", "rev-parse", "--git-dir"] => Some(quoted(self.setting.tree).chain(quoted("/.git")).collect()),
            ["mktemp"] | ["mktemp", "-d"] => Some(quoted(self.setting.temp).chain(quoted("/tmp.XXXXXXXXXX")).collect()),
            ["nproc"] => Some(quoted("1").collect()),
            _ => None,
        }
    }
}

fn quoted(text: &str) -> impl Iterator<Item = Unit> {
    text.chars().map(Unit::Quoted)
}

fn is_secret_variable(name: &str) -> bool {
    name.contains(char::is_uppercase)
        && (is_secret_name(name) || name.ends_with("_PAT") || name.ends_with("DATABASE_URL"))
}

/// Unquoted, a value is split at spaces and matched against file names once more.
fn substitute(value: Option<Vec<Unit>>, is_quoted: bool) -> Vec<Unit> {
    let changes_unquoted = |unit: &Unit| match unit {
        Unit::Quoted(character) => character.is_whitespace() || "*?[".contains(*character),
        Unit::Bare(_) => false,
        Unit::Unknown { .. } => true,
    };
    // A value is never searched for braces or a tilde again, and inside quotes it never splits.
    let settle = |unit: Unit| match unit {
        Unit::Bare(character) if !"*?[]".contains(character) => Unit::Quoted(character),
        Unit::Unknown { .. } => Unit::Unknown { splits: false },
        other => other,
    };
    match value {
        Some(value) if is_quoted || !(value.is_empty() || value.iter().any(changes_unquoted)) => {
            value.into_iter().map(settle).collect()
        }
        _ => vec![Unit::Unknown { splits: !is_quoted }],
    }
}
