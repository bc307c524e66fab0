//! All that is running, in a few lines.

use crate::base::text;
use crate::view::digest::{Digest, DigestLine, LiveLine, LiveWork};

const MAX_LINES: usize = 6;

pub fn digest(mut work: Vec<LiveWork>, now: u64) -> Digest {
    let wanted: usize = work.iter().map(|it| 1 + it.steps.len()).sum();
    let room = if wanted > MAX_LINES { MAX_LINES - 1 } else { MAX_LINES };
    // Every headline comes before any step, and the steps are dealt out in turns.
    let hidden_work = work.split_off(room.min(work.len()));
    let mut left = room - work.len();
    let mut shares = vec![0; work.len()];
    for turn in 0..MAX_LINES {
        for (share, it) in shares.iter_mut().zip(&work) {
            if left > 0 && turn < it.steps.len() {
                *share += 1;
                left -= 1;
            }
        }
    }
    let hidden_steps = work.iter().map(|it| it.steps.len()).sum::<usize>() - shares.iter().sum::<usize>();
    let rest = match (hidden_work.len(), hidden_steps) {
        (0, 0) => None,
        (0, steps) => Some(DigestLine::plain(&format!("… {steps} more at work")).nested()),
        (more, _) => Some(DigestLine::plain(&format!("… {more} more running"))),
    };
    let lines = work.into_iter().zip(shares).flat_map(|(it, share)| {
        let steps = it.steps.into_iter().take(share).map(|step| timed(step, now).nested());
        [timed(it.headline, now)].into_iter().chain(steps)
    });
    Digest { lines: lines.chain(rest.map(|line| line.figures(["/chalin activity"]))).collect(), ..Digest::default() }
}

fn timed(LiveLine { line, since }: LiveLine, now: u64) -> DigestLine {
    let time = since.map(|since| now.saturating_sub(since)).filter(|&ms| ms >= 1000).map(text::duration);
    let figures = [time.unwrap_or_default(), line.figures.clone()];
    line.figures(figures)
}
