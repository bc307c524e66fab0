#[derive(Debug, PartialEq)]
pub enum Error {
    UnknownAccount(u32),
    InsufficientFunds,
    Overflow,
}
