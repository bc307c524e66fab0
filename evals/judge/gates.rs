//! The figures that an evaluation must reach, and the user's changes to those of a live one.

use serde::Serialize;

use crate::Result;

/// The gates of the evaluators that judge a live model.
const ADJUSTABLE: [&str; 7] = ["routing", "quality", "inventions", "workflow", "passes", "critical", "completion"];

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
    Off,
}

#[derive(Serialize)]
pub struct Gate {
    pub name: String,
    pub measures: String,
    pub value: f64,
    pub bound: Bound,
    pub met: bool,
}

impl Bound {
    /// The mean of nothing is no number, and so meets no bound.
    fn admits(self, value: f64) -> bool {
        match self {
            Self::AtLeast(least) => value >= least,
            Self::AtMost(most) => value <= most,
            Self::Off => true,
        }
    }
}

impl Gate {
    pub fn new(name: &str, measures: &str, value: f64, bound: Bound) -> Self {
        Self { name: name.into(), measures: measures.into(), value, bound, met: bound.admits(value) }
    }
}

pub enum Overrides {
    Off,
    Limits(Vec<(String, f64)>),
}

impl Overrides {
    pub fn parse(list: &str) -> Result<Self> {
        let limit = |entry: &str| {
            let (name, number) = entry.split_once('=')?;
            let number = number.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)?;
            ADJUSTABLE.contains(&name.trim()).then(|| (name.trim().to_owned(), number))
        };
        let refusal = |entry: &str| {
            let names = ADJUSTABLE.join(", ");
            format!(
                "PI_CHALIN_WORKFLOW_GATES has \"{entry}\". Use on, off, or a list such as quality=60,passes=75 of: {names}."
            )
        };
        Ok(match list.trim() {
            "" | "1" | "on" | "true" => Self::Limits(Vec::new()),
            "0" | "off" | "false" => Self::Off,
            list => Self::Limits(
                list.split(',').map(|entry| Ok(limit(entry).ok_or_else(|| refusal(entry))?)).collect::<Result<_>>()?,
            ),
        })
    }

    pub fn apply(&self, gates: &mut [Gate]) {
        for gate in gates.iter_mut().filter(|gate| ADJUSTABLE.contains(&gate.name.as_str())) {
            gate.bound = match self {
                Self::Off => Bound::Off,
                Self::Limits(limits) => match (limits.iter().rfind(|(name, _)| *name == gate.name), gate.bound) {
                    (Some((_, limit)), Bound::AtMost(_)) => Bound::AtMost(*limit),
                    (Some((_, limit)), _) => Bound::AtLeast(*limit),
                    (None, bound) => bound,
                },
            };
            gate.met = gate.bound.admits(gate.value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_moves_the_gates_that_it_names() {
        let met = |list| {
            let mut gates = [
                Gate::new("quality", "", 60.0, Bound::AtLeast(75.0)),
                Gate::new("inventions", "", 1.0, Bound::AtMost(0.0)),
                Gate::new("checks", "", 1.0, Bound::AtMost(0.0)),
            ];
            Overrides::parse(list).unwrap().apply(&mut gates);
            gates.map(|gate| gate.met)
        };
        assert_eq!(met("1"), [false, false, false]);
        assert_eq!(met("quality=60"), [true, false, false]);
        assert_eq!(met("quality=61, inventions = 2"), [false, true, false]);
        assert_eq!(met("off"), [true, true, false]);
        for wrong in ["quality", "qualty=1", "quality=high", "quality=NaN", "quality=-1"] {
            assert!(Overrides::parse(wrong).is_err(), "{wrong}");
        }
    }
}
