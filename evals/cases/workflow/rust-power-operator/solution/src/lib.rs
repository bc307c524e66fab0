mod lexer;
mod operator;
mod parser;

#[derive(Debug, PartialEq)]
pub enum Error {
    Syntax,
    Overflow,
    DivisionByZero,
    NegativeExponent,
}

pub fn evaluate(text: &str) -> Result<i64, Error> {
    parser::evaluate(&lexer::tokens(text)?)
}
