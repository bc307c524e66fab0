use crate::Error;

pub fn milliseconds(unit: &str) -> Result<u64, Error> {
    match unit {
        "" => Err(Error::MissingUnit),
        "d" => Ok(86_400_000),
        "h" => Ok(3_600_000),
        "m" => Ok(60_000),
        "s" => Ok(1_000),
        "ms" => Ok(1),
        _ => Err(Error::UnknownUnit(unit.into())),
    }
}
