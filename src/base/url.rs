//! http and https URLs, parsed as the WHATWG standard says.
//!
//! The module uses the JavaScript engine's parser, which is the one that the host connects with, so
//! the two cannot disagree about a URL's host. Native builds use the `url` crate.

use std::net::IpAddr;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const LONGEST_HOST: usize = 253;

#[derive(Clone, Debug)]
pub struct Url {
    /// In the standard's spelling.
    pub text: String,
    pub is_secure: bool,
    pub has_login: bool,
    /// In lower case and punycode, without brackets or a final dot.
    pub host: String,
    pub port: u16,
}

impl Url {
    /// Nothing for any other scheme.
    pub fn read(text: &str) -> Option<Self> {
        Self::from_parts(parse(text, None)?)
    }

    /// Where a link or a redirect on this page leads. Nothing for any other scheme.
    pub fn join(&self, link: &str) -> Option<Self> {
        Self::from_parts(parse(link, Some(&self.text))?)
    }

    pub fn address(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    pub fn has_origin_of(&self, other: &Self) -> bool {
        self.is_secure == other.is_secure && self.host == other.host && self.port == other.port
    }

    fn from_parts(parts: Parts) -> Option<Self> {
        let (is_secure, default_port) = match parts.text.split_once(':')?.0 {
            "https" => (true, 443),
            "http" => (false, 80),
            _ => return None,
        };
        let host = parts.host.trim_matches(['[', ']']).trim_end_matches('.');
        if host.is_empty() || host.len() > LONGEST_HOST {
            return None;
        }
        let port = parts.port.unwrap_or(default_port);
        Some(Self { text: parts.text, is_secure, has_login: parts.has_login, host: host.into(), port })
    }
}

/// A URL of any scheme.
struct Parts {
    text: String,
    has_login: bool,
    host: String,
    port: Option<u16>,
}

#[cfg(target_arch = "wasm32")]
fn parse(text: &str, base: Option<&str>) -> Option<Parts> {
    let url = base.map_or_else(|| web_sys::Url::new(text), |base| web_sys::Url::new_with_base(text, base)).ok()?;
    let has_login = !url.username().is_empty() || !url.password().is_empty();
    Some(Parts { text: url.href(), has_login, host: url.hostname(), port: url.port().parse().ok() })
}

#[cfg(not(target_arch = "wasm32"))]
fn parse(text: &str, base: Option<&str>) -> Option<Parts> {
    let url = base.map_or_else(|| url::Url::parse(text), |base| url::Url::parse(base)?.join(text)).ok()?;
    let has_login = !url.username().is_empty() || url.password().is_some();
    Some(Parts { has_login, host: url.host_str()?.into(), port: url.port(), text: url.into() })
}

/// A fragment is never sent, so it makes no other page.
pub fn without_fragment(url: &str) -> &str {
    url.split_once('#').map_or(url, |(page, _)| page)
}

/// For a value in a query string.
pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

pub fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}
