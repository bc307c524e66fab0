//! Walks a parsed command, and gathers the verdicts on its parts.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

use super::arguments::{Arg, Unit};
use super::syntax::{Command, Kind, Pipeline, Runs, Word};
use super::{Class, Danger, Hazard, Setting, Verdict, parser};
use crate::base::text;

/// Loops and wrappers multiply the work, so it is counted: in commands, and in characters expanded.
const MAX_WORK: usize = 4_000_000;
pub const COMMAND_WORK: usize = 500;
const MAX_NESTING: usize = 16;

pub struct Judge<'a> {
    pub setting: &'a Setting<'a>,
    pub verdict: Verdict,
    /// Every folder that the shell may be in at this point.
    pub folders: Vec<String>,
    /// Every folder that it may have been in, which is where `cd -` can lead.
    pub visited: Vec<String>,
    /// Whether it may also be in a folder that is known only when it runs.
    pub is_folder_unknown: bool,
    /// The package scripts around this point, and whether each is named like a check.
    pub open_scripts: Vec<(String, bool)>,
    pub is_in_recipe: bool,
    /// The variables whose values are known at this point.
    pub variables: HashMap<String, Vec<Unit>>,
    /// False where a command may be skipped or repeated.
    pub runs_once: bool,
    /// Whether this command's output becomes another's input or arguments.
    pub output_is_used: bool,
    /// The text on this command's standard input, where it is written out.
    pub input: Input,
    /// The pipelines at which a new verdict begins, in the order of the source.
    pub cuts: &'a [&'a Pipeline],
    /// The verdict on what came before each cut that has been passed.
    pub earlier_verdicts: Vec<Verdict>,
    nesting: usize,
    work: usize,
    /// Counted apart, since a command is not forbidden for the size of its project's recipes.
    work_on_recipes: Rc<Cell<usize>>,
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
            visited: Vec::new(),
            is_folder_unknown: false,
            open_scripts: Vec::new(),
            is_in_recipe: false,
            // The core sets this variable for every command.
            variables: HashMap::from([("TMPDIR".into(), setting.temp.chars().map(Unit::Quoted).collect())]),
            runs_once: true,
            output_is_used: false,
            input: Input::None,
            cuts: &[],
            earlier_verdicts: Vec::new(),
            nesting: 0,
            work: 0,
            work_on_recipes: Rc::default(),
        }
    }

    pub fn raise(&mut self, class: Class, reason: impl AsRef<str>) {
        self.verdict.runs_other_code |= class > Class::Reads;
        match class {
            Class::Dangerous => self.endanger(Hazard::Other, reason),
            _ => self.classify(class, reason),
        }
    }

    pub fn endanger(&mut self, hazard: Hazard, reason: impl AsRef<str>) {
        let reason = text::one_line(reason.as_ref(), 240);
        self.classify(Class::Dangerous, &reason);
        self.verdict.dangers.push(Danger { hazard, reason, subject: String::new() });
    }

    /// Raises the verdict's class for a part of the command whose effect is known in full.
    pub fn classify(&mut self, class: Class, reason: impl AsRef<str>) {
        if class > self.verdict.class {
            self.verdict.class = class;
            self.verdict.reason = text::one_line(reason.as_ref(), 240);
        }
    }

    /// What cannot be understood is not safe. A project's check is its code, and is run regardless.
    pub fn unclear(&mut self, reason: impl AsRef<str>) {
        self.raise(if self.in_check_script() { Class::Changes } else { Class::Dangerous }, reason);
    }

    /// Forbids a command that is too complex to judge.
    pub fn give_up(&mut self, reason: &str) {
        self.verdict.is_too_complex |= self.verdict.class != Class::Forbidden;
        self.raise(Class::Forbidden, reason);
    }

    /// Counts work, and says whether to go on.
    pub fn spend(&mut self, work: usize) -> bool {
        self.work = self.work.saturating_add(work);
        if self.work > MAX_WORK {
            self.give_up("it is too large to judge");
        }
        // Nothing can make that verdict worse.
        self.verdict.class != Class::Forbidden
    }

    /// Counts work on recipes, and says whether to read any more of them.
    pub fn spend_on_recipes(&self, work: usize) -> bool {
        self.work_on_recipes.set(self.work_on_recipes.get().saturating_add(work));
        self.work_on_recipes.get() <= MAX_WORK
    }

    /// The verdict on one command of a recipe, which has a shell of its own. Nothing if it is too much to judge.
    pub fn judge_recipe(&self, invocation: &str, folder: &str, command: &str) -> Option<Verdict> {
        self.spend_on_recipes(command.len()).then_some(())?;
        let mut inner = Self {
            folders: vec![folder.into()],
            open_scripts: self.open_scripts.iter().cloned().chain([(invocation.into(), true)]).collect(),
            is_in_recipe: true,
            nesting: self.nesting,
            work_on_recipes: self.work_on_recipes.clone(),
            ..Self::new(self.setting)
        };
        inner.source(command);
        self.spend_on_recipes(inner.work);
        Some(inner.verdict).filter(|verdict| !verdict.is_too_complex)
    }

    pub fn nested(&mut self, judge: impl FnOnce(&mut Self)) {
        if self.nesting >= MAX_NESTING {
            return self.give_up("it nests too deeply to judge");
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
            Err(error) => self.unclear(format!("it could not be parsed ({error})")),
        }
    }

    /// What `judge` does to the working folder and to variables stays inside.
    pub fn subshell(&mut self, judge: impl FnOnce(&mut Self)) {
        if self.spend(self.variables.values().map(|value| value.len() + 1).sum()) {
            let outer = (self.folders.clone(), self.variables.clone(), self.runs_once, self.output_is_used);
            judge(self);
            (self.folders, self.variables, self.runs_once, self.output_is_used) = outer;
        }
    }

    pub fn script(&mut self, script: &[Pipeline]) {
        let runs_once = self.runs_once;
        for list in script.chunk_by(|_, next| next.runs != Runs::Always) {
            // After `&&` a `cd` has worked. After `||`, and after the list, it may not have.
            let mut possible = self.folders.clone();
            for pipeline in list {
                if self.cuts.get(self.earlier_verdicts.len()).is_some_and(|cut| std::ptr::eq(*cut, pipeline)) {
                    self.earlier_verdicts.push(std::mem::take(&mut self.verdict));
                }
                if pipeline.runs == Runs::AfterFailure {
                    self.may_be_in(&possible);
                }
                self.runs_once = runs_once && pipeline.runs == Runs::Always && !pipeline.in_background;
                match pipeline.commands.as_slice() {
                    [only] => self.command(only),
                    commands => self.pipeline(commands),
                }
                if self.runs_once && list.len() == 1 && self.folders != possible {
                    self.verdict.assumed_folders.extend(self.folders.clone());
                    possible.clear();
                }
                possible.extend(
                    self.folders.iter().filter(|folder| !possible.contains(folder)).cloned().collect::<Vec<_>>(),
                );
            }
            self.may_be_in(&possible);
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

    pub fn command(&mut self, command: &Command) {
        if !self.spend(COMMAND_WORK) {
            return;
        }
        let input = self.input.clone();
        command.redirects.iter().for_each(|redirect| self.redirect(redirect));
        match &command.kind {
            Kind::Simple { assignments, words } => {
                let args = self.expand_all(words);
                for (name, value) in assignments {
                    let value = self.value(value);
                    if !(name == "IFS" && args.first().is_some_and(|program| program.is("read"))) {
                        self.assign(name, &Arg::from_units(&value), !args.is_empty());
                    }
                    if words.is_empty() && self.runs_once && name != "_" {
                        self.variables.insert(name.clone(), value);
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
            self.variables.insert(variable.into(), value);
            self.uncertain(body);
        }
        self.variables.remove(variable);
    }

    pub fn forbid_another_pi(&mut self) {
        self.raise(Class::Forbidden, "a subagent cannot start another agent");
    }
}
