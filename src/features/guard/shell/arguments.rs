//! Arguments as a program will get them, as far as that can be known before the shell runs.

/// One character of a word after the shell's expansions.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Quoted(char),
    /// Open to brace expansion and wildcards.
    Bare(char),
    /// Text that is known only at run time. Unquoted, it may become several arguments.
    Unknown {
        splits: bool,
    },
}

const MAX_EXPANSIONS: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Arg {
    /// The argument's text, with `…` for each part that is known only when the command runs.
    pub text: String,
    pub is_known: bool,
    /// Whether it is, or may turn into, something that the judge has not seen as a flag.
    pub may_hide_flag: bool,
    pub may_split: bool,
    pub has_wildcard: bool,
}

impl Arg {
    pub fn known(text: &str) -> Self {
        Self { text: text.into(), is_known: true, ..Self::default() }
    }

    /// What `xargs` adds.
    pub fn unknown() -> Self {
        Self::from_units(&[Unit::Unknown { splits: true }])
    }

    pub fn from_units(units: &[Unit]) -> Self {
        let character = |unit: &Unit| match *unit {
            Unit::Quoted(character) | Unit::Bare(character) => character,
            Unit::Unknown { .. } => '…',
        };
        let text: String = units.iter().map(character).collect();
        let is_known = !units.iter().any(|unit| matches!(unit, Unit::Unknown { .. }));
        let may_split = units.contains(&Unit::Unknown { splits: true });
        let has_class = units.contains(&Unit::Bare('[')) && units.contains(&Unit::Bare(']'));
        let has_wildcard = has_class || units.contains(&Unit::Bare('*')) || units.contains(&Unit::Bare('?'));
        // In `--include=*.rs` and `--since=$day` the flag's name is plain to see.
        let name = text.split('=').next().unwrap_or_default();
        let flag_is_unclear = text.starts_with('-')
            && (!is_known || has_wildcard)
            && (!name.starts_with("--") || name.contains(['…', '*', '?', '[']));
        let may_hide_flag = may_split || flag_is_unclear || matches!(units.first(), Some(Unit::Unknown { .. }));
        Self { text, is_known, may_hide_flag, may_split, has_wildcard }
    }

    /// The text, if the program gets exactly that.
    pub fn literal(&self) -> Option<&str> {
        (self.is_known && !self.has_wildcard).then_some(&self.text)
    }

    pub fn is(&self, text: &str) -> bool {
        self.literal() == Some(text)
    }

    pub fn is_flag(&self) -> bool {
        self.text.starts_with('-') && self.text != "-"
    }

    /// A flag without its `=value`.
    pub fn flag_name(&self) -> &str {
        self.text.split('=').next().unwrap_or_default()
    }

    /// Whether it is one of these flags, also in a cluster such as `-rf` or cut short such as `--recur`.
    pub fn has_flag(&self, letters: &str, long_names: &str) -> bool {
        match self.flag_name().strip_prefix("--") {
            Some(name) => !name.is_empty() && long_names.split(' ').any(|long| long.starts_with(name)),
            None => self.is_flag() && self.text.chars().skip(1).any(|letter| letters.contains(letter)),
        }
    }
}

/// Whether `word` is in a list of words separated by spaces.
pub fn listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|item| item == word)
}

pub fn any_flag(args: &[Arg], letters: &str, long_names: &str) -> bool {
    args.iter().any(|arg| arg.has_flag(letters, long_names))
}

/// The arguments that are neither flags nor the values of the flags in `value_flags`.
pub fn operands<'a>(args: &'a [Arg], value_flags: &str) -> Vec<&'a Arg> {
    let mut found = Vec::new();
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        if arg.is("--") {
            found.extend(args.by_ref());
        } else if listed(value_flags, &arg.text) {
            args.next();
        } else if !arg.is_flag() {
            found.push(arg);
        }
    }
    found
}

/// What follows a wrapper's own flags. Nothing if it has a flag that is in neither list.
pub fn after_flags<'a>(mut args: &'a [Arg], switches: &str, value_flags: &str) -> Option<&'a [Arg]> {
    while let Some((flag, rest)) = args.split_first().filter(|(first, _)| first.is_flag()) {
        let name = if flag.text.starts_with("--") { flag.flag_name() } else { flag.text.get(..2)? };
        args = match rest.split_first() {
            _ if flag.is("--") => return Some(rest),
            _ if flag.literal().is_none() => return None,
            Some((value, after)) if listed(value_flags, &flag.text) => {
                (!value.may_split && !value.has_wildcard).then_some(after)?
            }
            _ if listed(switches, &flag.text) || listed(value_flags, name) => rest,
            _ => return None,
        };
    }
    Some(args)
}

/// The words that `a{b,c}` stands for. A range, or too many words, is unknown.
pub fn expand_braces(word: Vec<Unit>) -> Vec<Vec<Unit>> {
    let unknown = || vec![vec![Unit::Unknown { splits: true }]];
    let mut done = Vec::new();
    let mut pending = vec![word];
    while let Some(word) = pending.pop() {
        let Some((open, close)) = innermost_list(&word) else {
            done.push(word);
            continue;
        };
        let choices: Vec<&[Unit]> = word[open + 1..close].split(|unit| *unit == Unit::Bare(',')).collect();
        if choices.len() == 1 || done.len() + pending.len() + choices.len() > MAX_EXPANSIONS {
            return unknown();
        }
        pending.extend(choices.iter().rev().map(|choice| [&word[..open], choice, &word[close + 1..]].concat()));
    }
    done
}

/// The first pair of braces with a comma or `..` directly inside.
fn innermost_list(word: &[Unit]) -> Option<(usize, usize)> {
    let mut open: Vec<(usize, bool)> = Vec::new();
    for (at, unit) in word.iter().enumerate() {
        match (unit, open.last_mut()) {
            (Unit::Bare('{'), _) => open.push((at, false)),
            (Unit::Bare('}'), Some(&mut (start, true))) => return Some((start, at)),
            // Bash reads past a brace that closes no list, so the outermost stays open.
            (Unit::Bare('}'), Some(_)) => drop((open.len() > 1).then(|| open.pop())),
            (Unit::Bare(','), Some((_, is_list))) => *is_list = true,
            (Unit::Bare('.'), Some((start, is_list)))
                if word[at - 1] == *unit && !word[*start..at].contains(&Unit::Bare('}')) =>
            {
                *is_list = true
            }
            _ => {}
        }
    }
    None
}
