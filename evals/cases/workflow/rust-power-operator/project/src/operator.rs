use crate::Error;

pub fn apply(symbol: char, left: i64, right: i64) -> Result<i64, Error> {
    let result = match symbol {
        '+' => left.checked_add(right),
        '-' => left.checked_sub(right),
        '*' => left.checked_mul(right),
        '/' if right == 0 => return Err(Error::DivisionByZero),
        '/' => left.checked_div(right),
        _ => return Err(Error::Syntax),
    };
    result.ok_or(Error::Overflow)
}
