//! The parts of an http or https URL. The host's parser spells a URL before it is requested; this
//! reads the result, and does not count on that spelling.

use std::net::IpAddr;

use super::address;

const LONGEST_HOST: usize = 253;

#[derive(Clone, Debug)]
pub struct Url {
    pub text: String,
    pub is_secure: bool,
    pub has_login: bool,
    /// In lower case, without brackets or a final dot.
    pub host: String,
    pub port: u16,
    /// Where the path starts in `text`.
    path_at: usize,
}

impl Url {
    /// Nothing for any other scheme.
    pub fn read(text: &str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let is_secure = scheme.eq_ignore_ascii_case("https");
        let authority = rest.split(['/', '\\', '?', '#']).next()?;
        let (host, port) = host_and_port(authority.rsplit('@').next()?);
        ((is_secure || scheme.eq_ignore_ascii_case("http")) && (1..=LONGEST_HOST).contains(&host.len())).then(|| Self {
            text: text.into(),
            is_secure,
            has_login: authority.contains('@'),
            host,
            port: port.unwrap_or(if is_secure { 443 } else { 80 }),
            path_at: text.len() - rest.len() + authority.len(),
        })
    }

    pub fn address(&self) -> Option<IpAddr> {
        address::parse(&self.host)
    }

    pub fn has_origin_of(&self, other: &Self) -> bool {
        (self.is_secure, &self.host, self.port) == (other.is_secure, &other.host, other.port)
    }

    /// Where a link on this page leads. A page has thousands, and they are only shown, so the host is not asked.
    pub fn join(&self, link: &str) -> String {
        let (origin, rest) = self.text.split_at(self.path_at);
        let own_path = rest.split(['?', '#']).next().unwrap_or_default();
        let (path, tail) = link.split_at(link.find(['?', '#']).unwrap_or(link.len()));
        if path.split('/').next().is_some_and(|first| first.contains(':')) {
            return link.into();
        }
        if path.starts_with("//") {
            return format!("http{}:{link}", if self.is_secure { "s" } else { "" });
        }
        let whole = match path.chars().next() {
            None => own_path.into(),
            Some('/') => path.into(),
            Some(_) => format!("{}/{path}", own_path.rsplit_once('/').unwrap_or_default().0),
        };
        let mut segments = Vec::new();
        for segment in whole.split('/').skip(1) {
            match segment {
                ".." => drop(segments.pop()),
                "." => {}
                _ => segments.push(segment),
            }
        }
        segments.extend((whole.ends_with("/.") || whole.ends_with("/..")).then_some(""));
        format!("{origin}/{}{tail}", segments.join("/"))
    }
}

pub fn host_and_port(text: &str) -> (String, Option<u16>) {
    let split = text.rsplit_once(':').filter(|(host, _)| host.ends_with(']') || !host.contains(':'));
    let (host, port) = split.unwrap_or((text, ""));
    (host.trim_matches(['[', ']']).trim_end_matches('.').to_lowercase(), port.parse().ok())
}

/// A fragment is never sent, so it makes no other page.
pub fn without_fragment(url: &str) -> &str {
    url.split_once('#').map_or(url, |(page, _)| page)
}

/// For a value in a query string.
pub fn encode(text: &str) -> String {
    let spelt = |byte: u8| if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("%{byte:02X}") };
    text.bytes().map(spelt).collect()
}

pub fn decode(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let escaped = piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(escaped.unwrap_or(b'%'));
        bytes.extend(piece.bytes().skip(if escaped.is_some() { 2 } else { 0 }));
    }
    String::from_utf8_lossy(&bytes).into()
}

#[cfg(test)]
mod tests {
    use super::Url;

    #[test]
    fn links_become_absolute() {
        let page = Url::read("https://a.example/docs/v1/page.html?x=1/2#top").unwrap();
        for (link, absolute) in [
            ("next.html", "https://a.example/docs/v1/next.html"),
            ("../v2/./?q=a:b", "https://a.example/docs/v2/?q=a:b"),
            ("../../../../up", "https://a.example/up"),
            ("..", "https://a.example/docs/"),
            ("/wiki/File:a.png", "https://a.example/wiki/File:a.png"),
            ("?x=2", "https://a.example/docs/v1/page.html?x=2"),
            ("//b.example/c", "https://b.example/c"),
            ("mailto:a@b.example", "mailto:a@b.example"),
        ] {
            assert_eq!(page.join(link), absolute);
        }
        assert_eq!(Url::read("http://a.example").unwrap().join("b"), "http://a.example/b");
    }
}
