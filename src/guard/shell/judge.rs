//! Walks a parsed command, and gathers the verdicts on its parts.

use std::collections::BTreeMap;

use super::arguments::{Arg, Unit, listed};
use super::syntax::{Command, Kind, Pipeline, Redirect, Word};
use super::{Access, Class, PathUse, Setting, Verdict, parser};
use crate::base::{path, text};
use crate::config::environment;

/// Loops and wrappers multiply the work, so it is counted: in commands, and in characters expanded.
const MAX_WORK: usize = 4_000_000;
const COMMAND_WORK: usize = 500;
const MAX_NESTING: usize = 16;
const MAX_FOLDERS: usize = 16;

/// Variables that change how a program reports, and never what it runs.
const HARMLESS_VARIABLES: &str = "CI LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_NUMERIC LC_TIME TZ TERM COLUMNS \
    LINES NO_COLOR FORCE_COLOR CLICOLOR NODE_ENV NODE_NO_WARNINGS RUST_BACKTRACE RUST_LOG CARGO_TERM_COLOR CGO_ENABLED \
    PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED";

pub struct Judge<'a> {
    pub setting: &'a Setting<'a>,
    pub verdict: Verdict,
    /// Every folder that the shell may be in at this point.
    pub folders: Vec<String>,
    /// The variables of the `for` loops around this point.
    pub loop_values: BTreeMap<String, Vec<Unit>>,
    /// False where a command may be skipped or repeated.
    pub runs_once: bool,
    /// Whether this command's output becomes another's input or arguments.
    pub output_is_used: bool,
    /// The text on this command's standard input, where it is written out.
    pub input: Input,
    nesting: usize,
    work: usize,
}

#[derive(Clone, PartialEq)]
pub enum Input {
    None,
    Text(String),
    Unknown,
    Download,
}

impl<'a> Judge<'a> {
    pub fn new(setting: &'a Setting<'a>) -> Self {
        Self {
            setting,
            verdict: Verdict::default(),
            folders: vec![setting.cwd.into()],
            loop_values: BTreeMap::new(),
            runs_once: true,
            output_is_used: false,
            input: Input::None,
            nesting: 0,
            work: 0,
        }
    }

    pub fn raise(&mut self, class: Class, reason: impl AsRef<str>) {
        if class > self.verdict.class {
            (self.verdict.class, self.verdict.reason) = (class, text::one_line(reason.as_ref(), 240));
        }
    }

    /// Counts work, and says whether to go on.
    pub fn spend(&mut self, work: usize) -> bool {
        self.work = self.work.saturating_add(work);
        if self.work > MAX_WORK {
            self.raise(Class::Forbidden, "it is too large to judge; split it up");
        }
        // Nothing can make that verdict worse.
        self.verdict.class != Class::Forbidden
    }

    pub fn nested(&mut self, judge: impl FnOnce(&mut Self)) {
        if self.nesting >= MAX_NESTING {
            return self.raise(Class::Forbidden, "it nests too deeply to judge; simplify it");
        }
        self.nesting += 1;
        judge(self);
        self.nesting -= 1;
    }

    pub fn source(&mut self, source: &str) {
        if !self.spend(source.len()) {
            return;
        }
        match parser::parse(source, 0) {
            Ok(script) => self.nested(|judge| judge.script(&script)),
            Err(error) => self.raise(Class::Dangerous, format!("it could not be parsed ({error})")),
        }
    }

    /// What `judge` does to the working folder stays inside.
    pub fn subshell(&mut self, judge: impl FnOnce(&mut Self)) {
        let outer = (self.folders.clone(), self.runs_once, self.output_is_used);
        judge(self);
        (self.folders, self.runs_once, self.output_is_used) = outer;
    }

    pub fn script(&mut self, script: &[Pipeline]) {
        let runs_once = self.runs_once;
        for pipeline in script {
            self.runs_once = runs_once && !pipeline.is_conditional && !pipeline.in_background;
            match pipeline.commands.as_slice() {
                [only] => self.command(only),
                commands => self.pipeline(commands),
            }
        }
        self.runs_once = runs_once;
    }

    fn pipeline(&mut self, commands: &[Command]) {
        let input = self.input.clone();
        for (at, command) in commands.iter().enumerate() {
            self.subshell(|judge| {
                judge.output_is_used |= at + 1 < commands.len();
                judge.command(command);
            });
            if self.input != Input::Download {
                self.input = Input::Unknown;
            }
        }
        self.input = input;
    }

    fn command(&mut self, command: &Command) {
        if !self.spend(COMMAND_WORK) {
            return;
        }
        let input = self.input.clone();
        command.redirects.iter().for_each(|redirect| self.redirect(redirect));
        match &command.kind {
            Kind::Simple { assignments, words } => {
                let args = self.expand_all(words);
                for (name, value) in assignments {
                    let value = self.expand_one(value);
                    if !(name == "IFS" && args.first().is_some_and(|program| program.is("read"))) {
                        self.assign(name, &value, !args.is_empty());
                    }
                }
                self.run(&args);
            }
            Kind::Subshell(body) => self.subshell(|judge| judge.script(body)),
            Kind::Compound { words, body } => {
                words.iter().for_each(|word| drop(self.expand_one(word)));
                self.uncertain(body);
            }
            Kind::For { variable, values, body } => self.for_loop(variable, values, body),
        }
        if self.input != Input::Download || !self.output_is_used {
            self.input = input;
        }
    }

    fn uncertain(&mut self, body: &[Pipeline]) {
        let runs_once = std::mem::replace(&mut self.runs_once, false);
        self.script(body);
        self.runs_once = runs_once;
    }

    /// The body is judged once for each value, so `"$f"` is as well known as the list is.
    fn for_loop(&mut self, variable: &str, values: &[Word], body: &[Pipeline]) {
        self.assign(variable, &Arg::unknown(), false);
        let mut values: Vec<Vec<Unit>> = values.iter().flat_map(|word| self.expand(word)).collect();
        if values.is_empty() {
            values.push(vec![Unit::Unknown { splits: false }]);
        }
        for value in values {
            self.loop_values.insert(variable.into(), value);
            self.uncertain(body);
        }
        self.loop_values.remove(variable);
    }

    /// `is_exported` when a program gets the variable in its environment.
    pub fn assign(&mut self, name: &str, value: &Arg, is_exported: bool) {
        // Upper-case names may be exported already, as PATH is. So may a few lower-case ones.
        let is_local = !is_exported
            && parser::is_name(name)
            && !name.contains(char::is_uppercase)
            && !name.starts_with("npm_")
            && !name.ends_with("_proxy");
        let is_plain_pager = matches!(name, "PAGER" | "GIT_PAGER") && (value.is("cat") || value.is(""));
        if name == environment::CHILD {
            self.forbid_another_pi();
        } else if self.loop_values.remove(name).is_some()
            || !(is_local || is_plain_pager || listed(HARMLESS_VARIABLES, name))
        {
            self.raise(Class::Changes, format!("setting {name} can change what a program does"));
        }
        if !is_exported {
            self.use_path(value, Access::Read);
        }
    }

    pub fn forbid_another_pi(&mut self) {
        self.raise(Class::Forbidden, "a subagent cannot start another agent");
    }

    fn redirect(&mut self, redirect: &Redirect) {
        let (word, access) = match redirect {
            Redirect::Read(word) => (word, Access::Read),
            Redirect::Write(word) | Redirect::Duplicate(word) => (word, Access::Write),
            Redirect::Input(word) => return self.feed(word),
            Redirect::HereDocument(body) => return body.get().into_iter().for_each(|word| self.feed(word)),
        };
        if access == Access::Read {
            self.input = Input::Unknown;
        }
        for target in self.expand_all(std::slice::from_ref(word)) {
            let is_descriptor =
                target.literal().is_some_and(|text| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-'));
            if target.text.starts_with("/dev/tcp/") || target.text.starts_with("/dev/udp/") {
                self.raise(Class::Dangerous, "it opens a network connection");
            } else if access == Access::Read && target.may_hide_flag {
                // Even for reading, bash turns some names into connections.
                self.raise(Class::Changes, "it redirects from a file whose name is known only when it runs");
            } else if !(is_descriptor && matches!(redirect, Redirect::Duplicate(_))) {
                self.use_path(&target, access);
            }
        }
    }

    fn feed(&mut self, word: &Word) {
        let text = self.expand_one(word);
        self.input = if text.is_known { Input::Text(text.text) } else { Input::Unknown };
    }

    pub fn use_path(&mut self, arg: &Arg, access: Access) {
        const DEVICES: &str = "/dev/null /dev/stdin /dev/stdout /dev/stderr /dev/fd/1 /dev/fd/2 /dev/zero /dev/urandom";
        const LONGEST_PATH: usize = 4096;
        if listed(DEVICES, &arg.text) {
            return;
        }
        if access == Access::Write {
            self.raise(Class::Changes, format!("it writes to {}", arg.text));
        }
        // Of a path that is partly unknown, the folder before that part can still be judged.
        let known = if arg.is_known {
            &arg.text
        } else {
            arg.text.split('…').next().and_then(|start| start.get(..=start.rfind('/')?)).unwrap_or("")
        };
        if known.is_empty() || known.len() > LONGEST_PATH || !self.spend(self.folders.len() * COMMAND_WORK) {
            return;
        }
        let path = if arg.is_known { known.to_owned() } else { format!("{known}…") };
        let uses = self.folders.iter().map(|folder| PathUse {
            folder: folder.clone(),
            path: path.clone(),
            has_wildcard: arg.has_wildcard,
            access,
        });
        self.verdict.paths.extend(uses);
    }

    pub fn change_folder(&mut self, target: &Arg) {
        self.use_path(target, Access::List);
        let Some(target) = target.literal().filter(|target| *target != "-" && self.folders.len() <= MAX_FOLDERS) else {
            return self.raise(Class::Changes, "it changes to a folder that is known only when it runs");
        };
        let moved: Vec<String> = self.folders.iter().map(|folder| path::resolve(folder, target)).collect();
        if self.runs_once {
            self.folders.clear();
        }
        self.folders.extend(moved);
        self.folders.sort();
        self.folders.dedup();
    }
}
