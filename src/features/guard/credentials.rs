//! Files that are well known to hold credentials.

use std::sync::LazyLock;

use crate::base::{glob, path};

const NAMES: &str = ".env .env.* .env-* .env_* *.env .envrc .dev.vars terraform.tfvars secrets.toml .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .git-credentials .htpasswd \
    id_rsa id_dsa id_ecdsa id_ed25519 *.pem *.key *.p12 *.pfx *.jks *.keystore *.kdbx *.tfstate \
    credentials.json .credentials.json credentials.toml service-account*.json secrets.json secrets.yml secrets.yaml";
const PLACES: &str = "*/.ssh/* */.gnupg/* */.aws/credentials */.docker/config.json */.kube/config */.config/gh/hosts.yml \
    */.pi/agent/auth.json";
const TEMPLATE_WORDS: [&str; 5] = ["example", "sample", "template", "dist", "defaults"];

pub fn is_credential_file(file: &str) -> bool {
    static PATTERNS: LazyLock<[Vec<&str>; 2]> =
        LazyLock::new(|| [NAMES, PLACES].map(|list| list.split_whitespace().collect()));
    let [names, places] = &*PATTERNS;
    let file = format!("/{}", file.to_lowercase());
    let name = path::file_name(&file);
    let is_template = || name.split(['.', '-', '_', ':']).any(|part| TEMPLATE_WORDS.contains(&part));
    // Each of the places is in a hidden folder.
    (names.iter().any(|pattern| glob::matches(pattern, name)) && !is_template())
        || (file.contains("/.") && places.iter().any(|pattern| glob::matches(pattern, &file)))
}

/// The output of a search without the lines that it found in credential files, if it had any. A
/// search of a whole folder names no such file, so there was nothing to ask the user about.
pub fn withhold_matches(output: &str, exists: impl Fn(&str) -> bool) -> Option<String> {
    let is_withheld = |line: &&str| matched_file(line).is_some_and(&exists);
    output.lines().any(|line| is_withheld(&line)).then(|| {
        let kept: Vec<&str> = output.lines().filter(|line| !is_withheld(line)).collect();
        format!(
            "{}\n[Matches in credential files were withheld. Reading such a file by name asks the user.]",
            kept.join("\n")
        )
    })
}

/// The credential file in `file:text`, or in the `file-3-text` of a context line.
pub fn matched_file(line: &str) -> Option<&str> {
    const LONGEST_PATH: usize = 512;
    let head =
        line.char_indices().take(LONGEST_PATH).take_while(|(_, character)| !matches!(character, '\t' | '=' | '('));
    let mut ends = head.filter(|(_, character)| matches!(character, ':' | '-')).take(8);
    ends.find_map(|(at, _)| Some(&line[..at]).filter(|file| is_credential_file(file)))
}
