//! Which of the changes that one file went through during a command are the command's. Pure.
//!
//! A change is the command's only where one of its writers accounts for it: by what the change does to the
//! words, by how the file has grown, or by coming just as the writer starts or ends.

use super::wording::{is_fixed, is_formatted, is_spelled_out, only_removes_words};

/// A change this near to the start or the end of a command comes with it.
pub const EDGE_MS: u64 = 250;
/// What the shell does first is surely the file's first change, so it may take longer to show.
const FIRST_WRITE_MS: u64 = 1_000;

/// Where a writer stands in its command.
#[derive(Clone, Copy, Default)]
pub struct Position {
    /// Whether nothing that takes time comes before it.
    pub opens: bool,
    /// Whether nothing that takes time comes after it.
    pub closes: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// It writes as soon as it is reached, as `cp` and `sed -i` do.
    Prompt,
    /// It is a file tool in a command that runs nothing else.
    Alone,
    /// It may write at any moment while it runs, or never.
    Lasting,
    /// It finds its files for itself, as `xargs sed -i` does. Both the words and the moment must fit.
    Searching,
}

/// Something in a command that may write the file. `times` is how often.
pub enum Writer<'a> {
    Formatter {
        times: usize,
        position: Position,
        /// False beside another slow part, during which a save could pass for its work.
        runs_throughout: bool,
    },
    Fixer {
        times: usize,
        position: Position,
        runs_throughout: bool,
    },
    Redirect {
        truncates: bool,
        position: Position,
    },
    /// Any other. `texts` has the words that it is given.
    Editor {
        times: usize,
        texts: Vec<&'a str>,
        position: Position,
        pace: Pace,
    },
}

/// How a file came from one state to the next.
#[derive(Clone, Copy, Default)]
pub struct Motion {
    /// When it began and ended, since the command's start.
    pub from_ms: u64,
    pub to_ms: u64,
    /// False if another file has taken its place, as when an editor saves by renaming.
    pub is_in_place: bool,
    /// Whether it has only grown at its end.
    pub grows: bool,
    /// Whether it was seen empty on the way.
    pub was_empty: bool,
}

#[derive(Default)]
pub struct Change<'a> {
    /// Nothing for what is no text or was not read. A missing file is an empty text.
    pub before: Option<&'a str>,
    pub after: Option<&'a str>,
    pub creates: bool,
    pub motion: Motion,
    /// Whether other evidence has shown it to be the command's.
    pub is_confirmed: bool,
}

/// All the changes of one file, in their order.
pub struct History<'a> {
    pub file: &'a str,
    pub changes: Vec<Change<'a>>,
    /// How long the command ran.
    pub duration_ms: u64,
    /// If not, its one change may hold several.
    pub was_sampled: bool,
}

impl Writer<'_> {
    pub fn times(&self) -> usize {
        match self {
            Self::Formatter { times, .. } | Self::Fixer { times, .. } | Self::Editor { times, .. } => *times,
            Self::Redirect { .. } => 0,
        }
    }

    fn fits_words(&self, file: &str, change: &Change) -> bool {
        let (Some(before), Some(after)) = (change.before, change.after) else { return false };
        match self {
            Self::Formatter { .. } | Self::Fixer { runs_throughout: false, .. } => is_formatted(file, before, after),
            Self::Fixer { .. } => !after.is_empty() && is_fixed(file, before, after),
            // A line that the user deletes in any file may well have one of the command's words.
            Self::Editor { pace: Pace::Searching, .. } if only_removes_words(before, after) => false,
            Self::Editor { texts, .. } => is_spelled_out(texts, before, after),
            Self::Redirect { .. } => false,
        }
    }
}

impl History<'_> {
    /// For each change, whether it is the command's.
    pub fn own_changes(&self, writers: &[Writer]) -> Vec<bool> {
        let mut own: Vec<bool> = self.changes.iter().map(|change| change.is_confirmed).collect();
        writers.iter().flat_map(|writer| self.output_of(writer)).for_each(|at| own[at] = true);

        let open = (0..own.len()).filter(|&at| !own[at]);
        let fits =
            |writer: &Writer, at| self.may_be_running(writer, at) && writer.fits_words(self.file, &self.changes[at]);
        let (fitting, others): (Vec<usize>, Vec<usize>) = open.partition(|&at| writers.iter().any(|it| fits(it, at)));
        // If more changes fit than there are writers, nothing says which of them is the user's.
        if let Some(spare) = writers.iter().map(Writer::times).sum::<usize>().checked_sub(fitting.len()) {
            let has_no_rival = others.len() <= spare;
            let is_timely = |at: &usize| writers.iter().any(|writer| self.fits_time(writer, *at, has_no_rival));
            let timely = others.iter().copied().filter(is_timely).take(spare);
            fitting.into_iter().chain(timely).for_each(|at| own[at] = true);
        }

        // Emptying a file is half of a change, and goes with the other half.
        for at in 1..own.len() {
            own[at - 1] &= own[at] || self.changes[at - 1].after != Some("") || self.changes[at].creates;
        }
        own
    }

    fn is_near_end(&self, moment_ms: u64) -> bool {
        moment_ms.abs_diff(self.duration_ms) <= EDGE_MS
    }

    /// False where the writer had surely ended by the time of this change, or not yet begun.
    fn may_be_running(&self, writer: &Writer, at: usize) -> bool {
        let (Position { opens, closes }, pace) = match *writer {
            Writer::Editor { position, pace, .. } => (position, pace),
            Writer::Formatter { position, runs_throughout: false, .. }
            | Writer::Fixer { position, runs_throughout: false, .. } => (position, Pace::Searching),
            _ => return true,
        };
        let Motion { from_ms, to_ms, .. } = self.changes[at].motion;
        let follows_closely = || from_ms.saturating_sub(self.changes[at - 1].motion.to_ms) <= EDGE_MS;
        match (pace, opens, closes) {
            (Pace::Lasting, ..) | (_, true, true) => true,
            (Pace::Searching, ..) => (opens && to_ms <= FIRST_WRITE_MS) || (closes && self.is_near_end(from_ms)),
            (_, true, false) => at == 0 || follows_closely(),
            (_, false, true) => self.is_near_end(from_ms) || at + 1 == self.changes.len(),
            (_, false, false) => true,
        }
    }

    fn fits_time(&self, writer: &Writer, at: usize, has_no_rival: bool) -> bool {
        let Change { before, after, motion: Motion { from_ms, to_ms, .. }, .. } = self.changes[at];
        let is_unread = before.is_none() || after.is_none();
        let (Position { opens, closes }, pace) = match *writer {
            Writer::Editor { position, pace, .. } => (position, pace),
            // A fixer may write words of its own, and a formatter's can be checked only if they were read.
            Writer::Fixer { position, .. } if self.was_sampled => (position, Pace::Lasting),
            Writer::Formatter { position, .. } if self.was_sampled && is_unread => (position, Pace::Lasting),
            _ => return false,
        };
        let comes_at_end = closes && self.is_near_end(from_ms);
        match pace {
            Pace::Searching => false,
            Pace::Lasting => has_no_rival && (comes_at_end || (opens && to_ms <= EDGE_MS)),
            Pace::Alone if self.changes.len() == 1 => true,
            Pace::Prompt | Pace::Alone => {
                (opens && at == 0 && to_ms <= FIRST_WRITE_MS) || (comes_at_end && at + 1 == self.changes.len())
            }
        }
    }

    /// The changes by which this writer has filled the file bit by bit.
    fn output_of(&self, writer: &Writer) -> Vec<usize> {
        let Some((first, last)) = self.changes.first().zip(self.changes.last()) else { return Vec::new() };
        let all = 0..self.changes.len();
        let grows_from = |start: usize| self.changes[start..].iter().all(|change| change.motion.grows);
        match *writer {
            Writer::Redirect { truncates: false, .. } => {
                all.filter(|&at| self.changes[at].motion.grows || (at == 0 && first.creates)).collect()
            }
            Writer::Redirect { truncates: true, position } => {
                let Some(start) = self.changes.iter().position(|it| self.is_truncation(it, position)) else {
                    return Vec::new();
                };
                // A save into the emptied file looks like output. It comes all at once, and the program goes on.
                let may_be_save = start + 2 == all.end
                    && last.before == Some("")
                    && !self.changes[start].creates
                    && position.closes
                    && !self.is_near_end(last.motion.to_ms)
                    && last.motion.from_ms == last.motion.to_ms;
                if grows_from(start + 1) && !may_be_save { (start..all.end).collect() } else { vec![start] }
            }
            Writer::Editor { pace: Pace::Lasting, position, .. } if position.closes && grows_from(1) => {
                let is_new = first.creates && first.is_confirmed;
                let is_one_write = first.motion.was_empty && self.is_near_end(last.motion.to_ms);
                if is_new || is_one_write { all.collect() } else { Vec::new() }
            }
            _ => Vec::new(),
        }
    }

    fn is_truncation(&self, change: &Change, Position { opens, closes }: Position) -> bool {
        let Motion { from_ms, is_in_place, was_empty, .. } = change.motion;
        let is_timely = (opens && from_ms <= FIRST_WRITE_MS) || (closes && self.is_near_end(from_ms));
        change.creates || (is_in_place && (was_empty || is_timely))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALONE: Position = Position { opens: true, closes: true };
    const FIRST: Position = Position { opens: true, closes: false };

    /// The command takes five seconds. A text that begins with `^` has replaced the file by a rename.
    fn own(writer: Writer, first: &str, states: &[(u64, &str)]) -> Vec<bool> {
        let mut before = first;
        let changes = states.iter().map(|&(at, text)| {
            let after = text.trim_start_matches('^');
            let is_in_place = after == text;
            let grows = is_in_place && after.starts_with(before);
            let motion = Motion { from_ms: at, to_ms: at, is_in_place, grows, was_empty: after.is_empty() };
            Change {
                before: Some(std::mem::replace(&mut before, after)),
                after: Some(after),
                motion,
                ..Change::default()
            }
        });
        History { file: "a.js", changes: changes.collect(), duration_ms: 5_000, was_sampled: true }
            .own_changes(&[writer])
    }

    #[test]
    fn a_formatter_writes_once_and_keeps_the_words() {
        let formatter = || Writer::Formatter { times: 1, position: ALONE, runs_throughout: true };
        assert_eq!(own(formatter(), "a=1", &[(2_000, "a=1;b"), (3_000, "a = 1; b")]), [false, true]);
        assert_eq!(own(formatter(), "a=1", &[(4_990, "a=2")]), [false]);
        assert_eq!(own(formatter(), "a=1", &[(2_000, "a = 1"), (3_000, " a = 1")]), [false, false]);
    }

    #[test]
    fn a_formatter_beside_the_tests_is_not_taken_to_have_indented_code_during_them() {
        let formatter = || Writer::Formatter { times: 1, position: FIRST, runs_throughout: false };
        assert_eq!(own(formatter(), "if a:\n b\nc", &[(600, "if a:\n  b\nc")]), [true]);
        assert_eq!(own(formatter(), "if a:\n b\nc", &[(2_000, "if a:\n b\n c")]), [false]);
    }

    #[test]
    fn a_fixer_beside_the_tests_is_not_taken_to_have_deleted_code_during_them() {
        let fixer = |position, runs_throughout| Writer::Fixer { times: 1, position, runs_throughout };
        assert_eq!(own(fixer(ALONE, true), "a; b", &[(2_000, "a")]), [true]);
        assert_eq!(own(fixer(ALONE, true), "a; b", &[(4_900, "a; c")]), [true]);
        assert_eq!(own(fixer(FIRST, false), "a; b", &[(100, "a")]), [true]);
        assert_eq!(own(fixer(FIRST, false), "a; b", &[(2_000, "a")]), [false]);
    }

    #[test]
    fn an_edit_that_opens_the_command_is_over_once_it_has_written() {
        let editor = |pace| Writer::Editor { times: 2, texts: vec!["one two"], position: FIRST, pace };
        assert_eq!(own(editor(Pace::Prompt), "one", &[(25, "two"), (900, "two two")]), [true, false]);
        assert_eq!(own(editor(Pace::Searching), "one", &[(600, "two")]), [true]);
        assert_eq!(own(editor(Pace::Searching), "one", &[(2_000, "two")]), [false]);
        assert_eq!(own(editor(Pace::Searching), "one", &[(25, "mine")]), [false]);
        assert_eq!(own(editor(Pace::Searching), "one mine", &[(25, "mine")]), [false]);
    }

    #[test]
    fn a_redirect_truncates_once_and_then_only_grows() {
        let to = |truncates| Writer::Redirect { truncates, position: ALONE };
        assert_eq!(own(to(true), "old", &[(25, ""), (2_000, "1"), (3_000, "12")]), [true; 3]);
        assert_eq!(own(to(true), "old", &[(25, ""), (4_900, "1")]), [true; 2]);
        assert_eq!(own(to(true), "old", &[(25, ""), (2_000, "mine")]), [false; 2]);
        assert_eq!(own(to(true), "old", &[(25, ""), (2_000, "mine"), (4_900, "1ine")]), [false; 3]);
        assert_eq!(own(to(true), "old", &[(25, "1"), (2_000, "^1 mine")]), [true, false]);
        assert_eq!(own(to(false), "old", &[(25, "mine"), (2_000, "mine 1")]), [false, true]);
    }

    #[test]
    fn a_computed_change_must_come_as_its_writer_starts_or_ends() {
        let editor = |position, pace| Writer::Editor { times: 1, texts: vec!["one two"], position, pace };
        let script = || editor(ALONE, Pace::Lasting);
        assert_eq!(own(script(), "one", &[(4_900, "3")]), [true]);
        assert_eq!(own(script(), "one", &[(2_000, "3")]), [false]);
        assert_eq!(own(script(), "one", &[(100, "3"), (4_900, "4")]), [false, false]);
        assert_eq!(own(script(), "one", &[(100, "one mine"), (2_000, "two mine")]), [false, true]);
        assert_eq!(own(editor(FIRST, Pace::Lasting), "one", &[(4_900, "3")]), [false]);
        assert_eq!(own(editor(FIRST, Pace::Prompt), "one", &[(600, "3"), (4_900, "4")]), [true, false]);
        assert_eq!(own(editor(FIRST, Pace::Prompt), "one", &[(2_000, "3")]), [false]);
    }
}
