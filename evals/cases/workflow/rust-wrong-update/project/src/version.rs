#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    numbers: [u64; 3],
    suffix: Option<String>,
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split(['-', '+']);
        let numbers: Vec<u64> = parts.next()?.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        Some(Self { numbers: numbers.try_into().ok()?, suffix: parts.next().map(String::from) })
    }

    pub fn is_prerelease(&self) -> bool {
        self.suffix.is_some()
    }
}
