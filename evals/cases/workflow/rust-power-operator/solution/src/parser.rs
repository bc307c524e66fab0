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
    let mut value = factor(tokens)?;
    while let Some(symbol) = take(tokens, "*/") {
        value = apply(symbol, value, factor(tokens)?)?;
    }
    Ok(value)
}

fn factor(tokens: &mut &[Token]) -> Result<i64, Error> {
    if take(tokens, "-").is_some() {
        return apply('-', 0, factor(tokens)?);
    }
    let base = atom(tokens)?;
    match take(tokens, "^") {
        Some(symbol) => apply(symbol, base, factor(tokens)?),
        None => Ok(base),
    }
}

fn atom(tokens: &mut &[Token]) -> Result<i64, Error> {
    let (&first, rest) = tokens.split_first().ok_or(Error::Syntax)?;
    *tokens = rest;
    match first {
        Token::Number(value) => Ok(value),
        Token::Symbol('(') => {
            let value = sum(tokens)?;
            take(tokens, ")").map(|_| value).ok_or(Error::Syntax)
        }
        Token::Symbol(_) => Err(Error::Syntax),
    }
}
