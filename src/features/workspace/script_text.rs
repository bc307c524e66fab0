//! What the text of a script, or of a patch, says about the files that it changes.

/// Whether a script, or a patch, has any word by which files are changed.
pub(super) fn may_write(script: &str) -> bool {
    const SIGNS: &str = "write append unlink remove rename move copy dump save touch mkdir makedirs truncate put_contents \
        inplace in-place to_csv to_json connect( rmsync rmtree rm( 'w \"w 'a' \"a\" 'r+ \"r+ +++ >";
    let script = script.to_lowercase().replace("=>", "").replace("->", "");
    SIGNS.split_whitespace().chain(["rm ", "mv ", "cp ", "tee ", "sed -i"]).any(|sign| script.contains(sign))
}

/// Whether the text has this file name, and not merely in a comment or as a part of another.
pub(super) fn mentions(text: &str, name: &str) -> bool {
    file_mentions(text, name).next().is_some()
}

/// Whether the script names the file for anything but reading it.
pub(super) fn may_write_file(script: &str, name: &str) -> bool {
    let is_only_read = |mention: Mention| match mention.variable() {
        Some(variable) => uses(script, variable).all(|it| it.is_read() || it.after.trim_start().starts_with('=')),
        None => mention.is_read(),
    };
    may_write(script) && !file_mentions(script, name).all(is_only_read)
}

/// The words that may be paths of files.
pub(super) fn possible_paths(script: &str) -> impl Iterator<Item = &str> {
    let words = script.split(|it: char| !is_of_name(it) && it != '/');
    words.filter(|word| word.contains(['.', '/']) && word.contains(char::is_alphanumeric))
}

pub(super) fn has_word(text: &str, word: &str) -> bool {
    text.split(|it: char| !is_of_name(it)).any(|candidate| candidate == word)
}

/// The rest of the line around a name.
#[derive(Clone, Copy)]
struct Mention<'a> {
    before: &'a str,
    after: &'a str,
}

const QUOTES: [char; 3] = ['\'', '"', '`'];
const READERS: &str = "readFile readFileSync readTextFile existsSync require import exists isfile read readlines \
    read_csv read_json read_excel read_parquet loadtxt load_file file_get_contents";

impl<'a> Mention<'a> {
    /// What comes before the path and its quote.
    fn lead(self) -> &'a str {
        let lead = self.before.trim_end_matches(|it: char| is_of_name(it) || it == '/');
        lead.trim_end_matches(QUOTES).trim_end()
    }

    fn is_read(self) -> bool {
        let after = self.after.trim_start_matches(QUOTES).replace('"', "'");
        let callee = self.lead().strip_suffix('(').map(last_identifier).unwrap_or_default();
        let arguments = after.split(')').next().unwrap_or_default();
        let has_no_mode = arguments.is_empty() || (arguments.starts_with(", encoding") && !arguments.contains("mode"));
        let has_reading_mode = ["'r'", "'rb'"].iter().any(|mode| arguments.contains(mode));
        READERS.split_whitespace().any(|reader| reader == callee)
            || (callee == "open" && (has_no_mode || has_reading_mode))
            || [".read", ".exists"].iter().any(|it| after.trim_start_matches(')').starts_with(it))
            || ["from", "import", "cat"].contains(&last_identifier(self.lead()))
    }

    /// The variable that the path alone is assigned to.
    fn variable(self) -> Option<&'a str> {
        let lead = self.lead().trim_end_matches("Path(").trim_end_matches("pathlib.");
        let rest = self.after.trim_start_matches(QUOTES).trim_start_matches(')').trim_start();
        let variable = last_identifier(lead.trim_end().strip_suffix('=')?.trim_end());
        let is_statement =
            rest.starts_with(';') || (rest.is_empty() && !self.after.ends_with(')')) || lead != self.lead();
        (is_statement && !rest.starts_with('.') && !variable.is_empty()).then_some(variable)
    }
}

fn is_of_name(character: char) -> bool {
    is_of_identifier(character) || matches!(character, '-' | '.')
}

fn is_of_identifier(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn last_identifier(text: &str) -> &str {
    text.rsplit(|it| !is_of_identifier(it)).next().unwrap_or_default()
}

fn occurrences<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = Mention<'a>> {
    let is_comment = |line: &str| ["#", "//"].iter().any(|mark| line.trim_start().starts_with(mark));
    text.lines().filter(move |line| !is_comment(line)).flat_map(move |line| {
        line.match_indices(name).map(move |(at, _)| Mention { before: &line[..at], after: &line[at + name.len()..] })
    })
}

fn uses<'a>(text: &'a str, variable: &'a str) -> impl Iterator<Item = Mention<'a>> {
    occurrences(text, variable).filter(|it| !it.before.ends_with(is_of_name) && !it.after.starts_with(is_of_identifier))
}

fn file_mentions<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = Mention<'a>> {
    // A name without a dot is as likely a word of the program, unless it is quoted or in a path.
    occurrences(text, name).filter(move |Mention { before, after }| {
        let is_like_path = name.contains('.') || before.ends_with(QUOTES) || before.ends_with('/');
        is_like_path && !before.ends_with(is_of_name) && !after.starts_with(is_of_name)
    })
}

#[cfg(test)]
mod tests {
    use super::may_write_file;

    #[test]
    fn a_file_that_a_script_only_reads_is_not_one_that_it_writes() {
        for script in [
            "open('out', 'w').write(open('conf/a.json').read())",
            "fs.writeFileSync('out', fs.readFileSync(\"./a.json\", 'utf8'))",
            "Path('out').write_text(Path('a.json').read_text())",
            "source = 'a.json'\njson.dump(json.load(open(source)), open('out', 'w'))",
            "p = Path('a.json')\nPath('out').write_text(p.read_text())",
            "cat a.json > out",
        ] {
            assert!(!may_write_file(script, "a.json"), "{script}");
        }
        for script in [
            "s = open('a.json').read()\nopen('a.json', 'w').write(s)",
            "p = 'a.json'\ns = open(p).read()\nopen(p, 'w').write(s)",
            "p = Path('a.json')\np.write_text(p.read_text())",
            "const p = 'a.json'; fs.writeFileSync(p, fs.readFileSync(p))",
            "for p in ['a.json']:\n  open(p, 'w')",
            "save(path='a.json')",
            "def fix_imports(p): open(p, 'w')\nfix_imports('a.json')",
            "open('a.json', encoding='utf8', mode='w')",
            "cat out > a.json",
            "--- a/a.json\n+++ b/a.json",
        ] {
            assert!(may_write_file(script, "a.json"), "{script}");
        }
    }
}
