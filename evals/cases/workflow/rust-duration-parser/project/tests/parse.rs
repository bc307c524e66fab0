use durations::{parse, Error};

#[test]
fn parts_add_up() {
    assert_eq!(parse("1h 30m"), Ok(5_400_000));
}

#[test]
fn a_number_needs_a_unit() {
    assert_eq!(parse("15"), Err(Error::MissingUnit));
}
