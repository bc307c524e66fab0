//! Parses one shell word: its quotes, variables and substitutions.

use super::parser::{Parsed, Parser, ends_word, is_name, parse};
use super::syntax::{Piece, Script, SyntaxError, Word};

fn push_text(word: &mut Word, more: &str, is_quoted: bool) {
    match word.last_mut() {
        Some(Piece::Text { text, quoted }) if *quoted == is_quoted => text.push_str(more),
        _ => word.push(Piece::Text { text: more.into(), quoted: is_quoted }),
    }
}

impl<'a> Parser<'a> {
    fn take_char(&mut self) -> Option<&'a str> {
        let (first, rest) = self.rest.split_at(self.rest.chars().next()?.len_utf8());
        self.rest = rest;
        Some(first)
    }

    /// The word that starts here, if one does.
    pub(super) fn word(&mut self) -> Parsed<Option<Word>> {
        let mut word = Word::new();
        loop {
            if self.eat("<(") || self.eat(">(") {
                word.push(Piece::Pipe(self.substituted_script()?));
            } else if self.rest.chars().next().is_none_or(ends_word) {
                return Ok((!word.is_empty()).then_some(word));
            } else {
                self.unquoted_piece(&mut word)?;
            }
        }
    }

    fn unquoted_piece(&mut self, word: &mut Word) -> Parsed<()> {
        match self.take_char().unwrap_or_default() {
            "\\" => match self.take_char() {
                Some("\n") => {}
                escaped => push_text(word, escaped.unwrap_or("\\"), true),
            },
            "'" => {
                let (text, rest) = self.rest.split_once('\'').ok_or(SyntaxError("a ' is not closed"))?;
                self.rest = rest;
                push_text(word, text, true);
            }
            "\"" => self.quoted_text(word, Some("\""))?,
            "$" if self.eat("'") => push_text(word, &self.ansi_text()?, true),
            "$" if self.eat("\"") => self.quoted_text(word, Some("\""))?,
            "$" => self.dollar(word, false)?,
            "`" => word.push(self.backticks(false)?),
            other => push_text(word, other, false),
        }
        Ok(())
    }

    /// Text in which only `$`, backticks and backslashes are special, up to `end`.
    fn quoted_text(&mut self, word: &mut Word, end: Option<&str>) -> Parsed<()> {
        push_text(word, "", true);
        loop {
            match self.take_char() {
                next if next == end => return Ok(()),
                None => return Err(SyntaxError("a \" is not closed")),
                Some("\\") if self.eat("\n") => {}
                Some("\\") if self.rest.starts_with(['$', '`', '\\', '"']) => {
                    push_text(word, self.take_char().unwrap_or_default(), true)
                }
                Some("$") => self.dollar(word, true)?,
                Some("`") => word.push(self.backticks(true)?),
                Some(other) => push_text(word, other, true),
            }
        }
    }

    /// The body of a here-document whose delimiter was not quoted.
    pub(super) fn document_text(&self, body: &str) -> Parsed<Word> {
        let mut word = Word::new();
        Parser { rest: body, depth: self.depth, awaited: Vec::new() }.quoted_text(&mut word, None)?;
        Ok(word)
    }

    /// The rest of `$'…'`. Escapes that could spell out any character are not decoded.
    fn ansi_text(&mut self) -> Parsed<String> {
        let mut text = String::new();
        loop {
            text += match self.take_char().ok_or(SyntaxError("a ' is not closed"))? {
                "'" => return Ok(text),
                "\\" => match self.take_char() {
                    Some("n") => "\n",
                    Some("t") => "\t",
                    Some("r") => "\r",
                    Some(literal @ ("\\" | "'" | "\"")) => literal,
                    _ => return Err(SyntaxError("it has an escape in $'…' that is not understood")),
                },
                other => other,
            };
        }
    }

    fn dollar(&mut self, word: &mut Word, quoted: bool) -> Parsed<()> {
        // Bash joins continued lines first, so what follows one could still open a substitution.
        if self.rest.starts_with("\\\n") || self.rest.starts_with("(\\\n") || self.rest.starts_with('[') {
            return Err(SyntaxError("it has a $ that is not understood"));
        }
        if self.eat("((") {
            word.push(self.nested(Self::arithmetic)?);
        } else if self.eat("(") {
            word.push(Piece::Output { script: self.substituted_script()?, quoted });
        } else if self.eat("{") {
            word.push(self.nested(|parser| parser.braced_variable(quoted))?);
        } else if let Some(name) = self.variable_name() {
            word.push(Piece::Variable { name, quoted });
        } else {
            push_text(word, "$", true);
        }
        Ok(())
    }

    fn variable_name(&mut self) -> Option<String> {
        let length = self.rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        let is_special = self.rest.starts_with(|first: char| first.is_ascii_digit() || "@*#?-$!".contains(first));
        let (name, rest) = self.rest.split_at(if is_special { 1 } else { length });
        self.rest = rest;
        (is_special || is_name(name)).then(|| name.to_owned())
    }

    fn braced_variable(&mut self, quoted: bool) -> Parsed<Piece> {
        let is_length = self.eat("#");
        // Since bash 5.3, `${ command; }` runs the command.
        let name = self.variable_name().ok_or(SyntaxError("it has a ${ that is not understood"))?;
        if name == "PIPESTATUS" && ["[0]}", "[1]}", "[2]}", "[@]}", "[*]}"].iter().any(|subscript| self.eat(subscript))
        {
            return Ok(Piece::Variable { name: "?".into(), quoted });
        }
        // The core sets this variable, so its default is never taken.
        if self.eat("}") || (name == "TMPDIR" && self.eat(":-/tmp}")) {
            return Ok(if is_length {
                Piece::Derived { name, inner: Word::new(), quoted }
            } else {
                Piece::Variable { name, quoted }
            });
        }
        let only_makes_text = name != "!"
            && [":-", ":+", "-", "+", "#", "%", "/", "^", ","].iter().any(|sign| self.rest.starts_with(sign));
        let mut inner = Word::new();
        while !self.eat("}") {
            // Whether these quote or run in here depends on the operator and on the quotes outside.
            if self.rest.is_empty() || self.rest.starts_with(['\'', '(']) || self.rest.starts_with("$'") {
                return Err(SyntaxError("it has a ${ that is not closed or not understood"));
            }
            self.unquoted_piece(&mut inner)?;
        }
        Ok(if only_makes_text { Piece::Derived { name, inner, quoted } } else { Piece::Evaluated(inner) })
    }

    pub(super) fn arithmetic(&mut self) -> Parsed<Piece> {
        let mut inner = Word::new();
        let mut open = 0;
        while open > 0 || !self.eat("))") {
            match self.rest.chars().next() {
                Some('(') => open += 1,
                Some(')') if open > 0 => open -= 1,
                None | Some(')' | '\'') => {
                    return Err(SyntaxError("it has a $(( that is not closed or not understood"));
                }
                Some(_) => {}
            }
            self.unquoted_piece(&mut inner)?;
        }
        let only_numbers =
            super::syntax::bare(&inner).is_some_and(|text| !text.contains(|it: char| it.is_alphabetic() || it == '_'));
        Ok(if only_numbers {
            Piece::Derived { name: String::new(), inner, quoted: true }
        } else {
            Piece::Evaluated(inner)
        })
    }

    fn substituted_script(&mut self) -> Parsed<Script> {
        // A line end in here does not start the body of a here-document that was opened outside.
        let outer = std::mem::take(&mut self.awaited);
        let script = self.script()?;
        let is_whole = std::mem::replace(&mut self.awaited, outer).is_empty() && self.eat(")");
        is_whole.then_some(script).ok_or(SyntaxError("a ( is not closed"))
    }

    fn backticks(&mut self, quoted: bool) -> Parsed<Piece> {
        let (source, rest) = self.rest.split_once('`').ok_or(SyntaxError("a ` is not closed"))?;
        if source.contains('\\') {
            return Err(SyntaxError("it has a backslash inside backticks; use $(…)"));
        }
        self.rest = rest;
        Ok(Piece::Output { script: parse(source, self.depth)?, quoted })
    }
}
