//! The files that an answer cites, held against the tree and against what the step has seen.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::path;
use crate::features::workspace;
use crate::host::Host;
use crate::host::files::EntryKind;
use crate::kernel::layout::Layout;
use crate::named_enum;

const MAX_CITATIONS: usize = 200;
const MAX_COUNTED_BYTES: u64 = 8 << 20;
/// Without a folder or a line, only these tell `main.rs` from `user.name`.
const FILE_ENDINGS: &str = "c cc cpp cs css csv dart ex go h hpp html java js json jsx kt lua md mjs php py rb rs scala sh sql svelte swift toml ts tsx txt vue xml yaml yml zig";

named_enum! {
    pub enum Finding { Missing = "missing", NoSuchLine = "no such line", Unread = "unread" }
}

/// A citation that does not hold. It is journaled, so it is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Citation {
    pub cited: String,
    pub finding: Finding,
}

/// What a step knows of.
pub struct KnownFiles<'a> {
    /// The tree that it worked in.
    pub layout: &'a Layout,
    /// Whether its calls or their results have named this.
    pub has_seen: &'a dyn Fn(&str) -> bool,
}

/// Each cited path, with the highest line that is cited in it.
pub fn cited(answer: &str) -> BTreeMap<&str, Option<usize>> {
    let mut found: BTreeMap<&str, Option<usize>> = BTreeMap::new();
    // Code blocks hold imports and examples, whose paths are no claims.
    let prose = answer.split("```").step_by(2).flat_map(str::lines);
    for (at, span) in prose.flat_map(|line| line.split('`').enumerate()) {
        let is_code = at % 2 == 1;
        let is_one_path = is_code
            && span.split(' ').next().is_some_and(|first| first.contains('/') && !first.contains('.'))
            && !span.contains(" -");
        let separates = |it: char| !is_one_path && (it.is_whitespace() || "\"',;|—，。、：（）「」".contains(it));
        for (file, line) in
            span.split(separates).flat_map(|word| word.split("](")).filter_map(|word| citation(word, is_code))
        {
            if found.len() < MAX_CITATIONS {
                let highest = found.entry(file).or_default();
                *highest = line.max(*highest);
            }
        }
    }
    found
}

fn citation(word: &str, is_code: bool) -> Option<(&str, Option<usize>)> {
    let word = word.trim_start_matches(['(', '[', '*', '“']).trim_end_matches([')', ']', '*', '”', '.', ':', '!', '?']);
    let (file, place) = word.split_once("#L").or(word.split_once(':')).unwrap_or((word, ""));
    let line = place.split(|it: char| !it.is_ascii_digit()).next().and_then(|digits| digits.parse().ok());
    let (stem, ending) = path::file_name(file).rsplit_once('.')?;
    let is_known_kind = FILE_ENDINGS.split(' ').any(|known| known == ending);
    let is_plausible = match file.split_once('/') {
        _ if file.len() > 300 || file.contains(['*', '?', '<', '>', '{', '$', '=', '\\']) || file.contains("...") => {
            false
        }
        // `example.com/a.html` and `a.ts/b.ts` are no paths.
        Some((first, _)) if first.trim_start_matches('.').contains('.') || place.starts_with("//") => false,
        Some(_) => {
            (1..=8).contains(&ending.len())
                && ending.starts_with(|it: char| it.is_ascii_lowercase())
                && ending.bytes().all(|it| it.is_ascii_alphanumeric())
        }
        // Node.js and its kin are names.
        None => {
            is_known_kind
                && !stem.is_empty()
                && !stem.contains('(')
                && (is_code || line.is_some() || ending != "js" || !stem.starts_with(char::is_uppercase))
        }
    };
    is_plausible.then_some((file, line))
}

pub async fn doubtful(host: &Host, answer: &str, known_files: &KnownFiles<'_>) -> Vec<Citation> {
    let Layout { facts, tree, .. } = known_files.layout;
    let mut doubtful = Vec::new();
    let mut all_files = None::<Option<BTreeSet<String>>>;
    for (file, line) in cited(answer) {
        let places = [&facts.cwd, tree].map(|base| path::resolve(base, &path::expand_home(file, &facts.home)));
        let mut candidates: Vec<String> = places.into_iter().filter(|place| path::is_within(tree, place)).collect();
        if candidates.is_empty() {
            continue;
        }
        candidates.dedup();
        let mut there = existing(host, candidates).await;
        let ending = format!("/{}", path::shorten(tree, file).trim_start_matches("./"));
        if there.is_empty() {
            // People cite `mod.rs` or `guard/mod.rs` for `src/guard/mod.rs`.
            if all_files.is_none() {
                all_files = Some(workspace::files(host, known_files.layout).await);
            }
            let Some(Some(all_files)) = &all_files else { continue };
            // A name with a space in it is cut there, unless it was in backticks.
            let after_space = format!(" {file}");
            let named =
                all_files.iter().filter(|known| known.ends_with(&ending) || known.ends_with(&after_space)).take(20);
            there = existing(host, named.map(|known| path::join(tree, known)).collect()).await;
        }
        let finding = match line {
            _ if there.is_empty() => Finding::Missing,
            Some(line) if !has_line(host, &there, line).await => Finding::NoSuchLine,
            _ if !(known_files.has_seen)(path::file_name(file)) => Finding::Unread,
            _ => continue,
        };
        let cited = match line {
            Some(line) if finding == Finding::NoSuchLine => format!("{file}:{line}"),
            _ => file.into(),
        };
        doubtful.push(Citation { cited, finding });
    }
    doubtful
}

async fn existing(host: &Host, paths: Vec<String>) -> Vec<String> {
    let mut there = Vec::new();
    for path in paths {
        there.extend(
            host.stat(&path)
                .await
                .map_or(true, |entry| entry.is_some_and(|it| it.kind != EntryKind::Other))
                .then_some(path),
        );
    }
    there
}

/// A file that cannot be read gets the benefit of the doubt.
async fn has_line(host: &Host, files: &[String], line: usize) -> bool {
    for file in files {
        if host
            .read_lossy(file, MAX_COUNTED_BYTES)
            .await
            .ok()
            .flatten()
            .is_none_or(|text| text.lines().count().max(1) >= line)
        {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::cited;

    #[test]
    fn paths_are_told_from_other_words() {
        let answer = "See src/a.rs:12-20, (`b.ts:3:5`) and **docs/é.md**. In [c.py](lib/c.py#L7), `my dir/d.txt` or `app/my page.tsx`, \
            Node.js calls res.json() on user.name and/or v1.2/3.4 at https://x.org/e.html or x.org/f.html; `src/*.rs` e.g. src/a.rs:4.\n\
            ```\nimport \"./gone.js\"\n```";
        let found: Vec<_> = cited(answer).into_iter().collect();
        let expected = [
            ("app/my page.tsx", None),
            ("b.ts", Some(3)),
            ("c.py", None),
            ("dir/d.txt", None),
            ("docs/é.md", None),
            ("lib/c.py", Some(7)),
            ("src/a.rs", Some(12)),
        ];
        assert_eq!(found, expected);
    }
}
