mod error;
mod unit;

pub use error::Error;

pub fn parse(text: &str) -> Result<u64, Error> {
    let mut rest = match text.trim() {
        "" => return Err(Error::Empty),
        "0" => return Ok(0),
        trimmed => trimmed,
    };
    let (mut total, mut previous) = (0, u64::MAX);
    while !rest.is_empty() {
        let number = take_until(&mut rest, |c| !c.is_ascii_digit());
        if number.is_empty() {
            return Err(Error::ExpectedNumber);
        }
        let size = unit::milliseconds(take_until(&mut rest, |c| c.is_ascii_digit() || c.is_whitespace()))?;
        if size >= previous {
            return Err(Error::OutOfOrder);
        }
        let count = number.parse::<u64>().ok();
        total = count.and_then(|count| count.checked_mul(size)?.checked_add(total)).ok_or(Error::Overflow)?;
        previous = size;
        rest = rest.trim_start();
    }
    Ok(total)
}

fn take_until<'a>(rest: &mut &'a str, stop: fn(char) -> bool) -> &'a str {
    let (taken, after) = rest.split_at(rest.find(stop).unwrap_or(rest.len()));
    *rest = after;
    taken
}
