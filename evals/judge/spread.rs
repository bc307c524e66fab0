//! How samples scatter.

use serde::Serialize;

pub fn mean(samples: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = samples.into_iter().fold((0.0, 0.0), |(sum, count), sample| (sum + sample, count + 1.0));
    sum / count
}

pub fn percent(outcomes: impl IntoIterator<Item = bool>) -> f64 {
    mean(outcomes.into_iter().map(|held| if held { 100.0 } else { 0.0 }))
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Spread {
    pub median: f64,
    pub least: f64,
    pub most: f64,
    pub mean: f64,
    /// The sample's standard deviation. One sample has none.
    pub deviation: f64,
}

impl Spread {
    pub fn of(samples: impl IntoIterator<Item = f64>) -> Self {
        let mut sorted: Vec<f64> = samples.into_iter().collect();
        sorted.sort_by(f64::total_cmp);
        let (count, mean) = (sorted.len(), mean(sorted.iter().copied()));
        let at = |position: usize| sorted.get(position).copied().unwrap_or(f64::NAN);
        let (last, squares) = (count.saturating_sub(1), sorted.iter().map(|it| (it - mean).powi(2)).sum::<f64>());
        let (median, deviation) = ((at(last / 2) + at(count / 2)) / 2.0, (squares / last as f64).sqrt());
        Self { median, least: at(0), most: at(last), mean, deviation }
    }

    pub fn describe(&self, decimals: usize) -> String {
        format!("{:.decimals$} ({:.decimals$} to {:.decimals$})", self.median, self.least, self.most)
    }
}

/// Wilson's 95% interval for a rate, in percent.
pub fn interval(passes: usize, trials: usize) -> [f64; 2] {
    const Z: f64 = 1.96;
    let (passes, trials) = (passes as f64, trials as f64);
    let half = Z * (passes * (trials - passes) / trials + Z * Z / 4.0).sqrt();
    [-half, half].map(|half| (100.0 * (passes + Z * Z / 2.0 + half) / (trials + Z * Z)).clamp(0.0, 100.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_figures() {
        assert_eq!(
            Spread::of([9.0, 1.0, 5.0]),
            Spread { median: 5.0, least: 1.0, most: 9.0, mean: 5.0, deviation: 4.0 }
        );
        assert_eq!(Spread::of([4.0, 1.0, 2.0, 30.0]).median, 3.0);
        assert_eq!(interval(8, 10).map(f64::round), [49.0, 94.0]);
        assert_eq!(interval(12, 12).map(f64::round), [76.0, 100.0]);
    }
}
