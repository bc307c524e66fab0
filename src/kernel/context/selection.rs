//! Which pieces of the evidence an advisor gets, and how much of each.
//!
//! Room is handed out in order of need: the task's framing, the newest piece and failure, a line for
//! each of the latest pieces, the user's other messages, the newest evidence, and lines for what is older, failures first.

use super::estimate;
use super::evidence::{Evidence, Kind, Piece};
use super::fit::{Ledger, share};

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Dropped,
    Line(usize),
    Body(usize),
}

impl Form {
    fn tokens(self) -> usize {
        match self {
            Self::Dropped => 0,
            Self::Line(tokens) | Self::Body(tokens) => tokens,
        }
    }
}

struct Selection<'a> {
    pieces: &'a [Piece],
    forms: Vec<Form>,
    /// What the mark for one run of dropped pieces costs.
    gap_tokens: usize,
    /// Includes the marks.
    used: usize,
    room: usize,
}

/// The text, and what became of each piece. `keep_last` pieces shrink to a line rather than vanish.
pub(super) fn select(evidence: &Evidence, room: usize, keep_last: usize) -> (String, Ledger) {
    let pieces = &evidence.pieces;
    let gap_tokens = estimate::text(&gap_mark(pieces.len()));
    let mut selection =
        Selection { pieces, forms: vec![Form::Dropped; pieces.len()], gap_tokens, used: gap_tokens, room };
    if evidence.tokens_up_to(room + 1) <= room {
        selection.forms = pieces.iter().map(|piece| Form::Body(piece.tokens_up_to(room))).collect();
    } else {
        selection.hand_out(keep_last);
    }
    selection.write()
}

fn gap_mark(count: usize) -> String {
    format!("[… {count} left out here to fit …]\n\n")
}

impl Selection<'_> {
    fn hand_out(&mut self, keep_last: usize) {
        let pieces = self.pieces;
        let room = self.room;
        let newest_first = || (0..pieces.len()).rev();
        let of_kind = |kind| newest_first().filter(move |&at| pieces[at].kind == kind);

        let framing = [of_kind(Kind::User).next(), of_kind(Kind::Summary).next(), of_kind(Kind::User).next_back()];
        let mut framing: Vec<usize> = framing.into_iter().flatten().collect();
        framing.sort();
        framing.dedup();
        let sizes: Vec<_> = framing.iter().map(|&at| (pieces[at].floor(), pieces[at].tokens_up_to(room))).collect();
        for (at, size) in framing.into_iter().zip(share(&sizes, room / 4)).rev() {
            self.show_body(at, size, room);
        }
        self.pass(newest_first().take(1), room / 4, |it, at, limit| it.show_body(at, room / 4, limit));
        self.pass(of_kind(Kind::Failure).take(1), room / 8, |it, at, limit| it.show_body(at, room / 8, limit));
        self.pass(newest_first().take(keep_last), room / 5, Self::show_line);
        self.pass(of_kind(Kind::User), room / 10, |it, at, limit| it.show_body(at, room / 40, limit));
        let for_newest = room.saturating_sub(self.used) / 10 * 9;
        self.pass(newest_first(), for_newest, |it, at, limit| it.show_body(at, room / 3, limit));
        self.pass(of_kind(Kind::Failure), room.saturating_sub(self.used) / 2, Self::show_line);
        self.pass(newest_first(), room, Self::show_line);
        self.widen();
    }

    /// Goes through `order` until one fails, spending at most `allowance`.
    fn pass(
        &mut self,
        mut order: impl Iterator<Item = usize>,
        allowance: usize,
        show: impl Fn(&mut Self, usize, usize) -> bool,
    ) {
        let limit = self.room.min(self.used + allowance);
        order.all(|at| show(self, at, limit));
    }

    /// Shows about `most` of a piece, or what is left below `limit`, and says whether all of that fitted.
    fn show_body(&mut self, at: usize, most: usize, limit: usize) -> bool {
        let piece = &self.pieces[at];
        if piece.is_cut {
            return false;
        }
        let wanted = piece.tokens_up_to(most.max(piece.floor()));
        let size = wanted.min(limit.saturating_sub(self.used_by_others(at)));
        if size >= piece.floor() && !matches!(self.forms[at], Form::Body(already) if already >= size) {
            self.set(at, Form::Body(size));
        }
        size == wanted
    }

    fn show_line(&mut self, at: usize, limit: usize) -> bool {
        if self.forms[at] != Form::Dropped {
            return true;
        }
        let piece = &self.pieces[at];
        let line = self.pieces[at].line();
        // A line that is not cut is hardly shorter than the piece itself.
        let line_tokens = estimate::text(&line);
        let whole =
            (!line.contains('…')).then(|| piece.tokens_up_to(2 * line_tokens)).filter(|&it| it < 2 * line_tokens);
        let form = whole.map_or(Form::Line(line_tokens), Form::Body);
        let fits = self.used_by_others(at) + form.tokens() <= limit;
        if fits {
            self.set(at, form);
        }
        fits
    }

    /// Gives what is still free to the pieces that were cut: the clipped ones alike, then the newest lines.
    fn widen(&mut self) {
        let bodies: Vec<usize> = (0..self.forms.len()).filter(|&at| matches!(self.forms[at], Form::Body(_))).collect();
        let free = self.room.saturating_sub(self.used);
        let size =
            |&at: &usize| (self.forms[at].tokens(), self.pieces[at].tokens_up_to(self.forms[at].tokens() + free));
        let sizes: Vec<_> = bodies.iter().map(size).collect();
        let shares = share(&sizes, sizes.iter().map(|(now, _)| now).sum::<usize>() + free);
        bodies.into_iter().zip(shares).for_each(|(at, size)| self.set(at, Form::Body(size)));
        let room = self.room;
        self.pass((0..self.forms.len()).rev(), room, |it, at, limit| it.show_body(at, room, limit));
    }

    /// What would be used if this piece were shown at no cost. Showing it can split or close a gap.
    fn used_by_others(&self, at: usize) -> usize {
        if self.forms[at] != Form::Dropped {
            return self.used - self.forms[at].tokens();
        }
        let neighbours = [at.wrapping_sub(1), at + 1].map(|at| self.forms.get(at) == Some(&Form::Dropped));
        self.used - self.gap_tokens + neighbours.iter().filter(|&&dropped| dropped).count() * self.gap_tokens
    }

    fn set(&mut self, at: usize, form: Form) {
        self.used = self.used_by_others(at) + form.tokens();
        self.forms[at] = form;
    }

    fn write(&self) -> (String, Ledger) {
        let mut text = String::new();
        let mut ledger = Ledger::default();
        let mut at = 0;
        for run in self.forms.chunk_by(|a, b| *a == Form::Dropped && *b == Form::Dropped) {
            let piece = &self.pieces[at];
            let (shown, count) = match run[0] {
                Form::Dropped => (gap_mark(run.len()), &mut ledger.dropped),
                Form::Line(_) => (piece.line(), &mut ledger.compressed),
                Form::Body(size) if size < piece.tokens_up_to(size + 1) => (piece.within(size), &mut ledger.clipped),
                Form::Body(size) => (piece.within(size), &mut ledger.kept),
            };
            text += &shown;
            *count += run.len();
            at += run.len();
        }
        (text, ledger)
    }
}
