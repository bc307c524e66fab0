use calc::{evaluate, Error};

#[test]
fn products_come_before_sums() {
    assert_eq!(evaluate("1 + 2 * -(3 - 5)"), Ok(5));
}

#[test]
fn failures_are_errors() {
    assert_eq!(evaluate("1 / 0"), Err(Error::DivisionByZero));
    assert_eq!(evaluate("1 +"), Err(Error::Syntax));
}
