use crate::Error;

pub fn milliseconds(unit: &str) -> Result<u64, Error> {
    match &unit[..1] {
        "d" => Ok(86_400_000),
        "h" => Ok(3_600_000),
        "m" => Ok(60_000),
        "s" => Ok(1_000),
        _ => Err(Error::UnknownUnit(unit.into())),
    }
}
