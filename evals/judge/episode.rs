//! One Pi, from its start to its end.

use chalin::features::routes::run::history::Stored;
use chalin::features::routes::run::state::RunState;
use chalin::features::routes::score::trace::{self, Call};
use chalin::features::routes::score::{Fault, Score};
use serde::{Deserialize, Deserializer};

use crate::Result;
use crate::session::{Session, Stop};

#[derive(Deserialize)]
pub struct File {
    pub name: String,
    pub text: String,
}

impl File {
    /// A journal, or a run file of pi-chalin's.
    pub fn as_run(&self) -> Result<Stored> {
        let (name, text) = (&self.name, self.text.trim_start_matches('\u{feff}'));
        Stored::parse(name, name.clone(), text, name.ends_with(".json"))
            .map_err(|error| format!("{name} cannot be scored, because {error}. Name a run's journal.").into())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Episode {
    #[serde(deserialize_with = "session")]
    pub session: Session,
    /// All of the project's, when Pi had ended.
    pub journals: Vec<File>,
    /// Nothing if a signal ended it.
    exit_code: Option<i32>,
    stderr: String,
    pub timed_out: bool,
    pub seconds: f64,
}

fn session<'de, D: Deserializer<'de>>(from: D) -> std::result::Result<Session, D::Error> {
    String::deserialize(from).map(|text| Session::parse(&text))
}

impl Episode {
    pub fn calls(&self) -> Vec<Call<'_>> {
        trace::calls(&self.session.messages)
    }

    pub fn answer(&self) -> String {
        trace::answer(&self.session.messages)
    }

    /// Oldest first. A Pi that is killed can leave a journal without its first line, which is no run.
    pub fn runs(&self) -> Vec<RunState> {
        self.journals.iter().filter_map(|file| file.as_run().ok()).map(|stored| stored.state_at_rest()).collect()
    }

    /// What left the user without a result. Routes that were refused do not, if an answer still came.
    pub fn critical(&self) -> Vec<String> {
        let mut score = Score::default();
        self.add_ending(&mut score);
        if let Some(Stop::Error(why)) = self.session.stop(0..self.session.messages.len()) {
            score.add(Fault::BadExit, why.clone());
        }
        if score.findings.is_empty() && self.answer().trim().is_empty() {
            return vec![Fault::NoAnswer.to_string()];
        }
        score.findings.iter().map(|(fault, seen)| format!("{fault}: {seen}")).collect()
    }

    /// Adds the faults that only the process shows.
    pub fn add_ending(&self, score: &mut Score) {
        let said = self.stderr.trim().lines().next_back().unwrap_or_default();
        match self.exit_code {
            _ if self.timed_out => score.add(Fault::TimedOut, format!("It was stopped after {:.0} s.", self.seconds)),
            Some(0) => {}
            Some(code) => score.add(Fault::BadExit, format!("Pi exited with {code}. {said}")),
            None => score.add(Fault::BadExit, "A signal ended Pi.".into()),
        }
    }
}
