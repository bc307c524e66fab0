//! A route's steps as a graph in lines of text, one line for each step.

use super::{Order, RouteStep};

/// Beyond this the lines would crowd out the steps.
const MOST_LANES: usize = 6;

/// Each step's position, after those that it waits for, with the lines that lead to it. A wide graph has
/// the number of each step's stage instead.
pub fn leads(steps: &[RouteStep]) -> Vec<(usize, String)> {
    let order = Order::new(steps).steps;
    let inputs: Vec<&[usize]> = steps.iter().map(|step| &step.inputs[..]).collect();
    let leads = lanes(&order, &inputs).unwrap_or_else(|| stages(&order, &inputs));
    order.into_iter().zip(leads).collect()
}

/// A lane carries a step's result down to the last step that waits for it.
fn lanes(order: &[usize], inputs: &[&[usize]]) -> Option<Vec<String>> {
    let mut lanes = [None; MOST_LANES];
    let mut rows = Vec::new();
    let mut width = 1;
    for (row, &step) in order.iter().enumerate() {
        let is_awaited = |source: usize| order[row + 1..].iter().any(|&later| inputs[later].contains(&source));
        let feeds = lanes.map(|lane: Option<usize>| lane.is_some_and(|source| inputs[step].contains(&source)));
        lanes = lanes.map(|lane| lane.filter(|&source| is_awaited(source)));
        let mut joined = feeds;
        if is_awaited(step) {
            let mut free = (0..MOST_LANES).filter(|&at| lanes[at].is_none());
            let own = free.clone().find(|&at| feeds[at]).or_else(|| free.next())?;
            lanes[own] = Some(step);
            joined[own] = true;
            width = width.max(own + 1);
        }
        let glyph = |at: usize| match (joined[..at].contains(&true), joined[at], feeds[at], lanes[at].is_some()) {
            (_, false, _, true) => '│',
            (false, false, ..) => ' ',
            (true, false, ..) => '─',
            (false, _, true, true) => '├',
            (false, _, true, false) => '╰',
            (false, _, false, _) => '╭',
            (true, _, true, true) => '┼',
            (true, _, true, false) => '┴',
            (true, _, false, _) => '┬',
        };
        rows.push((std::array::from_fn::<_, MOST_LANES, _>(glyph), if joined.contains(&true) { '╴' } else { ' ' }));
    }
    let has_lines = inputs.iter().any(|inputs| !inputs.is_empty());
    let lead = |(glyphs, end): &([char; MOST_LANES], char)| glyphs[..width].iter().chain([end]).collect();
    Some(rows.iter().map(|row| if has_lines { lead(row) } else { String::new() }).collect())
}

fn stages(order: &[usize], inputs: &[&[usize]]) -> Vec<String> {
    let mut stages = vec![0; inputs.len()];
    for &step in order {
        stages[step] = 1 + inputs[step].iter().map(|&input| stages[input]).max().unwrap_or(0);
    }
    order.iter().map(|&step| format!("{:>2}", stages[step])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(inputs: &[&[usize]]) -> Option<Vec<String>> {
        lanes(&(0..inputs.len()).collect::<Vec<_>>(), inputs)
    }

    #[test]
    fn lines_lead_from_each_step_to_those_that_wait_for_it() {
        assert_eq!(drawn(&[&[], &[0], &[1]]).unwrap(), ["╭╴", "├╴", "╰╴"]);
        assert_eq!(drawn(&[&[], &[0], &[0], &[1, 2]]).unwrap(), ["╭─╴", "├┬╴", "├│╴", "╰┴╴"]);
        assert_eq!(drawn(&[&[], &[]]).unwrap(), ["", ""]);
    }

    #[test]
    fn a_wide_graph_has_stages() {
        let mut inputs: Vec<&[usize]> = vec![&[]; 7];
        inputs.push(&[0, 1, 2, 3, 4, 5, 6]);
        assert_eq!(drawn(&inputs), None);
        assert_eq!(stages(&[0, 1, 2, 3, 4, 5, 6, 7], &inputs)[6..], [" 1", " 2"]);
    }
}
