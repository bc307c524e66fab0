mod error;
mod unit;

pub use error::Error;

pub fn parse(text: &str) -> Result<u64, Error> {
    if text.is_empty() {
        return Err(Error::Empty);
    }
    let mut total = 0;
    for part in text.split(' ') {
        let (number, unit) = part.split_at(part.find(char::is_alphabetic).ok_or(Error::MissingUnit)?);
        total += number.parse::<u64>().unwrap() * unit::milliseconds(unit)?;
    }
    Ok(total)
}
