//! Frontmatter as people write it. Many real files are not valid YAML, mostly for an unquoted `: `
//! in the description, so a block that fails as a whole is read field by field.

use super::yaml::{Node, Reader, YamlError};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FrontmatterError {
    #[error("its frontmatter has no closing \"---\" line")]
    Unclosed,
    #[error("its frontmatter nests too deeply or repeats too much through YAML aliases")]
    Excessive,
    #[error("its frontmatter says that it is disabled")]
    Disabled,
}

/// The fields in order, under their names as written.
#[derive(Default)]
pub struct Fields(Vec<(String, Node)>);

impl Fields {
    /// Every value of a field. Letter case, `-` and `_` in its name make no difference.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Node> {
        self.0.iter().filter(move |(key, _)| same_field(key, name)).map(|(_, value)| value)
    }

    pub fn text<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.all(name).next()?.as_text().filter(|text| !text.is_empty())
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    pub fn of_one(name: &str, value: Node) -> Self {
        Self(vec![(name.into(), value)])
    }
}

pub fn same_field(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| !matches!(byte, b'-' | b'_')).map(|byte| byte.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

/// The fields and the body of a text with `\n` line ends.
pub fn split(text: &str) -> Result<(Fields, &str), FrontmatterError> {
    let Some(block) = after_opening_line(text) else { return Ok((Fields::default(), text)) };
    let mut length = 0;
    for line in block.split_inclusive('\n') {
        if is_rule(line) || line.trim_end() == "..." {
            return Ok((read(&block[..length])?, &block[length + line.len()..]));
        }
        length += line.len();
    }
    Err(FrontmatterError::Unclosed)
}

/// The body of a Markdown file, or all of it if its frontmatter cannot be read.
pub fn without_frontmatter(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    split(&text).map_or(text.as_str(), |(_, body)| body).to_owned()
}

fn is_rule(line: &str) -> bool {
    line.starts_with("---") && line.trim_end().bytes().all(|byte| byte == b'-')
}

/// A licence comment, or the code fence that Copilot's editor adds, may come before the `---`.
fn after_opening_line(text: &str) -> Option<&str> {
    let mut text = text.trim_start();
    if let Some((_, rest)) = text.strip_prefix("<!--").and_then(|comment| comment.split_once("-->")) {
        text = rest.trim_start();
    }
    if text.starts_with("```") {
        text = text.split_once('\n')?.1;
    }
    text.split_once('\n').filter(|(first, _)| is_rule(first)).map(|(_, rest)| rest)
}

fn read(block: &str) -> Result<Fields, FrontmatterError> {
    let mut reader = Reader::default();
    let mut read_map = |text: &str| match reader.read(text) {
        Ok(Node::Map(entries)) => Ok(Some(entries)),
        Err(YamlError::Excessive) => Err(FrontmatterError::Excessive),
        _ => Ok(None),
    };
    if let Some(entries) = read_map(block)? {
        return Ok(Fields(entries));
    }
    let mut fields = Vec::new();
    for (name, value) in raw_fields(block) {
        let as_yaml =
            read_map(&format!("field: {}", value.replace('\t', "  ")))?.and_then(|entries| entries.into_iter().next());
        fields.push((
            name.to_owned(),
            as_yaml.map_or_else(|| Node::Text(unquote(value.trim()).into()), |(_, node)| node),
        ));
    }
    Ok(Fields(fields))
}

/// Each `name:` at the left margin, with all that follows it up to the next one.
fn raw_fields(block: &str) -> Vec<(&str, String)> {
    // The examples in a Claude Code description go on over lines that look like fields.
    const DIALOGUE: [&str; 3] = ["user", "assistant", "context"];
    let indent = |line: &str| line.bytes().take_while(|byte| *byte == b' ').count();
    let margin = block.lines().find(|line| !line.trim().is_empty()).map_or(0, indent);
    let mut fields: Vec<(&str, String)> = Vec::new();
    for line in block.lines().map(|line| &line[indent(line).min(margin)..]) {
        let field = line.split_once(':').map(|(name, value)| (unquote(name.trim_end()), value)).filter(|(name, _)| {
            name.starts_with(|first: char| first.is_ascii_alphabetic())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
                && !DIALOGUE.iter().any(|speaker| speaker.eq_ignore_ascii_case(name))
        });
        match (field, fields.last_mut()) {
            (Some((name, value)), _) => fields.push((name, value.to_owned())),
            (None, Some((_, value))) => value.extend(["\n", line]),
            (None, None) => {}
        }
    }
    fields
}

fn unquote(text: &str) -> &str {
    ['"', '\''].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}
