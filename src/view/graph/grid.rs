//! Where the boxes of a graph go: in rows, each below all that lead to it.

use super::Node;

const CELL: i32 = 100;
pub const BOX_WIDTH: i32 = 82;
pub const BOX_HEIGHT: i32 = 64;
/// The room for arrows between two boxes of a row, and beside the outer ones.
pub const GUTTER: i32 = CELL - BOX_WIDTH;
/// So many can be read on a phone. A wider stage takes several rows.
const MOST_COLUMNS: usize = 3;

pub struct Grid {
    pub rows: Vec<Vec<usize>>,
    /// The row of each node, and how far its middle is from the graph's.
    places: Vec<(usize, i32)>,
    columns: usize,
}

pub fn top(row: usize) -> i32 {
    row as i32 * CELL
}

pub fn bottom(row: usize) -> i32 {
    top(row) + BOX_HEIGHT
}

impl Grid {
    pub fn new(nodes: &[Node]) -> Self {
        let mut grid = Self { rows: Vec::new(), places: vec![(0, 0); nodes.len()], columns: 1 };
        for mut stage in stages(nodes) {
            // Below those that lead to it, a box has the fewest arrows across its own.
            stage.sort_by_cached_key(|&at| grid.mean_offset(&nodes[at].after));
            let row_count = stage.len().div_ceil(MOST_COLUMNS);
            stage.chunks(stage.len().div_ceil(row_count)).for_each(|row| grid.add_row(row));
        }
        grid
    }

    fn mean_offset(&self, nodes: &[usize]) -> i32 {
        let offsets = nodes.iter().filter_map(|&at| Some(self.places.get(at)?.1));
        offsets.sum::<i32>() / nodes.len().max(1) as i32
    }

    fn add_row(&mut self, row: &[usize]) {
        let first = -(row.len() as i32 - 1) * CELL / 2;
        for (column, &at) in (0..).zip(row) {
            self.places[at] = (self.rows.len(), first + column * CELL);
        }
        self.columns = self.columns.max(row.len());
        self.rows.push(row.to_vec());
    }

    pub fn width(&self) -> i32 {
        self.columns as i32 * CELL + GUTTER
    }

    pub fn height(&self) -> i32 {
        bottom(self.rows.len().saturating_sub(1))
    }

    pub fn row_of(&self, at: usize) -> usize {
        self.places[at].0
    }

    pub fn middle(&self, at: usize) -> i32 {
        self.width() / 2 + self.places[at].1
    }

    pub fn is_above(&self, upper: usize, lower: usize) -> bool {
        upper < self.places.len() && self.row_of(upper) < self.row_of(lower)
    }

    pub fn gutter_right_of(&self, at: usize) -> i32 {
        self.middle(at) + CELL / 2
    }

    /// The middle of the row's gutter that is nearest to `x`.
    pub fn gutter_near(&self, row: usize, x: i32) -> i32 {
        let leftmost = self.middle(self.rows[row][0]) - CELL / 2;
        let others = self.rows[row].iter().map(|&at| self.gutter_right_of(at));
        others.fold(leftmost, |best, gutter| if (gutter - x).abs() < (best - x).abs() { gutter } else { best })
    }
}

/// Each stage has the nodes that come after earlier stages only. Nodes in a circle share the last.
fn stages(nodes: &[Node]) -> Vec<Vec<usize>> {
    let mut stages = Vec::new();
    let mut is_placed = vec![false; nodes.len()];
    while is_placed.contains(&false) {
        let left = (0..nodes.len()).filter(|&at| !is_placed[at]);
        let is_ready = |&at: &usize| nodes[at].after.iter().all(|&other| is_placed.get(other) != Some(&false));
        let ready: Vec<usize> = left.clone().filter(is_ready).collect();
        let stage = if ready.is_empty() { left.collect() } else { ready };
        stage.iter().for_each(|&at| is_placed[at] = true);
        stages.push(stage);
    }
    stages
}
