//! All that one advisor reads, as one user message: the evidence, what other advisors have said,
//! and last the request.

use std::rc::Rc;

use super::estimate;
use super::evidence::{ADVISOR, Evidence, Piece, REQUEST};
use super::fit::{Fit, Fitted, share};
use super::selection::select;
use crate::host::message::{Block, Message};

/// With less than this for the evidence, an answer would not be worth paying for.
const LEAST_EVIDENCE: usize = 200;

pub struct Brief<'a> {
    evidence: &'a Evidence,
    keep_last: usize,
    /// The statements, then the request. Each is always there, clipped if it must be.
    closing: Vec<Piece>,
}

impl<'a> Brief<'a> {
    /// `statements` are pairs of who spoke and what they said.
    pub fn new(evidence: &'a Evidence, keep_last: usize, statements: &[(String, &str)], request: &str) -> Self {
        let statements = statements.iter().map(|(who, said)| Piece::plain(&format!("{ADVISOR} {who}"), said));
        Self { evidence, keep_last, closing: statements.chain([Piece::plain(REQUEST, request)]).collect() }
    }
}

impl Fit for Brief<'_> {
    fn fit(&self, room: usize) -> Option<Fitted> {
        let message = |text: String| Message::user(vec![Block::text(text)], 0);
        let room = room.checked_sub(estimate::message(&message(String::new())))?;
        let sizes: Vec<_> = self.closing.iter().map(|piece| (piece.floor(), piece.tokens_up_to(room))).collect();
        // Whoever weighs statements needs them more than the evidence, which their authors have read.
        let wanted_by_evidence = if self.closing.len() > 1 { room / 4 } else { room / 2 };
        let for_evidence = self.evidence.tokens_up_to(wanted_by_evidence).max(LEAST_EVIDENCE);
        let shares = share(&sizes, room.checked_sub(for_evidence)?);
        let left = room.checked_sub(shares.iter().sum()).filter(|&left| left >= LEAST_EVIDENCE)?;

        let (mut text, ledger) = select(self.evidence, left, self.keep_last);
        text.extend(self.closing.iter().zip(shares).map(|(piece, room)| piece.within(room)));
        Some(Fitted { messages: vec![Rc::new(message(text))], ledger })
    }
}
