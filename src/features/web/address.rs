//! Which IP addresses are not on the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::named_enum;

named_enum! {
    pub enum Inside { Loopback = "loopback", Private = "private", LinkLocal = "link-local", Reserved = "reserved" }
}

/// An address as a resolver gives it, which names the interface of a link-local one after a percent sign.
pub fn parse(text: &str) -> Option<IpAddr> {
    text.split('%').next()?.parse().ok()
}

/// The IPv4 address that an IPv6 one is translated or tunnelled to, or else the address itself.
pub fn destination(address: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = address else { return address };
    match v6.segments() {
        // Mapped, NAT64 and 6to4.
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into()
        }
        _ => address,
    }
}

/// Nothing for a public address.
pub fn inside(address: IpAddr) -> Option<Inside> {
    match destination(address) {
        IpAddr::V4(v4) => match v4.octets() {
            [127, ..] => Some(Inside::Loopback),
            [10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] => Some(Inside::Private),
            [169, 254, ..] => Some(Inside::LinkLocal),
            [0 | 224.., ..] | [192, 0, 0 | 2, _] | [198, 18 | 19, ..] | [198, 51, 100, _] | [203, 0, 113, _] => {
                Some(Inside::Reserved)
            }
            _ => None,
        },
        IpAddr::V6(Ipv6Addr::LOCALHOST) => Some(Inside::Loopback),
        IpAddr::V6(v6) => match v6.segments() {
            [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] => Some(Inside::Private),
            [0xfe80..=0xfebf, ..] => Some(Inside::LinkLocal),
            // Teredo and other protocols' own addresses, and those for documentation.
            [0x2001, 0..=0x1ff | 0xdb8, ..] => Some(Inside::Reserved),
            [0x2000..=0x3ffe, ..] => None,
            _ => Some(Inside::Reserved),
        },
    }
}

/// Whether the two have their first `bits` in common.
pub fn is_in_range(address: IpAddr, start: IpAddr, bits: u32) -> bool {
    match (address, start) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros() >= bits.min(32),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros() >= bits.min(128),
        _ => false,
    }
}
