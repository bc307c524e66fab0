#[derive(Debug, PartialEq)]
pub enum Error {
    Empty,
    ExpectedNumber,
    MissingUnit,
    UnknownUnit(String),
    OutOfOrder,
    Overflow,
}
