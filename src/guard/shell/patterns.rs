//! The user's own lists of commands, such as `safety.denyCommands`.
//!
//! A pattern is a command's first words, each of which may use `*`.

use super::arguments::Arg;
use crate::base::{glob, path};

fn words(pattern: &str) -> Vec<&str> {
    // Claude Code writes `git push:*` for the same thing.
    let mut words: Vec<&str> =
        pattern.trim().trim_end_matches(":*").split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
    words.pop_if(|last| *last == "*" && pattern.trim() != "*");
    words
}

/// For lists that grant: the command must begin with exactly these words.
pub fn begins_with(patterns: &[String], command: &[Arg]) -> bool {
    patterns.iter().map(|pattern| words(pattern)).any(|words| {
        let fits = |(word, arg): (&&str, &Arg)| arg.is_known && glob::matches(word, &arg.text);
        !words.is_empty() && words.len() <= command.len() && words.iter().zip(command).all(fits)
    })
}

/// For lists that deny: the program in any folder, then the other words in order, with anything
/// between them, so that `git -C . push` is still `git push`.
pub fn first_contained<'a>(patterns: &'a [String], command: &[Arg]) -> Option<&'a String> {
    let (program, args) = command.split_first()?;
    patterns.iter().find(|pattern| {
        let (words, mut args) = (words(pattern), args.iter());
        words.split_first().is_some_and(|(first, rest)| {
            glob::matches(path::file_name(first), path::file_name(&program.text))
                && rest.iter().all(|word| args.any(|arg| glob::matches(word, &arg.text)))
        })
    })
}
