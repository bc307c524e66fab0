//! What an export must not tell: secrets, by their value or their shape, and where the user's home is.

use crate::base::path;
use crate::features::guard::Safeguards;
use crate::features::routes::surface::masking::safeguards_without_shell;
use crate::host::Host;
use crate::kernel::context::redact;
use crate::kernel::feature::Context;
use crate::kernel::layout::Layout;

pub struct Redactor<'a> {
    host: &'a Host,
    layout: &'a Layout,
    safeguards: Safeguards,
}

impl<'a> Redactor<'a> {
    pub async fn new(cx: &'a Context, layout: &'a Layout) -> Self {
        let safeguards = safeguards_without_shell(cx, layout).await;
        safeguards.learn_secrets(&cx.host, layout).await;
        Self { host: &cx.host, layout, safeguards }
    }

    /// A credential file's old values are no longer on disk, nor are its new ones while the run is held or undone.
    pub fn learn_from_diff(&self, file: &str, diff: &str) {
        for sign in ['-', '+'] {
            let hunks = diff.lines().skip_while(|line| !line.starts_with("@@"));
            let side: Vec<&str> = hunks.filter_map(|line| line.strip_prefix([sign, ' '])).collect();
            self.safeguards.secrets.learn_version(&path::join(&self.layout.tree, file), &side.join("\n"));
        }
    }

    pub async fn redact(&self, text: &str) -> String {
        let masked = self.safeguards.secrets.mask(self.host, self.layout, text, &[]).await;
        without_home(&redact::text(masked.as_deref().unwrap_or(text)), &self.layout.facts.home)
    }
}

fn without_home(text: &str, home: &str) -> String {
    match home.split('/').filter(|name| !name.is_empty()).count() {
        // A page's made-up home is `/home`, which names nobody and is a common address in code.
        _ if matches!(home, "" | "/" | "/home") => text.into(),
        // A path such as `src/root` is not the home `/root`, but the sign of a removed line is no part of a path.
        1 => text.split("\n-").map(|part| path::replace_folder(part, home, "~")).collect::<Vec<_>>().join("\n-"),
        // A longer one names the user wherever it stands, also as Windows and JSON spell it.
        _ => ["/", "\\", "\\\\"].iter().fold(text.into(), |text, slash| shortened(&text, &home.replace('/', slash))),
    }
}

fn shortened(text: &str, home: &str) -> String {
    let mut parts = text.split(home);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, rest| all + if rest.starts_with(char::is_alphanumeric) { home } else { "~" } + rest)
}
