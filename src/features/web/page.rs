//! From a URL to readable text: which types are read, and in which charset.

use super::bundle::{Bundle, Source};
use super::rules::Rules;
use super::transport::{Errand, Reply};
use super::url::{Url, without_fragment};
use super::{Failure, Web, html};
use crate::host::encoding;
use crate::host::web::DecodeText;
use crate::kernel::context::redact;

const ACCEPT: &str = "text/html, text/markdown, application/json, text/*;q=0.9, */*;q=0.1";
/// How far into a page its own word on the charset is looked for.
const PRESCAN_BYTES: usize = 4096;

impl Web<'_> {
    pub(super) async fn fetch(&self, url: Url, rules: &Rules) -> Result<Bundle, Failure> {
        let reply = self.send(url, Errand { accept: ACCEPT, ..Errand::default() }, rules).await?;
        reply.check_status(&reply.url.host)?;
        let media_type = token(reply.header("content-type").trim(), "/+.-");
        if !is_text(&media_type) {
            return Err(Failure::Type(media_type));
        }
        let text = self.decode(&reply, &media_type).await?;
        if text.bytes().take(PRESCAN_BYTES).any(|byte| byte == 0) {
            return Err(Failure::Type("binary data".into()));
        }
        let is_html = media_type.contains("html") || (media_type.is_empty() && text.trim_start().starts_with('<'));
        let page = if is_html { html::convert(&text, &reply.url) } else { html::Page { text, ..Default::default() } };
        if page.text.trim().is_empty() {
            return Err(Failure::Failed("it has no text. Pages that are drawn by scripts cannot be read".into()));
        }
        let source = Source {
            title: page.title,
            url: redact::text(without_fragment(&reply.url.text)).into(),
            content: page.text,
        };
        let warnings = page.is_cut.then(|| "The page has more text than can be kept, so its end is missing.".into());
        Ok(Bundle { hops: reply.hops, warnings: warnings.into_iter().collect(), ..Bundle::of("direct", vec![source]) })
    }

    async fn decode(&self, reply: &Reply, media_type: &str) -> Result<String, Failure> {
        let bytes = reply.bytes()?;
        let may_declare = media_type.is_empty() || media_type.contains("html") || media_type.contains("xml");
        let decoded = match charset(&bytes, reply.header("content-type"), may_declare) {
            Some(charset) if charset == "utf-8" => Some(String::from_utf8_lossy(&bytes).into()),
            // Some versions of Node take Windows-1252 for Latin-1, and many pages so labelled are UTF-8.
            Some(charset) if !["iso-8859-1", "latin1", "windows-1252", "us-ascii"].contains(&charset.as_str()) => {
                self.host.request(DecodeText { base64: reply.body.clone().unwrap_or_default(), charset }).await?
            }
            _ => None,
        };
        Ok(decoded.unwrap_or_else(|| encoding::decode(&bytes)).trim_start_matches('\u{feff}').into())
    }
}

fn is_text(media_type: &str) -> bool {
    const FORMATS: [&str; 9] = ["json", "xml", "javascript", "yaml", "toml", "ndjson", "sh", "sql", "typescript"];
    match media_type.split_once('/') {
        Some(("application", format)) => format.rsplit(['+', '-']).next().is_some_and(|it| FORMATS.contains(&it)),
        Some((kind, _)) => kind == "text",
        None => media_type.is_empty(),
    }
}

/// A byte order mark counts first, then the header, then the page's own declaration.
fn charset(bytes: &[u8], content_type: &str, may_declare: bool) -> Option<String> {
    let value_of = |name: &str, text: &str| {
        let value = text.split_once(name)?.1.trim_start().strip_prefix('=')?.trim_start_matches([' ', '"', '\'']);
        Some(token(value, "-_")).filter(|label| !label.is_empty())
    };
    let declared = || {
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(PRESCAN_BYTES)]).to_ascii_lowercase();
        let label = start.split('<').filter_map(|tag| tag.split('>').next()).find_map(|tag| match tag.get(..4)? {
            "meta" => value_of("charset", tag),
            "?xml" => value_of("encoding", tag),
            _ => None,
        });
        // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        label.filter(|label| may_declare && !label.starts_with("utf-16"))
    };
    match bytes {
        [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => None,
        _ => value_of("charset", &content_type.to_ascii_lowercase()).or_else(declared),
    }
}

/// The word at the start of a header's text, in lower case.
fn token(text: &str, punctuation: &str) -> String {
    let word = text.chars().take_while(|&it| it.is_ascii_alphanumeric() || punctuation.contains(it));
    word.take(80).collect::<String>().to_ascii_lowercase()
}
