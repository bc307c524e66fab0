//! Which of the values in a credential file, or in the environment, are secrets.

use super::settings::{self, Setting};
use crate::kernel::context::redact;

const SHORTEST_SECRET: usize = 6;
/// Under a name that does not say that it is a secret.
const SHORTEST_UNNAMED: usize = 8;
/// A shorter password, or one without a digit, may be a placeholder that the project's tests use too.
const SHORTEST_CERTAIN: usize = 12;
const SHORTEST_RANDOM_RUN: usize = 12;
const NAME_PARTS: &str = "key keys secret secrets token tokens password passwd pass pwd pw passphrase auth credential \
    credentials dsn salt pepper pat pin private signature cookie webhook";
/// A name that ends so says where a secret is or what it is like, as `TOKEN_URL` does.
const DESCRIBING_ENDINGS: &str = "file path dir sock url uri host domain name user username id type mode method provider \
    driver algorithm header prefix length ttl expiry expires enabled required";
const EVERYDAY: &str = "localhost development production staging testing default disabled enabled example changeme \
    change-me change_me password secret postgres undefined required optional";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// The value is in a credential file, and nothing else suggests a secret.
    Possible,
    /// The value's name suggests a secret, but it may still be a word that the project uses everywhere.
    Likely,
    Certain,
}

pub type Found = Vec<(String, Certainty)>;

/// The environment holds much else, so there a value's name or its shape must speak for it.
pub fn of_variable(name: &str, value: &str) -> Found {
    let is_harmless = matches!(name, "PWD" | "OLDPWD") || name.starts_with("GIT_CONFIG_KEY");
    if is_harmless { Found::new() } else { of_setting(name, value, true) }
}

/// `needs_name` is for a file of which only few values are secrets.
pub fn of_file(file: &str, text: &str, needs_name: bool) -> Found {
    let needs_name = needs_name || file.ends_with(".tfstate");
    // An old key that is commented out may still work, but prose in a comment is no secret.
    let of_one = |it: Setting| of_setting(&it.name, &it.value, needs_name || it.is_commented_out);
    settings::of_file(file, text).into_iter().flat_map(of_one).collect()
}

fn of_setting(name: &str, value: &str, needs_name: bool) -> Found {
    if let Some((_, label)) = value.split_once("-----BEGIN ") {
        let is_private = label.split("-----").next().is_some_and(|label| label.contains("PRIVATE"));
        let lines = value.split(['\n', '\\']).map(str::trim).filter(|line| is_private && is_random(line));
        return lines.map(|line| (line.into(), Certainty::Certain)).collect();
    }
    if value.contains('\n') {
        return value.lines().flat_map(|line| of_setting(name, line.trim(), needs_name)).collect();
    }
    let is_named = is_secret_name(name);
    let is_public = has_part(name, "public publishable") || ends_with(name, "id");
    let shapes = redact::shapes(value).into_iter().filter_map(|range| graded("password", &value[range]));
    let inner = settings::inside(name, value).into_iter().flat_map(|it| of_setting(&it.name, &it.value, true));
    let mut found: Found = shapes.chain(inner).collect();
    if needs_name && !is_named {
        return found;
    }
    let is_url =
        ["http", "postgres", "mysql", "redis", "mongodb", "amqp"].iter().any(|scheme| value.starts_with(scheme));
    if value.contains("://") && (is_url || !is_named) {
        // The address is no secret, but a hook's path or a key in it is.
        let parts =
            value.split(['/', '?', '&', '=', '@', ':', '#', ';']).filter(|it| is_random(it) && !it.contains('.'));
        found.extend(parts.map(|part| (part.into(), Certainty::Certain)));
    } else if !name.is_empty() || is_random(value) {
        found.extend(graded(name, value));
    }
    if is_public {
        found.iter_mut().for_each(|(_, certainty)| *certainty = Certainty::Possible);
    }
    found
}

fn graded(name: &str, value: &str) -> Option<(String, Certainty)> {
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    let is_path = value.starts_with(['/', '~', '.']) && value.contains('/');
    let is_password = redact::is_secret_name(name) || has_part(name, "pw pin");
    let certainty = match value.len() {
        length if length < SHORTEST_SECRET || is_placeholder(value) => None,
        _ if is_random(value) && (is_password || !is_path) => Some(Certainty::Certain),
        // A variable such as GOOGLE_APPLICATION_CREDENTIALS names a file.
        _ if is_path && !(is_password && has_digit && !value.contains('.')) => None,
        length if is_password && has_digit && length >= SHORTEST_CERTAIN => Some(Certainty::Certain),
        _ if is_password || (is_secret_name(name) && !is_address(value)) => Some(Certainty::Likely),
        length if length < SHORTEST_UNNAMED || is_address(value) => None,
        length if length < 2 * SHORTEST_UNNAMED && value.chars().all(|it| it.is_ascii_lowercase()) => None,
        _ => Some(Certainty::Possible),
    };
    Some((value.into(), certainty?))
}

fn parts_of(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(|it: char| !it.is_alphanumeric())
}

fn is_in(words: &str, part: &str) -> bool {
    words.split_whitespace().any(|word| word.eq_ignore_ascii_case(part))
}

fn has_part(name: &str, words: &str) -> bool {
    parts_of(name).any(|part| is_in(words, part))
}

fn ends_with(name: &str, words: &str) -> bool {
    parts_of(name).next_back().is_some_and(|last| is_in(words, last))
}

fn is_secret_name(name: &str) -> bool {
    !has_part(name, "public")
        && (redact::is_secret_name(name) || (has_part(name, NAME_PARTS) && !ends_with(name, DESCRIBING_ENDINGS)))
}

fn is_placeholder(value: &str) -> bool {
    let is_reference =
        value.starts_with("${") || value.starts_with("$(") || (value.starts_with('<') && value.ends_with('>'));
    is_reference || value.chars().all(|it| value.starts_with(it)) || is_in(EVERYDAY, value)
}

/// A host with or without its port, a list of them, or a number or version.
fn is_address(value: &str) -> bool {
    let is_of_host = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || ".:-,".contains(it);
    value.chars().all(is_of_host) && (value.contains(['.', ':']) || value.bytes().all(|byte| byte.is_ascii_digit()))
}

fn is_random(value: &str) -> bool {
    random_part(value).is_some()
}

/// From the first to the last long run in which digits, or cases, alternate often. What is around
/// that, such as a provider's prefix or the header of a web token, is the same in everyone's keys.
pub fn random_part(value: &str) -> Option<&str> {
    let value = value.split_once('.').filter(|(header, _)| header.starts_with("eyJ")).map_or(value, |(_, rest)| rest);
    let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let is_mixed = |run: &&str| {
        let changes = run.as_bytes().windows(2).filter(|pair| kind(&pair[0]) != kind(&pair[1])).count();
        let has_digit = run.bytes().any(|byte| byte.is_ascii_digit());
        run.len() >= SHORTEST_RANDOM_RUN && changes * if has_digit { 4 } else { 2 } >= run.len()
    };
    let mut runs = value.split(|it: char| !it.is_ascii_alphanumeric()).filter(is_mixed);
    let first = runs.next()?;
    let last = runs.next_back().unwrap_or(first);
    value.get(value.find(first)?..value.rfind(last)? + last.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_writing_a_secret_gives_its_value() {
        for (file, text, value) in [
            (".env", "API_KEY=hunter22", "hunter22"),
            (".env", "export DB_PASS = 'two wörds' # the 'old' one", "two wörds"),
            (".env", "SESSION_SECRET=\"a#b c=d\"\r", "a#b c=d"),
            (".env", "A_TOKEN=hunter22\t# note", "hunter22"),
            (".env", "A_TOKEN=hunter22#note", "hunter22"),
            (".env", r#"A_TOKEN="esc\"aped""#, "esc\"aped"),
            (".env", "A_SECRET=\"line one\nline two\"\nB=1", "line two"),
            (".env", "A_SECRET=\"unclosed\nB_TOKEN=\"hunter22\"", "hunter22"),
            (".env", "# OLD_TOKEN=9f8e7d6c5b4a", "9f8e7d6c5b4a"),
            (".env", "STRIPE=a1B2c3D4e5F6g7", "a1B2c3D4e5F6g7"),
            (".env", "OTHER=correct-horse-battery", "correct-horse-battery"),
            (".env", "SMTP_PW=letmein", "letmein"),
            (".env", "DOOR_PIN=482913", "482913"),
            (".env", "A_PASSWORD=/slashStart9/x", "/slashStart9/x"),
            (".env", "A_PASSWORD=has://colon9", "has://colon9"),
            (".env", "A_KEY=${OTHER:-Fallb4ck}", "Fallb4ck"),
            (".env", "DATABASE_URL=postgres://app:s3cr3t!@db:5432/shop", "s3cr3t!"),
            (".env", "DB=jdbc:mysql://db/x?user=a&password=hunter22", "hunter22"),
            (".env", "DB=Server=db;Password=hunter22;", "hunter22"),
            (".env", r#"LOGIN='{"password": "hunter22"}'"#, "hunter22"),
            (".env", "HOOK=https://hooks.example/T1/x9Y8z7W6v5U4t3", "x9Y8z7W6v5U4t3"),
            (".npmrc", "//registry.example/:_authToken=0a1b-2c3d", "0a1b-2c3d"),
            (".netrc", "machine example.com login me password hunter22", "hunter22"),
            (".pgpass", "db:5432:shop:app:hunter22", "hunter22"),
            (".git-credentials", "https://me:hunter22@example.com", "hunter22"),
            ("secrets.yml", "  secret_key_base: 0a1b2c3d", "0a1b2c3d"),
            ("secrets.yml", "password: |\n  hunter22\nother: 1", "hunter22"),
            ("credentials.json", r#"{"web": {"client_secret": "hunter22", "type": "web"}}"#, "hunter22"),
            ("master.key", "0a1b2c3d4e5f60718293a4b5c6d7e8f9", "0a1b2c3d4e5f60718293a4b5c6d7e8f9"),
            ("id_rsa", "-----BEGIN PRIVATE KEY-----\nMIIE9a8B7c6D5e4F\n-----END PRIVATE KEY-----", "MIIE9a8B7c6D5e4F"),
        ] {
            let found = of_file(file, text, false);
            assert!(found.iter().any(|(secret, _)| secret == value), "{text}: {found:?}");
        }
    }

    #[test]
    fn everyday_values_are_no_secrets() {
        let settings = "DEBUG=true\nPORT=3000\nDB_HOST=localhost\nNODE_ENV=development\nAPP=inflection\nKEY=1\n\
            API_URL=https://api.example.com/v1\nREDIS=127.0.0.1:6379\nDB_PASSWORD=postgres\nKEY_FILE=./certs/a.pem\n\
            DATABASE_URL=postgres://postgres:postgres@localhost/shop\nTOKEN=${OTHER}\nSECRET=xxxxxxxx\nTOKEN_TTL=360000\n\
            # Ask the team: everything is in the vault\n[production-settings]\n\
            -----BEGIN CERTIFICATE-----\nMIIE9a8B7c6D5e4F\n-----END CERTIFICATE-----";
        assert_eq!(of_file(".env", settings, false), []);
        for (name, value) in [
            ("PWD", "/work/a1b2c3d4e5f6g7"),
            ("SSH_AUTH_SOCK", "/tmp/ssh-a1B2c3D4e5F6/agent"),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/key1.json"),
            ("LANG", "en_US.UTF-8"),
        ] {
            assert_eq!(of_variable(name, value), [], "{name}");
        }
    }

    #[test]
    fn a_value_that_sources_may_share_is_not_certain() {
        let settings = "SORT_KEY=created_at\nAUTH_CLASS=JWTBearer\nJWT_SECRET=your-secret-key\nADMIN_PASSWORD=password123\n\
            NEXT_PUBLIC_KEY=pk_a1B2c3D4e5F6g7H8\nCLIENT_ID=1-a1b2c3d4e5f6g7h8.apps.example.com";
        let found = of_file(".env", settings, false);
        assert!(found.len() == 6 && found.iter().all(|(_, certainty)| *certainty < Certainty::Certain), "{found:?}");
    }

    #[test]
    fn what_all_keys_share_is_no_part_of_the_secret() {
        assert_eq!(
            random_part("sk-ant-api03-a1B2c3D4e5F6-x-g7H8i9J0k1L2.example.com"),
            Some("a1B2c3D4e5F6-x-g7H8i9J0k1L2")
        );
        assert_eq!(random_part("eyJhbGciOiJIUzI1NiJ9.a1B2c3D4e5F6.x"), Some("a1B2c3D4e5F6"));
    }
}
