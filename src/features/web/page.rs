//! From a URL to readable text: which types are read, and in which charset.

use encoding_rs::{Encoding, UTF_8};

use super::bundle::{Bundle, Source};
use super::rules::Rules;
use super::transport::RequestOptions;
use super::{Failure, Web, html};
use crate::base::url::{Url, without_fragment};
use crate::kernel::context::redact;

const ACCEPT: &str = "text/html, text/markdown, application/json, text/*;q=0.9, */*;q=0.1";
/// How far into a page a declaration of its charset is looked for.
const PRESCAN_BYTES: usize = 4096;

impl Web<'_> {
    pub(super) async fn fetch(&self, url: Url, rules: &Rules) -> Result<Bundle, Failure> {
        let reply = self.send(url, RequestOptions { accept: ACCEPT, ..RequestOptions::default() }, rules).await?;
        reply.check_status(&reply.url.host)?;
        let media_type = token(reply.header("content-type").trim(), "/+.-");
        if !is_text(&media_type) {
            return Err(Failure::Type(media_type));
        }
        let bytes = reply.bytes()?;
        let declared = declared_encoding(&bytes, reply.header("content-type"), &media_type);
        let (text, encoding, had_errors) = declared.unwrap_or(UTF_8).decode(&bytes);
        if text.bytes().take(PRESCAN_BYTES).any(|byte| byte == 0) {
            return Err(Failure::Type("binary data".into()));
        }
        let is_html = media_type.contains("html") || (media_type.is_empty() && text.trim_start().starts_with('<'));
        let page = if is_html {
            html::convert(&text, &reply.url)
        } else {
            html::Page { text: text.into_owned(), ..Default::default() }
        };
        if page.text.trim().is_empty() {
            return Err(Failure::Failed("it has no text. Pages that are drawn by scripts cannot be read".into()));
        }
        let source = Source {
            title: page.title,
            url: redact::text(without_fragment(&reply.url.text)).into(),
            content: page.text,
        };
        let mut warnings = Vec::new();
        if had_errors {
            warnings
                .push(format!("The page is not valid {}, so some characters are shown as \u{fffd}.", encoding.name()));
        }
        if page.is_cut {
            warnings.push("The page has more text than can be kept, so its end is missing.".into());
        }
        Ok(Bundle { hops: reply.hops, warnings, ..Bundle::of("direct", vec![source]) })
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

/// The charset that the header names, or else the one that the page itself names.
fn declared_encoding(bytes: &[u8], content_type: &str, media_type: &str) -> Option<&'static Encoding> {
    let named = |name: &str, text: &str| {
        let value = text.split_once(name)?.1.trim_start().strip_prefix('=')?.trim_start_matches([' ', '"', '\'']);
        Encoding::for_label_no_replacement(token(value, "-_").as_bytes())
    };
    let in_header = named("charset", &content_type.to_ascii_lowercase());
    let is_markup = media_type.is_empty() || media_type.contains("html") || media_type.contains("xml");
    if in_header.is_some() || !is_markup {
        return in_header;
    }
    let start = UTF_8.decode(&bytes[..bytes.len().min(PRESCAN_BYTES)]).0.to_ascii_lowercase();
    let in_page = start.split('<').filter_map(|tag| tag.split('>').next()).find_map(|tag| match tag.get(..4)? {
        "meta" => named("charset", tag),
        "?xml" => named("encoding", tag),
        _ => None,
    });
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    in_page.map(Encoding::output_encoding)
}

/// The word at the start of a header's text, in lower case.
fn token(text: &str, punctuation: &str) -> String {
    let word = text.chars().take_while(|&it| it.is_ascii_alphanumeric() || punctuation.contains(it));
    word.take(80).collect::<String>().to_ascii_lowercase()
}
