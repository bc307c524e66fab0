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

/// Only `print` and `printf` can redirect, so a `>` counts from one of those to its statement's end.
pub fn awk_only_prints(program: &str) -> bool {
    let Some(code) = awk_code(program) else { return false };
    let mut words = code
        .split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
        .map(|word| word.trim_start_matches(|it: char| it.is_ascii_digit()));
    let reaches_out = words.any(|word| {
        ["system", "getline", "ENVIRON", "ARGV", "SYMTAB"]
            .iter()
            .any(|name| word.ends_with(name) && !is_longer_name(word, name))
    });
    let redirects = code
        .split([';', '}'])
        .any(|statement| statement.split_once("print").is_some_and(|(_, after)| after.contains('>')));
    !reaches_out && !redirects && !code.replace("||", "").contains(['|', '@', '\\'])
}

/// After a number such as `1e5`, awk starts a new word without a space.
fn is_longer_name(word: &str, name: &str) -> bool {
    word.len() > name.len() && !word.starts_with(['e', 'E', 'x', 'X'])
}

/// The program without its strings and patterns, or nothing where a `/` could be read in two ways.
fn awk_code(program: &str) -> Option<String> {
    let mut code = String::new();
    let mut rest = program;
    while let Some(at) = rest.find(['"', '/', '#']) {
        code += &rest[..at];
        let mark = &rest[at..=at];
        let after = &rest[at + 1..];
        let before = code.trim_end_matches([' ', '\t']);
        let last_word = before.rsplit(|it: char| !it.is_ascii_alphanumeric() && it != '_').next().unwrap_or_default();
        let divides = match before.chars().next_back() {
            None | Some('(' | ',' | '{' | '}' | ';' | '!' | '~' | '&' | '|' | '\n') => Some(false),
            // With no second slash it cannot be a pattern.
            _ if !after.contains('/') => Some(true),
            _ => (last_word.starts_with(|it: char| it.is_ascii_digit() || it.is_ascii_uppercase())
                && last_word.len() <= 3)
                .then_some(true),
        };
        rest = match mark {
            "\"" => delimited(after, '"', false)?,
            "/" if divides? => after,
            "/" => delimited(after, '/', true)?,
            _ => return None,
        };
        code += if mark == "/" && divides == Some(true) { "/" } else { " ] " };
    }
    Some(code + rest)
}
