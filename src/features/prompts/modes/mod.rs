//! Prompt modes: their files, the folders that hold them, and which one a session has selected.
//!
//! A mode is only text for the system prompt. Each file is judged alone.

pub mod file;
pub mod folders;
pub mod selection;

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::named_enum;

/// Words that mean no mode, and so are no keys.
const RESERVED: [&str; 3] = ["off", "default", "none"];

named_enum! {
    pub enum Strategy { Append = "append", ReplaceBase = "replace_base", ReplaceFinal = "replace_final" }
}

named_enum! {
    /// A later one overrides an earlier one.
    pub enum Origin { BuiltIn = "built-in", Global = "global", Inherited = "inherited", Project = "project" }
}

/// Safe to use as a file's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(String);

impl Key {
    pub fn parse(typed: &str) -> Result<Self, String> {
        let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_".contains(&byte);
        if means_no_mode(typed) {
            Err(format!("\"{typed}\" is reserved, since it means no mode. Choose another key"))
        } else if (1..=64).contains(&typed.len()) && typed.bytes().all(is_allowed) {
            Ok(Self(typed.into()))
        } else {
            Err(format!(
                "\"{}\" is not a key. Use 1 to 64 lower-case letters, digits, - and _",
                text::one_line(typed, 70)
            ))
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

pub fn means_no_mode(typed: &str) -> bool {
    RESERVED.iter().any(|word| word.eq_ignore_ascii_case(typed))
}

#[derive(Clone, Debug)]
pub struct Mode {
    pub key: Key,
    pub label: String,
    pub description: String,
    pub strategy: Strategy,
    pub text: String,
}

/// One file that was found, whether or not it holds a valid mode.
pub struct ModeFile {
    pub origin: Origin,
    pub path: String,
    /// The mode's key, or for a broken file its name.
    pub name: String,
    pub mode: Option<Rc<Mode>>,
    /// The hash of its text.
    pub hash: String,
}

/// The modes that apply here.
#[derive(Default)]
pub struct Modes {
    /// In order of precedence, the weakest first.
    pub files: Vec<Rc<ModeFile>>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Modes {
    pub fn built_in() -> Self {
        let texts = [
            include_str!("../../../../modes/plan.json"),
            include_str!("../../../../modes/review.json"),
            include_str!("../../../../modes/explain.json"),
        ];
        let files = texts.map(|text| {
            let (mode, _) = file::parse(text, "").expect("built-in modes are valid");
            let (name, path, hash) = (mode.key.to_string(), String::new(), String::new());
            Rc::new(ModeFile { origin: Origin::BuiltIn, path, name, mode: Some(Rc::new(mode)), hash })
        });
        Self { files: files.into(), diagnostics: Vec::new() }
    }

    /// By key, each with the file that it comes from.
    pub fn available(&self) -> BTreeMap<&str, (&Rc<Mode>, &ModeFile)> {
        self.files.iter().filter_map(|file| Some((file.name.as_str(), (file.mode.as_ref()?, file.as_ref())))).collect()
    }

    pub fn get(&self, key: &str) -> Option<(&Rc<Mode>, &ModeFile)> {
        self.available().get(key.to_lowercase().as_str()).copied()
    }

    /// The strongest file for this key, even a broken one, which is there to be mended.
    pub fn file_of(&self, key: &str) -> Option<&ModeFile> {
        let named = self.files.iter().filter(|file| file.name.eq_ignore_ascii_case(key));
        named.max_by_key(|file| (file.origin, file.mode.is_some())).map(AsRef::as_ref)
    }

    /// A diagnostic names its file as the user would type it, and then the line.
    pub fn problems_of<'a>(&'a self, file: &'a ModeFile) -> impl Iterator<Item = &'a Diagnostic> {
        self.diagnostics.iter().filter(|problem| {
            let shown = problem.source.trim_end_matches(|it: char| it.is_ascii_digit()).trim_end_matches(':');
            file.path.ends_with(shown.trim_start_matches('~'))
        })
    }

    /// A sentence on why this key leads to no mode.
    pub fn why_not(&self, key: &str) -> String {
        let (shown, available) = (text::one_line(key, 70), self.available());
        match self.file_of(key).and_then(|file| self.problems_of(file).next()) {
            Some(problem) => format!("The mode \"{shown}\" cannot be used. {problem}"),
            None => {
                let suggestion = text::did_you_mean(key, available.keys().copied());
                let problem = self.diagnostics.first().map(|it| format!(" /mode-status lists problems such as {it}"));
                let keys = text::short_list(available.keys(), 20);
                format!("There is no mode \"{shown}\".{suggestion} Modes: {keys}.{}", problem.unwrap_or_default())
            }
        }
    }
}
