//! The user's own lists of commands, such as `safety.denyCommands`.
//!
//! A pattern is a command's first words, each of which may use `*`.

use super::arguments::{Arg, any_flag};
use crate::base::{glob, path};

fn words(pattern: &str, home: &str) -> Vec<String> {
    // Claude Code writes `git push:*` for the same thing.
    let typed = pattern.trim().trim_end_matches(":*").split_whitespace();
    let mut words: Vec<String> = typed.map(|word| path::expand_home(word.trim_matches(['"', '\'']), home)).collect();
    words.pop_if(|last| *last == "*" && pattern.trim() != "*");
    words
}

/// For lists that grant: the command must begin with exactly these words.
pub fn begins_with(patterns: &[String], command: &[Arg], home: &str) -> bool {
    patterns.iter().map(|pattern| words(pattern, home)).any(|words| {
        let fits = |(word, arg): (&String, &Arg)| arg.is_known && glob::matches(word, &arg.text);
        !words.is_empty() && words.len() <= command.len() && words.iter().zip(command).all(fits)
    })
}

/// For lists that deny: the program may be in any folder, and flags may stand anywhere, so that
/// `git -C . push` is still `git push` and `rm -fr` is still `rm -rf`.
pub fn first_denying<'a>(patterns: &'a [String], command: &[Arg], home: &str) -> Option<&'a String> {
    let (program, args) = command.split_first()?;
    patterns.iter().find(|pattern| {
        let words = words(pattern, home);
        let Some((first, rest)) = words.split_first() else { return false };
        let (flags, operands): (Vec<&String>, Vec<&String>) = rest.iter().partition(|word| word.starts_with('-'));
        let has = |flag: &&String| {
            args.iter().any(|arg| glob::matches(flag, &arg.text))
                || (!flag.starts_with("--") && flag[1..].chars().all(|letter| any_flag(args, &letter.to_string(), "")))
        };
        glob::matches(path::file_name(first), path::file_name(&program.text))
            && flags.iter().all(has)
            && leads_with(args, &operands)
    })
}

/// Whether these are the first operands. A word right after a flag may be its value instead.
fn leads_with(args: &[Arg], operands: &[&String]) -> bool {
    let mut wanted = operands;
    let mut may_be_value = false;
    for arg in args {
        match wanted.split_first() {
            None => break,
            Some((next, rest)) if glob::matches(next, &arg.text) => wanted = rest,
            Some(_) if arg.is_flag() || may_be_value => {}
            Some(_) => return false,
        }
        may_be_value = arg.is_flag() && !arg.text.contains('=');
    }
    wanted.is_empty()
}
