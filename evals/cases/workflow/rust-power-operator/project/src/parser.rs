use crate::{lexer::Token, operator::apply, Error};

pub fn evaluate(mut tokens: &[Token]) -> Result<i64, Error> {
    let value = sum(&mut tokens)?;
    tokens.is_empty().then_some(value).ok_or(Error::Syntax)
}

fn take(tokens: &mut &[Token], symbols: &str) -> Option<char> {
    let symbol = symbols.chars().find(|&symbol| tokens.first() == Some(&Token::Symbol(symbol)))?;
    *tokens = &tokens[1..];
    Some(symbol)
}

fn sum(tokens: &mut &[Token]) -> Result<i64, Error> {
    let mut value = product(tokens)?;
    while let Some(symbol) = take(tokens, "+-") {
        value = apply(symbol, value, product(tokens)?)?;
    }
    Ok(value)
}

fn product(tokens: &mut &[Token]) -> Result<i64, Error> {
    let mut value = atom(tokens)?;
    while let Some(symbol) = take(tokens, "*/") {
        value = apply(symbol, value, atom(tokens)?)?;
    }
    Ok(value)
}

fn atom(tokens: &mut &[Token]) -> Result<i64, Error> {
    let (&first, rest) = tokens.split_first().ok_or(Error::Syntax)?;
    *tokens = rest;
    match first {
        Token::Number(value) => Ok(value),
        Token::Symbol('-') => apply('-', 0, atom(tokens)?),
        Token::Symbol('(') => {
            let value = sum(tokens)?;
            take(tokens, ")").map(|_| value).ok_or(Error::Syntax)
        }
        Token::Symbol(_) => Err(Error::Syntax),
    }
}
