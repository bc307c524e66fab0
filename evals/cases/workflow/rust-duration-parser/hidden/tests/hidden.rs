use durations::{parse, Error};

#[test]
fn durations_are_read() {
    for (text, value) in [
        ("250ms", 250),
        ("1d1h1m1s1ms", 90_061_001),
        ("\t1m \n 05s\u{a0}", 65_000),
        (" 0 ", 0),
        ("0s", 0),
        ("18446744073709551615ms", u64::MAX),
    ] {
        assert_eq!(parse(text), Ok(value), "{text}");
    }
}

#[test]
fn each_fault_has_its_error() {
    let unknown = |unit: &str| Error::UnknownUnit(unit.into());
    for (text, error) in [
        (" \t", Error::Empty),
        ("+5s", Error::ExpectedNumber),
        ("1h m", Error::ExpectedNumber),
        ("５s", Error::ExpectedNumber),
        ("5 s", Error::MissingUnit),
        ("1h0", Error::MissingUnit),
        ("00", Error::MissingUnit),
        ("5µs", unknown("µs")),
        ("5min", unknown("min")),
        ("5S", unknown("S")),
        ("1.5h", unknown(".")),
        ("1s1s", Error::OutOfOrder),
        ("0ms 1s 5x", Error::OutOfOrder),
        ("18446744073709551616ms", Error::Overflow),
        ("999999999999999d", Error::Overflow),
        ("1s 18446744073709551615ms", Error::Overflow),
    ] {
        assert_eq!(parse(text), Err(error), "{text}");
    }
}
