//! How well a run was done, from what was recorded of it. No model is asked, and no wording is judged.
//!
//! `trajectory` reads the steps' journal, and `trace` the primary agent's side of the conversation.

pub mod trace;
pub mod trajectory;

use crate::base::text;
use crate::named_enum;
use crate::view::{Item, Mark, Screen};

named_enum! {
    pub enum Fault {
        ToolMisuse = "tool misuse",
        UnsupportedClaim = "unsupported claim",
        FileRewrite = "file rewrite",
        InconsistentState = "inconsistent state",
        Unfinished = "unfinished",
        RejectedWork = "rejected work",
        MissingVerification = "missing verification",
        Loop = "loop",
        RepeatedReads = "repeated reads",
        WideChange = "wide change",
        WastedBudget = "wasted budget",
        TimedOut = "timed out",
        NoAnswer = "no answer",
        NoRouteResult = "no route result",
        BadExit = "bad exit",
        NoFileEvidence = "no file evidence",
        ThinAnswer = "thin answer",
        RepeatedRoute = "repeated route",
        ExploringAfterRoute = "exploring after the route",
        RejectedCall = "rejected call",
    }
}

impl Fault {
    /// How many of a score's 100 points this fault costs.
    pub fn points(self) -> u32 {
        match self {
            Self::TimedOut | Self::NoAnswer => 45,
            Self::NoRouteResult => 40,
            Self::BadExit => 35,
            Self::NoFileEvidence => 25,
            Self::ToolMisuse
            | Self::UnsupportedClaim
            | Self::FileRewrite
            | Self::InconsistentState
            | Self::Unfinished
            | Self::RejectedWork => 22,
            Self::ThinAnswer => 14,
            Self::RepeatedRoute => 12,
            Self::MissingVerification
            | Self::Loop
            | Self::RepeatedReads
            | Self::WideChange
            | Self::WastedBudget
            | Self::ExploringAfterRoute => 10,
            Self::RejectedCall => 8,
        }
    }

    /// Whether the user got no usable result.
    pub fn is_critical(self) -> bool {
        matches!(self, Self::TimedOut | Self::NoAnswer | Self::NoRouteResult | Self::BadExit)
    }
}

#[derive(Default)]
pub struct Score {
    /// Each fault, with a sentence on where it was seen.
    pub findings: Vec<(Fault, String)>,
}

impl Score {
    pub fn add(&mut self, fault: Fault, seen: String) {
        self.findings.push((fault, seen));
    }

    /// A kind of fault costs its points once, so that runs of any length can be compared.
    pub fn points(&self) -> u32 {
        100_u32.saturating_sub(self.faults().map(Fault::points).sum())
    }

    pub fn faults(&self) -> impl Iterator<Item = Fault> {
        Fault::ALL.iter().copied().filter(|fault| self.findings.iter().any(|(found, _)| found == fault))
    }

    pub fn add_to(&self, screen: Screen, subject: &str) -> Screen {
        const MOST_OF_A_KIND: usize = 5;
        let item = |fault: Fault| {
            let mark = if fault.points() > 20 { Mark::Failed } else { Mark::Attention };
            let mut seen = self.findings.iter().filter(|(found, _)| *found == fault).map(|(_, seen)| seen);
            let item = Item::new(mark, format!("{fault} (-{})", fault.points()));
            let item = seen.by_ref().take(MOST_OF_A_KIND).fold(item, |item, it| item.detail(text::one_line(it, 300)));
            match seen.count() {
                0 => item,
                more => item.detail(format!("and {more} more")),
            }
        };
        let clean = self.findings.is_empty().then(|| Item::new(Mark::Done, "nothing found"));
        screen.list(&format!("{subject} ({} of 100)", self.points()), self.faults().map(item).chain(clean))
    }
}
