//! Parses the part of bash's grammar that everyday commands use. Anything else is an error, never a
//! guess, since what cannot be parsed is not safe. Words are read in `words`.

use std::cell::OnceCell;
use std::rc::Rc;

use super::syntax::{Command, Kind, Piece, Pipeline, Redirect, Runs, Script, SyntaxError, Word, bare};

const MAX_DEPTH: usize = 24;
const CLOSING_WORDS: &[&str] = &["then", "elif", "else", "fi", "do", "done", "esac", "}"];

pub type Parsed<T> = Result<T, SyntaxError>;

pub struct Parser<'a> {
    pub(super) rest: &'a str,
    pub(super) depth: usize,
    /// Here-documents whose bodies begin after the next line end.
    pub(super) awaited: Vec<AwaitedDocument>,
}

pub struct AwaitedDocument {
    delimiter: String,
    is_quoted: bool,
    strips_tabs: bool,
    body: Rc<OnceCell<Word>>,
}

pub fn parse(source: &str, depth: usize) -> Parsed<Script> {
    if source.contains('\0') {
        return Err(SyntaxError("it holds a null character"));
    }
    let mut parser = Parser { rest: source, depth, awaited: Vec::new() };
    let script = parser.script()?;
    match (parser.rest.is_empty(), parser.awaited.is_empty()) {
        (true, true) => Ok(script),
        (true, false) => Err(SyntaxError("a here-document has no body")),
        (false, _) => Err(SyntaxError("something is closed that was not opened")),
    }
}

pub fn ends_word(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn evaluated(inner: Word, body: Script) -> Kind {
    Kind::Compound { words: vec![vec![Piece::Evaluated(inner)]], body }
}

impl Parser<'_> {
    pub(super) fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).inspect(|rest| self.rest = rest).is_some()
    }

    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_DEPTH {
            return Err(SyntaxError("it nests too deeply"));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn at_keyword(&self, keyword: &str) -> bool {
        self.rest.strip_prefix(keyword).is_some_and(|after| after.chars().next().is_none_or(ends_word))
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.at_keyword(keyword) && self.eat(keyword)
    }

    fn expect_keyword(&mut self, keyword: &str) -> Parsed<()> {
        self.eat_keyword(keyword).then_some(()).ok_or(SyntaxError("a compound command is not closed"))
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        }
    }

    fn skip_lines(&mut self) -> Parsed<()> {
        self.skip_blanks();
        while self.eat("\n") {
            for document in std::mem::take(&mut self.awaited) {
                self.here_document_body(document)?;
            }
            self.skip_blanks();
        }
        Ok(())
    }

    /// Commands up to the end, a `)`, a `;;` or a closing keyword.
    pub(super) fn script(&mut self) -> Parsed<Script> {
        self.nested(|parser| {
            let mut script = Script::new();
            let mut list_start = 0;
            let mut runs = Runs::Always;
            loop {
                parser.skip_lines()?;
                let is_closed = parser.rest.is_empty() || parser.rest.starts_with(')') || parser.rest.starts_with(";;");
                if runs == Runs::Always && (is_closed || CLOSING_WORDS.iter().any(|word| parser.at_keyword(word))) {
                    return Ok(script);
                }
                let bytes_left = parser.rest.len();
                script.push(Pipeline { commands: parser.pipeline()?, runs, in_background: false, bytes_left });
                let operators = [("&&", Runs::AfterSuccess), ("||", Runs::AfterFailure)];
                runs = operators
                    .into_iter()
                    .find(|(operator, _)| parser.eat(operator))
                    .map_or(Runs::Always, |(_, runs)| runs);
                if runs != Runs::Always {
                    continue;
                }
                if parser.eat("&") {
                    script[list_start..].iter_mut().for_each(|pipeline| pipeline.in_background = true);
                } else if !parser.rest.starts_with(";;") {
                    parser.eat(";");
                }
                list_start = script.len();
            }
        })
    }

    fn pipeline(&mut self) -> Parsed<Vec<Command>> {
        while self.eat_keyword("!") {
            self.skip_blanks();
        }
        let mut commands = vec![self.command()?];
        while !self.rest.starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines()?;
            commands.push(self.command()?);
        }
        Ok(commands)
    }

    fn command(&mut self) -> Parsed<Command> {
        let Some(kind) = self.compound()? else { return self.simple() };
        let mut redirects = Vec::new();
        self.skip_blanks();
        while let Some(redirect) = self.redirect()? {
            redirects.push(redirect);
            self.skip_blanks();
        }
        Ok(Command { kind, redirects })
    }

    fn compound(&mut self) -> Parsed<Option<Kind>> {
        let mut body = Script::new();
        if ["function", "select", "coproc"].iter().any(|word| self.at_keyword(word)) {
            return Err(SyntaxError("it uses a keyword that is not understood"));
        } else if self.eat("((") {
            return Ok(Some(evaluated(vec![self.nested(Self::arithmetic)?], body)));
        } else if self.eat("(") {
            let body = self.script()?;
            return if self.eat(")") { Ok(Some(Kind::Subshell(body))) } else { Err(SyntaxError("a ( is not closed")) };
        } else if self.eat_keyword("{") {
            body = self.script()?;
            self.expect_keyword("}")?;
        } else if self.eat_keyword("if") {
            body = self.script()?;
            while ["then", "elif", "else"].iter().any(|word| self.eat_keyword(word)) {
                body.extend(self.script()?);
            }
            self.expect_keyword("fi")?;
        } else if self.eat_keyword("while") || self.eat_keyword("until") {
            body = self.script()?;
            body.extend(self.loop_body()?);
        } else if self.eat_keyword("for") {
            return self.for_loop().map(Some);
        } else if self.eat_keyword("case") {
            return self.case().map(Some);
        } else if self.at_keyword("[[") {
            return self.double_brackets().map(Some);
        }
        Ok((!body.is_empty()).then_some(Kind::Compound { words: Vec::new(), body }))
    }

    fn loop_body(&mut self) -> Parsed<Script> {
        self.expect_keyword("do")?;
        let body = self.script()?;
        self.expect_keyword("done").map(|()| body)
    }

    fn next_word(&mut self) -> Parsed<Option<Word>> {
        self.skip_blanks();
        self.word()
    }

    fn for_loop(&mut self) -> Parsed<Kind> {
        self.skip_blanks();
        if self.eat("((") {
            let header = vec![self.nested(Self::arithmetic)?];
            self.skip_blanks();
            self.eat(";");
            self.skip_lines()?;
            return Ok(evaluated(header, self.loop_body()?));
        }
        let name = self.next_word()?;
        let variable = name.as_deref().and_then(bare).filter(|name| is_name(name));
        let variable = variable.ok_or(SyntaxError("this kind of for loop is not understood"))?.to_owned();
        self.skip_lines()?;
        self.expect_keyword("in")?;
        let values = std::iter::from_fn(|| self.next_word().transpose()).collect::<Parsed<_>>()?;
        self.eat(";");
        self.skip_lines()?;
        Ok(Kind::For { variable, values, body: self.loop_body()? })
    }

    fn case(&mut self) -> Parsed<Kind> {
        let mut words = Vec::from_iter(self.next_word()?);
        let mut body = Script::new();
        self.skip_lines()?;
        self.expect_keyword("in")?;
        self.skip_lines()?;
        while !self.eat_keyword("esac") {
            self.eat("(");
            loop {
                words.push(self.next_word()?.ok_or(SyntaxError("a case is not closed"))?);
                self.skip_blanks();
                if !self.eat("|") {
                    break;
                }
            }
            self.eat(")").then_some(()).ok_or(SyntaxError("a case pattern is not closed"))?;
            body.extend(self.script()?);
            self.eat(";;");
            self.skip_lines()?;
        }
        Ok(Kind::Compound { words, body })
    }

    /// `[[ … ]]`, as a command whose words include its operators.
    fn double_brackets(&mut self) -> Parsed<Kind> {
        let mut words = Vec::new();
        while words.last().and_then(|word: &Word| bare(word)) != Some("]]") {
            let word = match self.next_word()? {
                Some(word) => word,
                None => {
                    let operator = ["&&", "||", "(", ")", "<", ">"].into_iter().find(|operator| self.eat(operator));
                    vec![Piece::Text { text: operator.ok_or(SyntaxError("a [[ is not closed"))?.into(), quoted: true }]
                }
            };
            words.push(word);
        }
        Ok(Kind::Simple { assignments: Vec::new(), words })
    }

    fn simple(&mut self) -> Parsed<Command> {
        let mut assignments = Vec::new();
        let mut words = Vec::new();
        let mut redirects = Vec::new();
        loop {
            self.skip_blanks();
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if let Some(name) = words.is_empty().then(|| self.assigned_name()).flatten() {
                assignments.push(self.assignment(name)?);
            } else if let Some(word) = self.word()? {
                words.push(word);
            } else if words.len() == 1 && assignments.is_empty() && self.eat("()") {
                self.skip_lines()?;
                let bytes_left = self.rest.len();
                let commands = vec![self.nested(Self::command)?];
                let body = Pipeline { commands, runs: Runs::Always, in_background: false, bytes_left };
                return Ok(Command { kind: evaluated(Word::new(), vec![body]), redirects });
            } else if self.rest.starts_with('(') {
                return Err(SyntaxError("it has a ( that is not understood"));
            } else if assignments.is_empty() && words.is_empty() && redirects.is_empty() {
                return Err(SyntaxError("a command is missing"));
            } else {
                return Ok(Command { kind: Kind::Simple { assignments, words }, redirects });
            }
        }
    }

    /// The name in `name=` or `name+=`, and whether it is the second.
    fn assigned_name(&mut self) -> Option<(String, bool)> {
        let length = self.rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        let (name, after) = self.rest.split_at(length);
        if !is_name(name) {
            return None;
        }
        self.rest = after.strip_prefix('=').or(after.strip_prefix("+="))?;
        Some((name.to_owned(), after.starts_with('+')))
    }

    fn assignment(&mut self, (name, appends): (String, bool)) -> Parsed<(String, Word)> {
        let mut value = Word::from_iter(appends.then(|| Piece::Variable { name: name.clone(), quoted: true }));
        if self.eat("(") {
            let items: Vec<Word> = std::iter::from_fn(|| self.next_word().transpose()).collect::<Parsed<_>>()?;
            self.eat(")").then_some(()).ok_or(SyntaxError("an array is not closed on its line"))?;
            value.push(Piece::Evaluated(items.into_iter().flatten().collect()));
        }
        value.extend(self.word()?.into_iter().flatten());
        Ok((name, value))
    }

    fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        const OPERATORS: &[&str] = &["<<<", "<<-", "<<", "<>", "<&", "<", ">>", ">|", ">&", ">", "&>>", "&>"];
        let after_descriptor = self.rest.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let has_descriptor = after_descriptor.len() < self.rest.len();
        let operator = OPERATORS.iter().find(|operator| after_descriptor.starts_with(**operator));
        let Some(&operator) = operator.filter(|operator| !(has_descriptor && operator.starts_with('&'))) else {
            return Ok(None);
        };
        if after_descriptor.starts_with("<(") || after_descriptor.starts_with(">(") {
            return Ok(None);
        }
        self.rest = &after_descriptor[operator.len()..];
        let target = self.next_word()?.ok_or(SyntaxError("a redirection has no target"))?;
        Ok(Some(match operator {
            "<<<" => Redirect::Input(target),
            "<<" | "<<-" => self.await_document(&target, operator == "<<-")?,
            "<" => Redirect::Read(target),
            "<&" | ">&" => Redirect::Duplicate(target),
            ">>" | "&>>" => Redirect::Append(target),
            _ => Redirect::Write(target),
        }))
    }

    fn await_document(&mut self, word: &Word, strips_tabs: bool) -> Parsed<Redirect> {
        let mut document =
            AwaitedDocument { delimiter: String::new(), is_quoted: false, strips_tabs, body: Rc::default() };
        for piece in word {
            let Piece::Text { text, quoted } = piece else {
                return Err(SyntaxError("a here-document has an odd delimiter"));
            };
            document.delimiter += text;
            document.is_quoted |= quoted;
        }
        let redirect = Redirect::HereDocument(document.body.clone());
        self.awaited.push(document);
        Ok(redirect)
    }

    fn here_document_body(&mut self, document: AwaitedDocument) -> Parsed<()> {
        let source = self.rest;
        let mut length = 0;
        // Bash joins a line that ends in a backslash to the next before it looks for the delimiter.
        let mut joined = String::new();
        for line in source.split_inclusive('\n') {
            length += line.len();
            let text = line.strip_suffix('\n').unwrap_or(line);
            if !document.is_quoted && (text.len() - text.trim_end_matches('\\').len()) % 2 == 1 {
                joined += &text[..text.len() - 1];
                continue;
            }
            let is_joined = !joined.is_empty();
            let whole = std::mem::take(&mut joined) + text;
            let whole = if document.strips_tabs { whole.trim_start_matches('\t') } else { &whole };
            // Inside `$(…)`, bash may also take `EOF)` for the end.
            let after_delimiter = whole
                .strip_prefix(&document.delimiter)
                .filter(|after| after.is_empty() || (self.depth > 1 && after.contains(')')));
            match after_delimiter {
                None => {}
                Some("") if !is_joined => {
                    let body = &source[..length - line.len()];
                    let word = if document.is_quoted {
                        vec![Piece::Text { text: body.into(), quoted: true }]
                    } else {
                        self.document_text(body)?
                    };
                    document.body.get_or_init(|| word);
                    self.rest = &source[length..];
                    return Ok(());
                }
                Some(_) => break,
            }
        }
        Err(SyntaxError("a here-document is not closed on a line of its own"))
    }
}
