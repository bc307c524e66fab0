//! Whether a sed or awk script only prints. Both languages can also write files and run commands.

/// True only for scripts made of commands that are known to print or to edit the stream.
pub fn sed_only_prints(script: &str) -> bool {
    let mut rest = script;
    loop {
        rest = rest.trim_start_matches(|it: char| it.is_ascii_digit() || " \t\n;,$!~+{}".contains(it));
        let mut characters = rest.chars();
        let Some(command) = characters.next() else { return true };
        let after = characters.as_str();
        let next = match command {
            '/' => delimited(after, '/', true).map(|rest| rest.trim_start_matches('I')),
            's' | 'y' => characters.next().filter(|it| it.is_ascii_punctuation() && !"\\[]".contains(*it)).and_then(
                |delimiter| {
                    let replacement = delimited(characters.as_str(), delimiter, command == 's')?;
                    Some(
                        delimited(replacement, delimiter, false)?
                            .trim_start_matches(|flag: char| flag.is_ascii_digit() || "gpiImM".contains(flag)),
                    )
                },
            ),
            _ => "pPdDnNgGhHxlqQz=".contains(command).then_some(after),
        };
        let Some(next) = next else { return false };
        rest = next;
    }
}

/// What follows the closing delimiter. Seds disagree on a delimiter inside `[…]`, so that is unclear.
fn delimited(text: &str, delimiter: char, is_pattern: bool) -> Option<&str> {
    let mut characters = text.chars();
    loop {
        match characters.next()? {
            '\\' => drop(characters.next()?),
            found if found == delimiter => return Some(characters.as_str()),
            '[' if is_pattern => {
                let (class, rest) = characters.as_str().split_at(class_length(characters.as_str())?);
                if class.contains(delimiter) || class.ends_with("\\]") {
                    return None;
                }
                characters = rest.chars();
            }
            _ => {}
        }
    }
}

/// The length of a bracket expression after its `[`, with its `]`.
fn class_length(text: &str) -> Option<usize> {
    let negated = text.strip_prefix('^').unwrap_or(text);
    let mut rest = negated.strip_prefix(']').unwrap_or(negated);
    loop {
        rest = &rest[rest.find(['[', ']'])?..];
        rest = match rest.as_bytes() {
            [b']', ..] => return Some(text.len() - rest.len() + 1),
            [b'[', b':', ..] => rest[2..].split_once(":]")?.1,
            [b'[', b'.' | b'=', ..] => return None,
            _ => &rest[1..],
        };
    }
}

/// Errs towards no: only `print` and `printf` redirect, so any `>` or `|` after the first one counts.
pub fn awk_only_prints(program: &str) -> bool {
    let reaches_out =
        ["system", "getline", "ENVIRON", "ARGV", "SYMTAB", "@", "\\\n"].iter().any(|word| program.contains(word));
    !reaches_out && !program.split_once("print").is_some_and(|(_, after)| after.contains(['>', '|']))
}
