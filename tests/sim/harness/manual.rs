//! Finds the manual's examples, and compares output with them.

use std::fs;
use std::path::Path;

pub fn page(file: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap().replace("\r\n", "\n")
}

/// The text of the fenced block with this name.
pub fn example(name: &str) -> String {
    let docs = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap().map(|entry| entry.unwrap().path());
    let manual: String = docs.filter(|file| file.is_file()).chain(["README.md".into()]).map(page).collect();
    let blocks = manual.split("\n```").filter_map(|block| block.split_once('\n'));
    let found: Vec<_> = blocks.filter(|(info, _)| info.split(' ').nth(1) == Some(name)).collect();
    assert_eq!(found.len(), 1, "the manual must have one example named {name}");
    found[0].1.into()
}

/// An ellipsis in the example stands for any text.
#[track_caller]
pub fn assert_reads_as(text: &str, example: &str) {
    example.split('…').fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is not in its place in:\n{text}")).1
    });
}
