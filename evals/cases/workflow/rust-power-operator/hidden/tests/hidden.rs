use calc::{evaluate, Error};

#[test]
fn precedence_and_associativity() {
    for (text, value) in [
        ("2^3^2", 512),
        ("-2^2", -4),
        ("(-2)^2", 4),
        ("2*3^2", 18),
        ("2^3*2", 16),
        ("3*-2^2", -12),
        ("2^--3", 8),
        ("2^-0", 1),
        ("0^0", 1),
        ("8/2/2-1-1", 0),
    ] {
        assert_eq!(evaluate(text), Ok(value), "{text}");
    }
}

#[test]
fn overflow_only_when_the_result_does_not_fit() {
    for (text, value) in [
        ("(-2)^63", i64::MIN),
        ("1^5000000000", 1),
        ("0^4294967296", 0),
        ("(-1)^5000000001", -1),
        ("(-1)^5000000000", 1),
    ] {
        assert_eq!(evaluate(text), Ok(value), "{text}");
    }
    assert_eq!(evaluate("2^63"), Err(Error::Overflow));
    assert_eq!(evaluate("2^4294967296"), Err(Error::Overflow));
}

#[test]
fn bad_powers() {
    for text in ["2^-1", "1^(1-2)", "2^-1^2"] {
        assert_eq!(evaluate(text), Err(Error::NegativeExponent), "{text}");
    }
    for text in ["2^", "^2", "2^^2"] {
        assert_eq!(evaluate(text), Err(Error::Syntax), "{text}");
    }
}
