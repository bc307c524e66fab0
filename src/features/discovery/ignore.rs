//! The rules of `.gitignore` files. Like git, it matches bytes.

use std::ops::RangeInclusive;
use std::rc::Rc;

/// The pairs of ends of each class such as `[:digit:]`.
const CLASSES: &[(&str, &[u8])] = &[
    ("[:alnum:]", b"09AZaz"),
    ("[:alpha:]", b"AZaz"),
    ("[:blank:]", b"  \t\t"),
    ("[:cntrl:]", b"\0\x1f\x7f\x7f"),
    ("[:digit:]", b"09"),
    ("[:graph:]", b"!~"),
    ("[:lower:]", b"az"),
    ("[:print:]", b" ~"),
    ("[:punct:]", b"!/:@[`{~"),
    ("[:space:]", b"  \t\n\r\r"),
    ("[:upper:]", b"AZ"),
    ("[:xdigit:]", b"09AFaf"),
];

/// Those of one file, and of the files above it.
pub struct Rules {
    above: Option<Rc<Rules>>,
    folder_bytes: usize,
    rules: Vec<Rule>,
}

struct Rule {
    is_negated: bool,
    is_for_folders: bool,
    names: Pattern<Pattern<ByteSet>>,
}

/// Nothing stands for a wildcard: `**` among names, and `*` among bytes.
type Pattern<T> = Vec<Option<T>>;

struct ByteSet {
    is_negated: bool,
    ranges: Vec<RangeInclusive<u8>>,
}

impl Rules {
    pub fn read(above: Option<Rc<Self>>, folder: &str, text: &str) -> Rc<Self> {
        Rc::new(Self { above, folder_bytes: folder.len(), rules: text.lines().filter_map(Rule::read).collect() })
    }

    /// The last rule that fits decides, in the nearest file that has one.
    pub fn ignore(&self, file: &str, is_folder: bool) -> bool {
        let names: Vec<&str> = file[self.folder_bytes..].split('/').collect();
        let fits_byte = |set: &ByteSet, byte: &u8| set.ranges.iter().any(|it| it.contains(byte)) != set.is_negated;
        let fits_name = |pattern: &Pattern<ByteSet>, name: &&str| fits(pattern, name.as_bytes(), fits_byte);
        let applies = |rule: &&Rule| (is_folder || !rule.is_for_folders) && fits(&rule.names, &names, fits_name);
        match self.rules.iter().rfind(applies) {
            Some(rule) => !rule.is_negated,
            None => self.above.as_ref().is_some_and(|above| above.ignore(file, is_folder)),
        }
    }
}

impl Rule {
    /// Nothing for a comment, or for a pattern that is malformed and so fits no path.
    fn read(line: &str) -> Option<Self> {
        let trimmed = line.trim_end_matches(' ');
        let keeps_space = (trimmed.len() - trimmed.trim_end_matches('\\').len()) % 2;
        let line = line.get(..trimmed.len() + keeps_space).filter(|line| !line.starts_with('#'))?;
        let (is_negated, line) = line.strip_prefix('!').map_or((false, line), |rest| (true, rest));
        let (is_for_folders, line) = line.strip_suffix('/').map_or((false, line), |rest| (true, rest));
        let mut names = if line.contains('/') { Vec::new() } else { vec![None] };
        for name in line.strip_prefix('/').unwrap_or(line).split('/') {
            let is_any_depth = name.len() > 1 && name.bytes().all(|byte| byte == b'*');
            names.push(if is_any_depth { None } else { Some(read_name(name.as_bytes())?) });
        }
        // `a/**` is what is in `a`, and not `a` itself.
        if matches!(names.last(), Some(None)) {
            names.push(Some(vec![None]));
        }
        Some(Self { is_negated, is_for_folders, names })
    }
}

fn read_name(mut rest: &[u8]) -> Option<Pattern<ByteSet>> {
    let mut pattern = Vec::new();
    while let Some(&first) = rest.first() {
        if b"*?[".contains(&first) {
            rest = &rest[1..];
        }
        pattern.push(match first {
            b'*' => None,
            b'?' => Some(ByteSet { is_negated: true, ranges: Vec::new() }),
            b'[' => Some(read_set(&mut rest)?),
            _ => read_byte(&mut rest).map(|byte| Some(ByteSet { is_negated: false, ranges: vec![byte..=byte] }))?,
        });
    }
    Some(pattern)
}

fn read_set(rest: &mut &[u8]) -> Option<ByteSet> {
    let mut set = ByteSet { is_negated: matches!(rest, [b'!' | b'^', ..]), ranges: Vec::new() };
    *rest = &rest[usize::from(set.is_negated)..];
    // A bracket that comes first is a member.
    while set.ranges.is_empty() || rest.first() != Some(&b']') {
        if let Some((name, ends)) = CLASSES.iter().find(|(name, _)| rest.starts_with(name.as_bytes())) {
            set.ranges.extend(ends.chunks(2).map(|pair| pair[0]..=pair[1]));
            *rest = &rest[name.len()..];
            continue;
        }
        let low = read_byte(rest)?;
        set.ranges.push(low..=low);
        if matches!(rest, [b'-', high, ..] if *high != b']') {
            *rest = &rest[1..];
            set.ranges.push(low..=read_byte(rest)?);
        }
    }
    *rest = &rest[1..];
    Some(set)
}

fn read_byte(rest: &mut &[u8]) -> Option<u8> {
    let (byte, after) = rest.strip_prefix(b"\\").unwrap_or(rest).split_first()?;
    *rest = after;
    Some(*byte)
}

/// It goes back only to the last wildcard, so that no pattern takes exponential time.
fn fits<P, T>(pattern: &[Option<P>], items: &[T], fits_one: impl Fn(&P, &T) -> bool) -> bool {
    let (mut at_pattern, mut at_item, mut retry) = (0, 0, None);
    while let Some(item) = items.get(at_item) {
        match (pattern.get(at_pattern), retry) {
            (Some(None), _) => (at_pattern, retry) = (at_pattern + 1, Some((at_pattern, at_item + 1))),
            (Some(Some(wanted)), _) if fits_one(wanted, item) => (at_pattern, at_item) = (at_pattern + 1, at_item + 1),
            (_, Some(wildcard)) => (at_pattern, at_item) = wildcard,
            (_, None) => return false,
        }
    }
    pattern[at_pattern..].iter().all(Option::is_none)
}
