use crate::Error;

pub fn apply(symbol: char, left: i64, right: i64) -> Result<i64, Error> {
    let result = match symbol {
        '+' => left.checked_add(right),
        '-' => left.checked_sub(right),
        '*' => left.checked_mul(right),
        '/' if right == 0 => return Err(Error::DivisionByZero),
        '/' => left.checked_div(right),
        '^' if right < 0 => return Err(Error::NegativeExponent),
        // Past 64, only the powers of 0, 1 and -1 fit, and they depend on parity alone.
        '^' => left.checked_pow(right.min(64 + right % 2) as u32),
        _ => return Err(Error::Syntax),
    };
    result.ok_or(Error::Overflow)
}
