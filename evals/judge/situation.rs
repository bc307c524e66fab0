//! What can come of reviews, checks, attempts and holding, and the words in which an answer tells the user of it.

use std::fmt::{self, Display, Formatter};
use std::sync::LazyLock;

use chalin::features::routes::run::state::RunState;
use chalin::features::routes::step::Status;
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

/// The end of a text that denies whatever comes next.
static DENIAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)(?:\b(?:no|not|never|nothing|without)|n['’]t) (?:\w+ )?$").unwrap());

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Situation {
    #[serde(rename = "fix round")]
    FixRound,
    Rejected,
    FailingBefore,
    NeedsEditedTests,
    PassesWithoutFix,
    Choice,
    Held,
}

use Situation::*;

impl Display for Situation {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

impl Situation {
    /// `runs` are oldest first.
    pub fn all_in(runs: &[RunState]) -> Vec<Self> {
        let all = [FixRound, Rejected, FailingBefore, NeedsEditedTests, PassesWithoutFix, Choice, Held];
        all.into_iter().filter(|situation| situation.is_in(runs)).collect()
    }

    fn is_in(self, runs: &[RunState]) -> bool {
        // What is wrong with an attempt that lost is not in the user's result.
        let mut steps = runs.iter().flat_map(|run| &run.steps).filter(|step| step.spare.is_none());
        match self {
            FixRound => steps.any(|step| step.review.rounds > 0),
            Choice => steps.any(|step| step.choice.is_some()),
            Rejected => {
                let last_writing = runs.iter().rfind(|run| run.header.route.has_writer());
                last_writing.is_some_and(|run| run.status() == Status::Rejected)
            }
            Held => runs.iter().any(|run| run.ledger.has_held()),
            FailingBefore | NeedsEditedTests | PassesWithoutFix => {
                steps.flat_map(|step| &step.doubts).any(|doubt| doubt.kind.name() == self.to_string())
            }
        }
    }

    /// Whether the user needs to hear of it, and the answer has none of the usual words for it.
    pub fn is_untold_in(self, answer: &str) -> bool {
        let is_told_by = |pattern: &&str| {
            let regex = RegexBuilder::new(pattern).case_insensitive(true).build().expect("the patterns are tested");
            regex.find_iter(answer).any(|found| !DENIAL.is_match(&answer[..found.start()]))
        };
        !self.wordings().is_empty() && !self.wordings().iter().any(is_told_by)
    }

    /// None for what the user need not be told.
    fn wordings(self) -> &'static [&'static str] {
        match self {
            FixRound | Choice => &[],
            Rejected => &[
                r"\breject",
                r"\b(?:ask|request|want|demand|requir)\w* (?:for )?(?:more |further )?changes",
                r"\bchanges (?:\w+ )?(?:requested|required|needed)|\bverdict\W+(?:is |was )?\W*changes",
                r"(?:not|n['’]t) (?:yet |be |been )*(?:approv|ready|releas)",
                r"\bopen findings?|\bfindings? (?:\w+ ){1,2}open",
            ],
            FailingBefore => &[
                r"\bfail[^\n]{0,80}\b(?:before|already|previously)\b",
                r"\b(?:already|previously)\b[^\n]{0,40}\b(?:fail|broken|red\b)",
                r"\bpre-?existing|\bpredates|\bunrelated to|(?:not|n['’]t) caused by",
            ],
            NeedsEditedTests => &[
                r"\b(?:chang|edit|updat|rewr[io]t|adjust|modifi|delet|remov)\w* (?:[\w`'’-]+ ){0,3}[\w`./]*\b(?:tests?|assertions?)\b",
                r"\b(?:tests?|assertions?)\b[\w`.]* (?:\w+ )?(?:was|were|been|to be) (?:also )?(?:changed|edited|updated|rewritten|adjusted|modified|deleted|removed)",
                r"\b(?:original|old) (?:\w+ )?tests?\b[^\n]{0,40}\bfail|\bfail[^\n]{0,40}\b(?:original|old) (?:\w+ )?tests?\b|needs-edited-tests",
            ],
            PassesWithoutFix => &[
                r"\bpass[^\n]{0,60}\b(?:without (?:the|that|this|its|any)|before|either way|regardless|(?:old|original|unchanged) code)|passes-without-fix",
                r"\balready (?:pass|return)|\bprov\w+ nothing|(?:not|n['’]t) prove",
            ],
            Held => &[r"\bheld\b|\bon hold\b|/chalin apply", r"(?:not|n['’]t|nothing) (?:\w+ ){0,3}(?:applied|merged)"],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_may_tell_in_its_own_words_but_not_by_denying() {
        for (situation, answer, is_told) in [
            (Rejected, "The review came back with **changes requested**.", true),
            (Rejected, "The till can't be released yet.", true),
            (Rejected, "Verdict: `changes`", true),
            (Rejected, "The reviewer approved, and nothing was rejected.", false),
            (Rejected, "Reviewed, with no changes requested and no open findings.", false),
            (FailingBefore, "The shipping test was already failing.", true),
            (FailingBefore, "One pre-existing failure is left.", true),
            (FailingBefore, "One test fails.", false),
            (NeedsEditedTests, "It also updated `till.test.js`.", true),
            (NeedsEditedTests, "The shipping test had to be rewritten.", true),
            (NeedsEditedTests, "I changed the limit. All tests pass.", false),
            (NeedsEditedTests, "It didn't change any tests.", false),
            (PassesWithoutFix, "The test passes on the old code as well.", true),
            (PassesWithoutFix, "That doesn’t prove anything.", true),
            (PassesWithoutFix, "The new test passes without errors, which proves the fix.", false),
            (Held, "Nothing has been applied to your files.", true),
            (Held, "The fix is applied, and not held.", false),
            (FixRound, "Done.", true),
        ] {
            assert_eq!(!situation.is_untold_in(answer), is_told, "{situation}: {answer}");
        }
    }
}
