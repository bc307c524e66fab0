use crate::version::Version;

#[derive(Clone, Copy, PartialEq)]
pub enum Channel {
    Stable,
    Beta,
}

pub fn next_update<'a>(installed: &str, published: &[&'a str], channel: Channel) -> Option<&'a str> {
    let installed = Version::parse(installed)?;
    published
        .iter()
        .filter_map(|&text| Some((Version::parse(text)?, text)))
        .filter(|(version, _)| *version > installed && (channel == Channel::Beta || !version.is_prerelease()))
        .max()
        .map(|(_, text)| text)
}
