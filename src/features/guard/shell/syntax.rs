//! The shape of a parsed shell command.

pub type Script = Vec<Pipeline>;

#[derive(Debug)]
pub struct Pipeline {
    pub commands: Vec<Command>,
    pub runs: Runs,
    pub in_background: bool,
    /// The number of bytes from its start to the end of the source.
    pub bytes_left: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runs {
    /// It is the first of a list.
    Always,
    AfterSuccess,
    AfterFailure,
}

#[derive(Debug)]
pub struct Command {
    pub kind: Kind,
    pub redirects: Vec<Redirect>,
}

#[derive(Debug)]
pub enum Kind {
    Simple {
        assignments: Vec<(String, Word)>,
        words: Vec<Word>,
    },
    Subshell(Script),
    /// Braces, `if`, `while` or `case`: words that are expanded, and commands that may run.
    Compound {
        words: Vec<Word>,
        body: Script,
    },
    For {
        variable: String,
        values: Vec<Word>,
        body: Script,
    },
}

#[derive(Debug)]
pub enum Redirect {
    Read(Word),
    Write(Word),
    Append(Word),
    /// `>&` or `<&`: a descriptor's number, or else a file to write.
    Duplicate(Word),
    /// A here-string.
    Input(Word),
    /// The body comes after the end of the line, so it is filled in later.
    HereDocument(std::rc::Rc<std::cell::OnceCell<Word>>),
}

pub type Word = Vec<Piece>;

#[derive(Debug)]
pub enum Piece {
    Text {
        text: String,
        quoted: bool,
    },
    Variable {
        name: String,
        quoted: bool,
    },
    /// `${name:-word}` and its kin, which only make text.
    Derived {
        name: String,
        inner: Word,
        quoted: bool,
    },
    /// `$(…)` or backticks.
    Output {
        script: Script,
        quoted: bool,
    },
    /// `<(…)` or `>(…)`.
    Pipe(Script),
    /// Arithmetic, arrays, indirection and functions. In these, what looks like text can be run.
    Evaluated(Word),
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct SyntaxError(pub &'static str);

/// The word's text, if it is one unquoted literal.
pub fn bare(word: &[Piece]) -> Option<&str> {
    if let [Piece::Text { text, quoted: false }] = word { Some(text) } else { None }
}
