//! Which hosts may be reached, and through which proxy. All of it is pure.

use std::collections::BTreeMap;
use std::net::IpAddr;

use super::address::{self, Inside};
use super::settings::WebConfig;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::base::url::Url;

/// As in Pi, the first that is set counts, and https falls back on the proxy for http.
pub const PROXY_VARIABLES: [&str; 4] = ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"];
pub const NO_PROXY_VARIABLES: [&str; 2] = ["no_proxy", "NO_PROXY"];

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Forbidden {
    #[error("web.denyHosts blocks {0}")]
    Denied(String),
    #[error("{0} is at a {1} address, and only the user can allow that, in web.allowHosts")]
    NotPublic(String, Inside),
    #[error("{0} is not a public name, and only the user can allow that, in web.allowHosts")]
    NotPublicName(String),
}

/// One entry of a list of hosts.
struct Pattern {
    host: String,
    port: Option<u16>,
    /// Whether it began with `*` or a dot.
    is_wild: bool,
    /// The length of a range of addresses.
    bits: Option<u32>,
    /// Whether all of the entry was understood.
    is_sound: bool,
}

impl Pattern {
    fn read(entry: &str) -> Self {
        // People paste whole URLs.
        let (scheme, entry) = entry.trim().split_once("://").unwrap_or(("", entry.trim()));
        let (place, after) = entry.split_once('/').unwrap_or((entry, ""));
        let (name, is_wild) = (place.trim_start_matches(['*', '.']), place.starts_with(['*', '.']));
        let (host, port) = host_and_port(name);
        let bits = if scheme.is_empty() { after.parse().ok() } else { None };
        let is_name = host.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it) || !it.is_ascii());
        // The parser turns a name into punycode, and an IPv4 address into four decimal numbers.
        let host = match Url::read(&format!("http://{host}")) {
            Some(url) if is_name => url.host,
            _ => host,
        };
        let address = address::parse(&host);
        let has_bad_port = port.is_none() && (name.contains("]:") || name.matches(':').count() == 1);
        let most_bits = address.map(|it| if it.is_ipv4() { 32 } else { 128 });
        // A path would seem to narrow the entry. In a pasted URL it is plain that it does not.
        let has_bad_end = scheme.is_empty() && !after.is_empty() && (bits.is_none() || bits > most_bits);
        let is_sound = (address.is_some() || is_name) && (is_wild || !host.is_empty()) && !has_bad_port && !has_bad_end;
        Self { host, port, is_wild, bits, is_sound }
    }

    fn has_port(&self, url: &Url) -> bool {
        self.port.is_none_or(|port| port == url.port)
    }

    fn has_address(&self, url: &Url, address: IpAddr) -> bool {
        let has = |start, address| address::is_in_range(address, start, self.bits.unwrap_or(u32::MAX));
        let start = address::parse(&self.host);
        self.has_port(url)
            && start.is_some_and(|start| has(start, address) || has(start, address::destination(address)))
    }

    fn has_host(&self, url: &Url, with_subdomains: bool) -> bool {
        let is_named = match url.host.strip_suffix(&self.host) {
            _ if self.host.is_empty() => self.is_wild,
            Some(before) => before.is_empty() || (before.ends_with('.') && (with_subdomains || self.is_wild)),
            None => false,
        };
        (is_named && self.has_port(url)) || url.address().is_some_and(|address| self.has_address(url, address))
    }
}

/// Splits an entry, in which an IPv6 address may lack its brackets.
fn host_and_port(text: &str) -> (String, Option<u16>) {
    let split = text.rsplit_once(':').filter(|(host, _)| host.ends_with(']') || !host.contains(':'));
    let (host, port) = split.unwrap_or((text, ""));
    (host.trim_matches(['[', ']']).trim_end_matches('.').to_lowercase(), port.parse().ok())
}

pub struct Rules {
    allowed: Vec<Pattern>,
    denied: Vec<Pattern>,
}

impl Rules {
    pub fn new(allowed: &[String], denied: &[String]) -> Self {
        let read = |entries: &[String]| entries.iter().map(|entry| Pattern::read(entry)).collect::<Vec<_>>();
        let mut allowed = read(allowed);
        // What is unclear allows nothing, and denies as much as can be made out.
        allowed.retain(|pattern| pattern.is_sound);
        Self { allowed, denied: read(denied) }
    }

    pub fn denies(&self, url: &Url) -> bool {
        self.denied.iter().any(|pattern| pattern.has_host(url, true))
    }

    pub fn allows_by_name(&self, url: &Url) -> bool {
        self.allowed.iter().any(|pattern| pattern.has_host(url, false))
    }

    /// For a name whose addresses only the proxy knows. It must be below one of the internet's top-level domains.
    pub fn check_unresolved(&self, url: &Url) -> Result<(), Forbidden> {
        // No site is below `arpa`, but home networks are.
        let is_public = url.host.rsplit_once('.').is_some_and(|(_, top)| top != "arpa" && tld::exist(top));
        if is_public || self.allows_by_name(url) { Ok(()) } else { Err(Forbidden::NotPublicName(url.host.clone())) }
    }

    /// `resolved` is what its name stands for, as far as that is known. One bad address forbids them all.
    pub fn check(&self, url: &Url, resolved: &[IpAddr]) -> Result<(), Forbidden> {
        let addresses = || resolved.iter().copied().chain(url.address());
        if self.denies(url) || addresses().any(|address| self.denied.iter().any(|it| it.has_address(url, address))) {
            return Err(Forbidden::Denied(url.host.clone()));
        }
        if self.allows_by_name(url) {
            return Ok(());
        }
        let is_in_allowed_range =
            |address: &IpAddr| self.allowed.iter().any(|it| it.bits.is_some() && it.has_address(url, *address));
        let by_name = (url.host.rsplit('.').next() == Some("localhost")).then_some(Inside::Loopback);
        match by_name.or(addresses().filter(|address| !is_in_allowed_range(address)).find_map(address::inside)) {
            Some(inside) => Err(Forbidden::NotPublic(url.host.clone(), inside)),
            None => Ok(()),
        }
    }
}

/// One for each entry of the two lists that is no host.
pub fn host_problems(config: &WebConfig) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    for (setting, entries, effect) in [
        ("web.allowHosts", &config.allow_hosts, "allows nothing"),
        ("web.denyHosts", &config.deny_hosts, "may not block what you mean"),
    ] {
        for entry in entries.iter().filter(|entry| !Pattern::read(entry).is_sound) {
            let advice = "Write one to an entry, as in wiki.corp, localhost:3000, *.corp or 10.0.0.0/8.";
            let message = format!("\"{}\" is not a host, so it {effect}. {advice}", text::one_line(entry, 60));
            problems.push(Diagnostic::new(setting, message));
        }
    }
    problems
}

/// The variable that names the proxy for this URL, if it has one.
pub fn proxy_variable(url: &Url, variables: &BTreeMap<String, String>) -> Option<&'static str> {
    let exceptions = NO_PROXY_VARIABLES.iter().find_map(|name| variables.get(*name)).map_or("", String::as_str);
    let is_direct = exceptions.split([',', ' ']).any(|entry| Pattern::read(entry).has_host(url, true));
    let mut names = PROXY_VARIABLES.into_iter().skip(if url.is_secure { 0 } else { 2 });
    names.find(|name| !is_direct && variables.contains_key(*name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(allowed: &[&str], denied: &[&str], url: &str, resolved: &[&str]) -> &'static str {
        let owned = |entries: &[&str]| entries.iter().map(|entry| entry.to_string()).collect::<Vec<_>>();
        let resolved: Vec<IpAddr> = resolved.iter().map(|text| address::parse(text).unwrap()).collect();
        match Rules::new(&owned(allowed), &owned(denied)).check(&Url::read(url).unwrap(), &resolved) {
            Ok(()) => "open",
            Err(Forbidden::Denied(_)) => "denied",
            Err(Forbidden::NotPublic(_, inside)) => inside.name(),
            Err(Forbidden::NotPublicName(_)) => "not a public name",
        }
    }

    #[test]
    fn a_host_is_judged_however_it_is_spelt() {
        for (expected, hosts) in [
            ("loopback", "127.0.0.1 127.1 127.0.1 2130706433 0x7f000001 0X7F.1 0177.0.0.01 017700000001 127.9.9.9."),
            ("loopback", "[::1] [0:0:0:0:0:0:0:1]:8080 [::ffff:127.0.0.1] [::FFFF:7f00:1] [2002:7f00:1::]"),
            ("loopback", "localhost LocalHost. app.localhost:3000 a.example@localhost a.example:80@x@127.0.0.1"),
            ("loopback", r"127.0.0.1\@a.example 127.0.0.1#@a.example 127.0.0.1?@a.example"),
            ("private", "10.0.0.1 172.16.0.1 172.31.255.255 192.168.257 100.64.0.1 100.127.255.255"),
            ("private", "[fc00::1] [fd12:3456::1] [fec0::1] [64:ff9b::10.0.0.1] [2002:c0a8:101::1]"),
            ("link-local", "169.254.0.7 0xa9fe0007 [fe80::1] [febf::1] [64:ff9b::a9fe:7]"),
            ("reserved", "0 0x 0.0.0.0 0.1.2.3 224.0.0.1 255.255.255.255 198.18.0.1 192.0.0.8 203.0.113.5"),
            ("reserved", "[::] [ff02::1] [::127.0.0.1] [::ffff:0:10.0.0.1] [64:ff9b:1::1] [2001::1] [2001:db8::1]"),
            ("open", "a.example 8.8.8.8 172.15.0.1 172.32.0.1 100.63.0.1 100.128.0.1 169.253.0.1 223.1.1.1"),
            ("open", "[2606:4700::1] [::ffff:8.8.8.8] [64:ff9b::8.8.8.8] [2002:808:808::]"),
            ("open", "localhost.example notlocalhost 127.0.0.1.example localhost@a.example"),
        ] {
            for host in hosts.split(' ') {
                assert_eq!(verdict(&[], &[], &format!("HTTP://{host}/x"), &[]), expected, "{host}");
            }
        }
    }

    #[test]
    fn one_address_inside_forbids_a_name() {
        assert_eq!(verdict(&[], &[], "https://a.example/", &["8.8.8.8", "2606:4700::1"]), "open");
        assert_eq!(verdict(&[], &[], "https://a.example/", &["8.8.8.8", "10.0.0.1"]), "private");
        assert_eq!(verdict(&[], &[], "https://a.example/", &["fe80::1%eth0"]), "link-local");
    }

    #[test]
    fn allowing_is_exact_unless_it_says_otherwise() {
        for (entry, url, expected) in [
            ("Wiki.Corp", "http://wiki.corp./", "open"),
            ("wiki.corp", "http://a.wiki.corp/", "private"),
            ("*.corp", "http://a.wiki.corp/", "open"),
            ("*.corp", "http://evilcorp/", "private"),
            ("http://wiki.corp:8080/start", "http://wiki.corp:8080/", "open"),
            ("wiki.corp:8080", "http://wiki.corp/", "private"),
            ("10.0.0.1", "http://0xa.1/", "open"),
            ("10.0.0.1", "http://a.example/", "private"),
            ("http://10.0.0.9/8", "http://10.0.0.1/", "private"),
            ("10.0.0.0/24", "http://a.example/", "open"),
            ("10.0.1.0/24", "http://a.example/", "private"),
            ("::1", "http://[::1]:3000/", "open"),
            ("", "http://wiki.corp/", "private"),
            ("wiki.corp:80800", "http://wiki.corp/", "private"),
            ("wiki.corp/public", "http://wiki.corp/", "private"),
            ("10.0.0.1/33", "http://10.0.0.1/", "private"),
        ] {
            assert_eq!(verdict(&[entry], &[], url, &["10.0.0.1"]), expected, "{entry} and {url}");
        }
    }

    #[test]
    fn denying_covers_subdomains_and_addresses_and_wins() {
        for (entry, url, expected) in [
            ("a.example", "https://WWW.A.example./", "denied"),
            ("a.example", "https://ba.example/", "open"),
            ("*.Bücher.example", "https://www.bücher.example/", "denied"),
            ("0x9.1", "https://9.0.0.1/", "denied"),
            ("8.8.8.8", "https://a.example/", "denied"),
            ("9.9.0.0/16", "https://[::ffff:9.9.9.9]/", "denied"),
            ("*", "https://a.example/", "denied"),
        ] {
            assert_eq!(verdict(&["*"], &[entry], url, &["8.8.8.8"]), expected, "{entry} and {url}");
        }
    }

    #[test]
    fn an_entry_that_is_no_host_is_told() {
        let problems =
            |entry: &str| host_problems(&WebConfig { deny_hosts: vec![entry.into()], ..WebConfig::default() });
        for sound in "a.example|*|.corp|bücher.test:80|my_host/|https://a.example/x|::1|[::1]:80|fd00::/64".split('|')
        {
            assert_eq!(problems(sound), [], "{sound}");
        }
        for wrong in
            "|a.example, b.example|a.*.example|a.example:http|[::1]:x|a.example/docs|a.example/8|10.0.0.*".split('|')
        {
            assert_eq!(problems(wrong).len(), 1, "{wrong}");
        }
    }

    #[test]
    fn a_proxy_is_chosen_by_scheme_and_exceptions() {
        let chosen = |url, variables: &[(&str, &str)]| {
            let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
            proxy_variable(&Url::read(url).unwrap(), &variables)
        };
        let both = [("HTTP_PROXY", "set"), ("HTTPS_PROXY", "set"), ("NO_PROXY", ".corp, b.example:8443 10.0.0.0/8")];
        assert_eq!(chosen("https://b.example/", &both), Some("HTTPS_PROXY"));
        assert_eq!(chosen("http://b.example/", &both), Some("HTTP_PROXY"));
        assert_eq!(chosen("https://b.example/", &both[..1]), Some("HTTP_PROXY"));
        assert_eq!(chosen("http://b.example/", &both[1..]), None);
        for direct in ["https://wiki.corp/", "https://www.b.example:8443/", "http://10.1.2.3/"] {
            assert_eq!(chosen(direct, &both), None, "{direct}");
        }
    }
}
