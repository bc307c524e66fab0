use updater::{next_update, Channel};

#[test]
fn the_newest_version_of_the_channel_is_offered() {
    let published = ["1.9.0", "1.10.0", "2.0.0-rc.1", "nightly"];
    assert_eq!(next_update("1.2.0", &published, Channel::Stable), Some("1.10.0"));
    assert_eq!(next_update("1.2.0", &published, Channel::Beta), Some("2.0.0-rc.1"));
}
