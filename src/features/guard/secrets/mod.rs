//! The secret values that a step could come across, and taking them out of what its model gets.
//!
//! They are known by value, so it makes no difference which command printed one. A value that was
//! once learned is kept for the run, also if its file goes. None of this is ever stored.

mod settings;
mod values;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use futures::lock::Mutex;

use self::values::{Certainty, Found, random_part};
use super::consents::Grant;
use super::credentials::is_credential_file;
use crate::base::path;
use crate::host::Host;
use crate::host::files::Stat;
use crate::host::session::AllVariables;
use crate::host::system::RunProcess;
pub use crate::kernel::context::redact::MASK;
use crate::kernel::layout::Layout;

const MAX_FILE_BYTES: u64 = 4 << 20;
/// This many bytes of a generated secret are masked even without the rest, as in a line that was cut.
const PIECE_BYTES: usize = 12;
/// Below the home folder. Without a sandbox, any program can print these.
const HOME_FILES: &str = ".npmrc .netrc .pypirc .git-credentials .pgpass .aws/credentials .docker/config.json \
    .config/gh/hosts.yml .kube/config .cargo/credentials.toml .gem/credentials .yarnrc.yml .gradle/gradle.properties \
    .config/gcloud/application_default_credentials.json .ssh/id_rsa .ssh/id_ecdsa .ssh/id_ed25519";

struct Secret {
    value: String,
    certainty: Certainty,
    /// Each of these lets a step see it.
    sources: BTreeSet<Grant>,
    /// The value as programs print it.
    spellings: Vec<String>,
    /// Whether the project's own sources have it. That is looked up for one that is not certain, once it is met.
    is_public: Option<bool>,
}

#[derive(Default)]
pub struct Secrets {
    known: RefCell<Known>,
    /// The size and time of each file when it was read. Nothing before the first look.
    stamps: Mutex<Option<BTreeMap<String, (u64, f64)>>>,
}

#[derive(Default)]
struct Known {
    secrets: Vec<Secret>,
    by_value: HashMap<String, usize>,
    pieces: HashMap<[u8; PIECE_BYTES], Vec<usize>>,
}

impl Secrets {
    pub(super) async fn learn(&self, host: &Host, layout: &Layout, of_project: BTreeSet<String>) {
        let mut stamps = self.stamps.lock().await;
        if stamps.is_none() {
            for (name, value) in host.request(AllVariables).await.unwrap_or_default() {
                self.known.borrow_mut().add(values::of_variable(&name, &value), &Grant::Environment);
            }
        }
        let stamps = stamps.get_or_insert_default();
        let facts = &layout.facts;
        let of_home = HOME_FILES.split_whitespace().map(|file| path::join(&facts.home, file));
        let of_pi = ["auth.json", "models.json", "mcp.json"].map(|file| path::join(&facts.agent_dir, file));
        let files: Vec<String> = of_project.iter().cloned().chain(of_home).chain(of_pi).collect();
        for (file, entry) in files.iter().zip(host.request(Stat { paths: files.clone() }).await.unwrap_or_default()) {
            let Some(stamp) = entry.map(|it| (it.size, it.changed_at)).filter(|it| stamps.get(file) != Some(it)) else {
                continue;
            };
            let text = host.read_lossy(file, MAX_FILE_BYTES).await.ok().flatten().unwrap_or_default();
            // The user's own files hold many plain settings too. A key file has no names.
            let found = values::of_file(file, &text, !of_project.contains(file) && !file.contains("/.ssh/"));
            let real = host.resolve(file).await.map_or(file.clone(), |real| real.path);
            self.known.borrow_mut().add(found, &Grant::Reading(real));
            stamps.insert(file.clone(), stamp);
        }
    }

    /// Learns from a version of a project's credential file that may not be on disk.
    pub fn learn_version(&self, file: &str, text: &str) {
        self.known.borrow_mut().add(values::of_file(file, text, false), &Grant::Reading(file.into()));
    }

    /// Takes every known secret out of these texts.
    pub async fn mask_all(&self, host: &Host, layout: &Layout, texts: impl IntoIterator<Item = &mut String>) {
        for text in texts {
            if let Some(masked) = self.mask(host, layout, text, &[]).await {
                *text = masked;
            }
        }
    }

    /// The text without the secrets that these grants do not cover, if it has any.
    pub async fn mask(&self, host: &Host, layout: &Layout, text: &str, grants: &[Grant]) -> Option<String> {
        let mut hits = self.known.borrow().find(text, grants);
        let undecided = |&at: &usize| {
            let secret = &self.known.borrow().secrets[at];
            (secret.certainty < Certainty::Certain && secret.is_public.is_none()).then(|| secret.value.clone())
        };
        for (_, at) in &hits {
            if let Some(value) = undecided(at) {
                let is_public = is_in_sources(host, layout, value).await;
                self.known.borrow_mut().secrets[*at].is_public = Some(is_public);
            }
        }
        hits.retain(|(_, at)| self.known.borrow().secrets[*at].is_public != Some(true));
        hits.sort_by_key(|(range, _)| range.start);
        let mut masked = String::new();
        let mut copied = None;
        for (range, _) in hits {
            if copied.is_none_or(|copied| range.start > copied) {
                masked.extend([&text[copied.unwrap_or(0)..range.start], MASK]);
            }
            copied = copied.max(Some(range.end));
        }
        Some(masked + &text[copied?..])
    }
}

/// Whether a file that is committed, and holds no credentials, has this value.
async fn is_in_sources(host: &Host, layout: &Layout, value: String) -> bool {
    let search = RunProcess::git(&layout.tree, &["grep", "--no-color", "-IlzF", "-f", "-", "HEAD", "--"]);
    let Ok(found) = host.request(RunProcess { input: value, ..search }).await else { return false };
    let mut files = found.stdout.split_terminator('\0').filter_map(|file| file.strip_prefix("HEAD:"));
    files.any(|file| !is_credential_file(file))
}

impl Known {
    fn add(&mut self, found: Found, source: &Grant) {
        for (value, certainty) in found {
            let at = *self.by_value.entry(value.clone()).or_insert(self.secrets.len());
            if at == self.secrets.len() {
                let in_pieces = random_part(&value).map(spellings).unwrap_or_default();
                for piece in
                    in_pieces.iter().filter(|it| it.is_ascii()).flat_map(|it| it.as_bytes().windows(PIECE_BYTES))
                {
                    self.pieces.entry(piece.try_into().unwrap_or_default()).or_default().push(at);
                }
                let whole = spellings(&value);
                self.secrets.push(Secret {
                    value,
                    certainty,
                    sources: BTreeSet::new(),
                    spellings: whole,
                    is_public: None,
                });
            }
            let secret = &mut self.secrets[at];
            secret.sources.insert(source.clone());
            if certainty == Certainty::Certain {
                secret.certainty = certainty;
                secret.is_public = None;
            }
        }
    }

    /// Each place that shows a secret, with that secret's position.
    fn find(&self, text: &str, grants: &[Grant]) -> Vec<(Range<usize>, usize)> {
        let is_granted = |at: &usize| grants.iter().any(|grant| self.secrets[*at].sources.contains(grant));
        let mut hits = Vec::new();
        for (at, secret) in self.secrets.iter().enumerate().filter(|(at, _)| !is_granted(at)) {
            let places = secret.spellings.iter().flat_map(|spelling| text.match_indices(spelling));
            hits.extend(places.map(|(start, spelling)| (start..start + spelling.len(), at)));
        }
        if !self.pieces.is_empty() {
            for (start, piece) in text.as_bytes().windows(PIECE_BYTES).enumerate() {
                let owners = self.pieces.get(piece).filter(|owners| !owners.iter().any(is_granted));
                hits.extend(owners.map(|owners| (start..start + PIECE_BYTES, owners[0])));
            }
        }
        hits
    }
}

/// As it is, escaped as in JSON or a URL, in hex, and in base64 at each of the three places where it can start.
fn spellings(value: &str) -> Vec<String> {
    let in_json = serde_json::Value::from(value).to_string();
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    let mut all = vec![
        value.to_owned(),
        in_json[1..in_json.len() - 1].to_owned(),
        value.bytes().map(escape).collect(),
        value.bytes().map(|byte| format!("{byte:02x}")).collect(),
    ];
    all.dedup();
    let in_base64 = (0..3).map(|skipped| {
        let rest = &value.as_bytes()[skipped..];
        BASE64_STANDARD_NO_PAD.encode(&rest[..rest.len() / 3 * 3])
    });
    all.extend(in_base64.filter(|spelling| spelling.len() >= 8));
    all
}
