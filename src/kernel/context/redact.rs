//! Taking secrets out of text that is stored or leaves the step that saw it.
//!
//! A secret is known by its shape: a provider's prefix, a key block, a URL's password, or a value
//! given to a name like `API_KEY`. One pass, so time grows with the text.

use std::borrow::Cow;
use std::ops::Range;

use serde::Serialize;
use serde_json::Value;

pub const MARKER: &str = "[redacted]";
/// What a step's model gets in place of a secret that is known by its value.
pub const MASK: &str = "[secret withheld]";

const SHORTEST_KEY: usize = 15;
/// Prefixes of API keys, each with the least number of characters that follow.
const KEY_PREFIXES: &[(&str, usize)] = &[
    ("sk-", 12),
    ("sk_live_", 12),
    ("sk_test_", 12),
    ("rk_live_", 12),
    ("ghp_", 20),
    ("gho_", 20),
    ("ghs_", 20),
    ("ghu_", 20),
    ("ghr_", 20),
    ("github_pat_", 20),
    ("glpat-", 16),
    ("xoxb-", 10),
    ("xoxp-", 10),
    ("xoxa-", 10),
    ("xai-", 30),
    ("gsk_", 30),
    ("npm_", 36),
    ("pypi-", 40),
    ("hf_", 30),
    ("AKIA", 16),
    ("ASIA", 16),
    ("AIza", 30),
];

/// Whether a variable or a field with this name holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    const ENDINGS: &[&str] = &[
        "secret",
        "token",
        "password",
        "passwd",
        "passphrase",
        "apikey",
        "accesskey",
        "privatekey",
        "secretkey",
        "credentials",
    ];
    let letters = || name.bytes().rev().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
    ["_KEY", "_PASS", "_KEY_BASE"].iter().any(|ending| name.ends_with(ending))
        || ENDINGS.iter().any(|ending| letters().take(ending.len()).eq(ending.bytes().rev()))
}

pub fn text(text: &str) -> Cow<'_, str> {
    let mut redacted = String::new();
    let mut copied = 0;
    for secret in find(text, secret_at) {
        redacted.extend([&text[copied..secret.start], MARKER]);
        copied = secret.end;
    }
    if copied == 0 { text.into() } else { (redacted + &text[copied..]).into() }
}

/// The secrets that their own shape gives away, whatever name they are given to.
pub fn shapes(text: &str) -> Vec<Range<usize>> {
    find(text, shape_at)
}

fn find(text: &str, secret_at: fn(&str, Range<usize>) -> Option<Range<usize>>) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut at = 0;
    while at < text.len() {
        let word = at..at + span(text, at, is_word_byte);
        if word.is_empty() {
            at += span(text, at, |byte| !is_word_byte(byte));
        } else if let Some(secret) =
            secret_at(text, word.clone()).or_else(|| secret_at(text, after_escape(text, word.clone())?))
        {
            at = secret.end;
            found.push(secret);
        } else {
            at = word.end;
        }
    }
    found
}

/// Redacts every string of a JSON value, but for opaque provider data.
pub fn json(value: &mut Value) {
    match value {
        Value::String(string) => {
            if let Cow::Owned(redacted) = text(string) {
                *string = redacted;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(json),
        Value::Object(members) => {
            if members.get("type").is_some_and(|kind| kind == "image") {
                return;
            }
            for (name, member) in members {
                match member.as_str() {
                    Some(_) if name.ends_with("Signature") => signature(member),
                    // A map of changed files can have one named `token`.
                    Some("" | MASK | "added" | "modified" | "deleted") => {}
                    Some(_) if is_secret_name(name) => *member = MARKER.into(),
                    _ => json(member),
                }
            }
        }
        _ => {}
    }
}

/// A signature is opaque, unless it is JSON, which can hold the reasoning in clear beside its opaque parts.
fn signature(value: &mut Value) {
    fn readable_parts(value: &mut Value) {
        const OPAQUE: [&str; 5] = ["id", "encrypted_content", "signature", "data", "reasoning_opaque"];
        match value {
            Value::Array(items) => items.iter_mut().for_each(readable_parts),
            Value::Object(members) => {
                let readable = members.iter_mut().filter(|(name, _)| !OPAQUE.contains(&name.as_str()));
                readable.for_each(|(_, member)| readable_parts(member));
            }
            other => json(other),
        }
    }
    let Some(Ok(whole)) = value.as_str().map(serde_json::from_str::<Value>) else { return };
    let mut redacted = whole.clone();
    readable_parts(&mut redacted);
    if redacted != whole {
        *value = redacted.to_string().into();
    }
}

/// One line of a JSON lines file, redacted.
pub fn json_line(record: &impl Serialize) -> String {
    let mut value = serde_json::json!(record);
    json(&mut value);
    format!("{value}\n")
}

fn is_word_byte(byte: u8) -> bool {
    // A table, since branching on each byte of a long text is what takes the time.
    static TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0_u8;
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

fn span(text: &str, from: usize, belongs: impl Fn(u8) -> bool) -> usize {
    text.as_bytes()[from..].iter().take_while(|&&byte| belongs(byte)).count()
}

/// The secret that this word is, or introduces.
fn secret_at(text: &str, range: Range<usize>) -> Option<Range<usize>> {
    const SHORTEST_WORD: usize = 4;
    if range.len() < SHORTEST_WORD && !matches!(text.as_bytes().get(range.end), Some(b':' | b'.')) {
        return None;
    }
    shape_at(text, range.clone()).or_else(|| assigned_value(text, &text[range.clone()], range.end))
}

fn shape_at(text: &str, range: Range<usize>) -> Option<Range<usize>> {
    let word = &text[range.clone()];
    let rest = &text[range.end..];
    // The dashes of a removed line in a diff come before the key.
    let bare = word.trim_start_matches('-');
    let is_key = |(prefix, least): &(&str, usize)| bare.len() >= prefix.len() + least && bare.starts_with(prefix);
    if bare.len() >= SHORTEST_KEY && KEY_PREFIXES.iter().any(is_key) {
        return Some(range.end - bare.len()..range.end);
    }
    if word.starts_with("eyJ") && rest.starts_with(".eyJ") {
        return Some(range.start..range.end + span(text, range.end, |byte| is_word_byte(byte) || byte == b'.'));
    }
    if word.ends_with("-----BEGIN") {
        return key_block(text, range.end);
    }
    if rest.starts_with("://") {
        return url_password(text, range.end + 3);
    }
    let is_scheme = matches!(word, "Bearer" | "bearer" | "Basic")
        || (matches!(word, "token" | "Token") && text[..range.start].ends_with("uthorization: "));
    if is_scheme && rest.starts_with(' ') {
        let token = range.end + 1
            ..range.end + 1 + span(text, range.end + 1, |byte| is_word_byte(byte) || b".+/=~".contains(&byte));
        let is_a_word =
            text[token.clone()].bytes().skip(1).all(|byte| byte.is_ascii_lowercase() || b".-".contains(&byte));
        return (token.len() >= 12 && !is_a_word).then_some(token);
    }
    None
}

fn key_block(text: &str, after_begin: usize) -> Option<Range<usize>> {
    let label_end = after_begin + span(text, after_begin, |byte| byte.is_ascii_uppercase() || byte == b' ');
    if !text[after_begin..label_end].contains("PRIVATE KEY") {
        return None;
    }
    let start = label_end + span(text, label_end, |byte| byte == b'-');
    // The key goes on as long as lines of base64 do, whatever quotes, numbers or headers are between
    // them. So source code that only mentions the label loses nothing.
    const LEAST_LINE: usize = 16;
    const MOST_BETWEEN_LINES: usize = 160;
    let mut end = start;
    let mut at = start;
    while at < text.len().min(end + MOST_BETWEEN_LINES) {
        if text.as_bytes()[at..].starts_with(b"-----END") {
            return Some(start..at).filter(|key| !key.is_empty());
        }
        let line = span(text, at, |byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        at += line.max(1);
        end = if line >= LEAST_LINE { at } else { end };
    }
    (end > start).then_some(start..end)
}

/// The word without the end of an escape such as `\n` or `%3D`, if one runs into it.
fn after_escape(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let length = match text.as_bytes().get(word.start.checked_sub(1)?..word.end)? {
        [b'\\', b'n' | b'r' | b't', _, ..] => 1,
        [b'%', high, low, _, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => 2,
        _ => return None,
    };
    Some(word.start + length..word.end)
}

fn url_password(text: &str, from: usize) -> Option<Range<usize>> {
    let authority = &text[from..from + span(text, from, |byte| byte.is_ascii_graphic() && !b"/\"'<>".contains(&byte))];
    let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
    let start = from + user.len() + 1;
    (!password.is_empty()).then_some(start..start + password.len())
}

/// The value in `NAME=value` or `"name": "value"`, unless it is plainly code.
fn assigned_value(text: &str, name: &str, after_name: usize) -> Option<Range<usize>> {
    let skip = |from: usize, set: &[u8]| from + span(text, from, |byte| set.contains(&byte));
    let sign = after_name + span(text, after_name, |byte| matches!(byte, b'\\' | b'"' | b'\'' | b' ' | b'\t'));
    let sign_end = sign + span(text, sign, |byte| matches!(byte, b'=' | b':' | b'>'));
    if !matches!(&text.as_bytes()[sign..sign_end], b"=" | b":" | b":=" | b"=>") || !is_secret_name(name) {
        return None;
    }
    let opening = skip(sign_end, b" \t\\");
    let quote = text.as_bytes().get(opening).copied().filter(|byte| b"\"'`".contains(byte));
    let start = opening + usize::from(quote.is_some());
    let end = start
        + match quote {
            Some(quote) => span(text, start, |byte| byte != quote && byte != b'\n'),
            None => span(text, start, |byte| !byte.is_ascii_whitespace() && !b"\"'`,;&(){}[]<>".contains(&byte)),
        };
    let value = &text[start..end];
    let is_variable_setting = name.bytes().all(|byte| !byte.is_ascii_lowercase()) && &text[after_name..start] == "=";
    let is_literal = quote.is_some() || is_variable_setting || value.bytes().any(|byte| byte.is_ascii_digit());
    let is_call = quote.is_none() && text[end..].starts_with(['(', '[', '<']);
    (value.len() >= 6 && is_literal && !is_call && !value.starts_with('$') && ![MARKER, MASK].contains(&value))
        .then_some(start..end)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secrets_go() {
        let key = format!("ghp_{}", "a1".repeat(18));
        for (before, after) in [
            ("export API_KEY=sk-test-1234567890abcdef", "export API_KEY=[redacted]"),
            ("use sk-test-1234567890abcdef, é", "use [redacted], é"),
            (&format!("-{key}\n"), "-[redacted]\n"),
            ("DB_PASSWORD=correcthorse\nPORT=1", "DB_PASSWORD=[redacted]\nPORT=1"),
            (r#"{"clientSecret": "two wörds"}"#, r#"{"clientSecret": "[redacted]"}"#),
            (r"key:\nsk-test-1234567890abcdef", r"key:\n[redacted]"),
            ("?k%3Dsk-test-1234567890abcdef", "?k%3D[redacted]"),
            ("DB_PASS=correcthorse SECRET_KEY_BASE=0a1b2c3d", "DB_PASS=[redacted] SECRET_KEY_BASE=[redacted]"),
            ("Authorization: token 0123456789abcdef", "Authorization: token [redacted]"),
            (
                "1: -----BEGIN PRIVATE KEY-----\n2: MIIEowIBAAKCAQEAabcd\n3: MIIEowIBAAKCAQEAabcd\nFAILED",
                "1: -----BEGIN PRIVATE KEY-----[redacted]\nFAILED",
            ),
            ("password: hunter22", "password: [redacted]"),
            ("postgres://app:p@ss@db:5432/x", "postgres://app:[redacted]@db:5432/x"),
            ("Authorization: Bearer abc.DEF-123456789", "Authorization: Bearer [redacted]"),
            ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln end", "[redacted] end"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA",
                "-----BEGIN RSA PRIVATE KEY-----[redacted]-----END RSA",
            ),
        ] {
            assert_eq!(text(before), after);
            assert_eq!(text(after), after);
        }
    }

    #[test]
    fn code_and_prose_stay() {
        for plain in [
            "const token = base64Decode(input);",
            "password: string;",
            "API_KEY = \"[secret withheld]\"",
            "pem.startsWith(\"-----BEGIN PRIVATE KEY-----\");\nFAILED: 3 tests",
            "if (token === 'identifier')",
            "API_KEY=$OTHER_VARIABLE",
            "max_tokens: 1000000",
            "the task-scheduler-and-more at http://localhost:3000/a@b",
            "Bearer authentication is used.",
            "-----BEGIN CERTIFICATE-----\nMIIE",
        ] {
            assert_eq!(text(plain), plain);
        }
    }

    #[test]
    fn signatures_are_not_touched() {
        let mut block = json!({ "thinking": "sk-test-1234567890abcdef", "thinkingSignature": "sk-test-1234567890abcdef", "arguments": { "apiKey": "x" } });
        json(&mut block);
        assert_eq!(
            block,
            json!({ "thinking": MARKER, "thinkingSignature": "sk-test-1234567890abcdef", "arguments": { "apiKey": MARKER } })
        );
    }
}
