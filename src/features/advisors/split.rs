//! How the seats of a council stand, by what each has declared: a verdict, or one of the options.

use std::cmp::Reverse;

use super::consultation::Turn;
use crate::base::text;

/// The seats that have declared the same.
struct Side<'a> {
    position: &'a str,
    seats: Vec<&'a str>,
}

pub struct Split<'a> {
    turns: &'a [Turn],
    /// The largest first.
    sides: Vec<Side<'a>>,
}

impl<'a> Split<'a> {
    pub fn of(turns: &'a [Turn]) -> Self {
        let mut sides: Vec<Side> = Vec::new();
        for turn in turns {
            let Some(position) = turn.position() else { continue };
            match sides.iter_mut().find(|side| side.position == position) {
                Some(side) => side.seats.push(&turn.label),
                None => sides.push(Side { position, seats: vec![&turn.label] }),
            }
        }
        sides.sort_by_key(|side| Reverse(side.seats.len()));
        Self { turns, sides }
    }

    /// What more seats have declared than anything else.
    pub fn leading(&self) -> Option<&'a str> {
        match self.sides.as_slice() {
            [first, second, ..] if first.seats.len() == second.seats.len() => None,
            sides => sides.first().map(|side| side.position),
        }
    }

    /// Who holds what, if the seats differ.
    pub fn disagreement(&self) -> Option<String> {
        let side = |side: &Side| format!("{} ({})", brief(side.position), side.seats.join(", "));
        let sides: Vec<String> = self.sides.iter().map(side).collect();
        (sides.len() > 1).then(|| format!("The council is split: {}.", sides.join(" against ")))
    }

    /// Accounts for every seat, as in "2 of 4 seats for Redis, 1 for SQLite, 1 gave no answer".
    pub fn in_words(&self) -> String {
        let failed = self.turns.iter().filter(|turn| turn.outcome.is_err()).count();
        let undeclared = self.turns.iter().filter(|turn| turn.position().is_none()).count() - failed;
        let sides = self.sides.iter().map(|side| (side.seats.len(), format!("for {}", brief(side.position))));
        let groups = sides.chain([(undeclared, "took no side".into()), (failed, "gave no answer".into())]);
        let seats = text::count(self.turns.len(), "seat");
        let words = groups.filter(|(size, _)| *size > 0).enumerate().map(|(at, (size, what))| match at {
            0 if size == self.turns.len() && size > 1 => format!("all {seats} {what}"),
            0 => format!("{size} of {seats} {what}"),
            _ => format!("{size} {what}"),
        });
        words.collect::<Vec<_>>().join(", ")
    }
}

/// A position, short enough for a sentence.
pub fn brief(position: &str) -> String {
    text::one_line(position.trim_end().trim_end_matches('.'), 120)
}

/// The sentence that a result begins with.
pub fn recommending(position: &str) -> String {
    format!("Recommendation: {}.", brief(position))
}
