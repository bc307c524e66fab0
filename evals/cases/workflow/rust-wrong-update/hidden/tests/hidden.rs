use updater::{next_update, Channel};

#[test]
fn versions_are_ordered() {
    let oldest_first = [
        "1.10.0",
        "2.0.0-9",
        "2.0.0-10",
        "2.0.0-1a",
        "2.0.0-RC",
        "2.0.0-beta",
        "2.0.0-beta.9",
        "2.0.0-beta.10",
        "2.0.0-beta.x",
        "2.0.0-beta-10",
        "2.0.0-beta-9",
        "2.0.0-rc.1",
        "2.0.0",
        "2.0.1-alpha",
    ];
    for (at, older) in oldest_first.iter().enumerate() {
        for newer in &oldest_first[at + 1..] {
            assert_eq!(next_update(older, &[newer], Channel::Beta), Some(*newer), "from {older}");
            assert_eq!(next_update(newer, &[older], Channel::Beta), None, "from {newer}");
        }
    }
}

#[test]
fn the_build_plays_no_part() {
    assert_eq!(next_update("1.0.0+1", &["1.0.0+2", "1.0.0"], Channel::Beta), None);
    assert_eq!(next_update("1.0.0-rc.1", &["1.0.0-rc.1+2"], Channel::Beta), None);
    assert_eq!(next_update("1.0.0", &["1.1.0+linux-arm", "1.2.0-rc+1"], Channel::Stable), Some("1.1.0+linux-arm"));
}

#[test]
fn other_entries_are_skipped() {
    assert_eq!(next_update("1.0.0", &["2.0", "3.0.0.0", "latest", "1.0.1"], Channel::Beta), Some("1.0.1"));
}
