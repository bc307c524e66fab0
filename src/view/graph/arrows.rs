//! The way of each arrow: through the gutters of the rows that it passes, so that none goes behind a box.

use std::collections::{BTreeMap, BTreeSet};

use super::grid::{BOX_HEIGHT, BOX_WIDTH, GUTTER, Grid, bottom, top};
use super::{ArrowKind, Arrows, Node};

/// Arrows with one end in common share a line, which cannot suggest a link that is not there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Bundle {
    From(usize),
    To(usize),
    BackFrom(usize),
}

struct Arrow {
    kind: ArrowKind,
    upper: usize,
    lower: usize,
    bundle: Bundle,
    /// The rows that it passes from the top down, each with its gutter.
    passes: Vec<(usize, i32)>,
}

/// The bundles that pass each gutter of each row.
type Lanes = BTreeMap<(usize, i32), BTreeSet<Bundle>>;

pub fn draw(nodes: &[Node], grid: &Grid) -> Vec<Arrows> {
    let arrows: Vec<Arrow> = leading(nodes, grid).into_iter().chain(returning(nodes, grid)).collect();
    let mut lanes = Lanes::new();
    for arrow in &arrows {
        for &pass in &arrow.passes {
            lanes.entry(pass).or_default().insert(arrow.bundle);
        }
    }
    let of_kind = |kind: ArrowKind| {
        let alike = arrows.iter().filter(|arrow| arrow.kind == kind);
        let strokes: BTreeSet<Stroke> = alike.flat_map(|arrow| arrow.strokes(grid, &lanes)).collect();
        (!strokes.is_empty()).then(|| Arrows { kind, path: strokes.iter().map(Stroke::path).collect() })
    };
    [ArrowKind::Unused, ArrowKind::Leading, ArrowKind::Returning].into_iter().filter_map(of_kind).collect()
}

fn leading(nodes: &[Node], grid: &Grid) -> Vec<Arrow> {
    let mut followers = vec![0; nodes.len()];
    nodes.iter().flat_map(|node| &node.after).for_each(|&upper| followers[upper] += 1);
    let arrow = |upper: usize, lower: usize| {
        // Of two gutters that are as near, lines that spread take the left and lines that gather the right.
        let (bundle, x) = match followers[upper] >= nodes[lower].after.len() {
            true => (Bundle::From(upper), grid.middle(upper) - 1),
            false => (Bundle::To(lower), grid.middle(lower) + 1),
        };
        let passes = (grid.row_of(upper) + 1..grid.row_of(lower)).map(|row| (row, grid.gutter_near(row, x)));
        let kind = if nodes[upper].is_unused { ArrowKind::Unused } else { ArrowKind::Leading };
        Arrow { kind, upper, lower, bundle, passes: passes.collect() }
    };
    links(nodes, |node| &node.after).map(|(upper, lower)| arrow(upper, lower)).collect()
}

fn returning(nodes: &[Node], grid: &Grid) -> Vec<Arrow> {
    let arrow = |upper: usize, lower: usize| {
        let [first, last] = [upper, lower].map(|at| (grid.row_of(at), grid.gutter_right_of(at)));
        let between = (first.0 + 1..last.0).map(|row| (row, grid.gutter_near(row, last.1 + 1)));
        let passes = [first].into_iter().chain(between).chain([last]).collect();
        Arrow { kind: ArrowKind::Returning, upper, lower, bundle: Bundle::BackFrom(lower), passes }
    };
    links(nodes, |node| &node.returns_to).map(|(upper, lower)| arrow(upper, lower)).collect()
}

/// Pairs of an upper and a lower node.
fn links(nodes: &[Node], uppers: fn(&Node) -> &Vec<usize>) -> impl Iterator<Item = (usize, usize)> {
    nodes.iter().enumerate().flat_map(move |(lower, node)| uppers(node).iter().map(move |&upper| (upper, lower)))
}

impl Arrow {
    fn strokes(&self, grid: &Grid, lanes: &Lanes) -> Vec<Stroke> {
        let mut points = Vec::new();
        for pass @ (row, gutter) in &self.passes {
            let bundles = &lanes[pass];
            let lane = bundles.range(..=self.bundle).count() as i32;
            let x = gutter - GUTTER / 2 + GUTTER * lane / (bundles.len() as i32 + 1);
            points.extend([(x, top(*row)), (x, bottom(*row))]);
        }
        let [upper_row, lower_row] = [self.upper, self.lower].map(|at| grid.row_of(at));
        let (start, end) = match (self.kind, &mut points[..]) {
            (ArrowKind::Returning, [first, .., last]) => {
                first.1 += BOX_HEIGHT / 2;
                last.1 -= BOX_HEIGHT / 2;
                let side = |at| grid.middle(at) + BOX_WIDTH / 2;
                ((side(self.upper), first.1), (side(self.lower), last.1))
            }
            _ => ((grid.middle(self.upper), bottom(upper_row)), (grid.middle(self.lower), top(lower_row))),
        };
        points.insert(0, start);
        points.push(end);
        points.windows(2).map(|pair| Stroke(pair[0], pair[1])).collect()
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Stroke((i32, i32), (i32, i32));

impl Stroke {
    /// A slanted one is a curve that starts and ends upright.
    fn path(&self) -> String {
        let Self((x0, y0), (x1, y1)) = *self;
        if x0 == x1 || y0 == y1 {
            return format!("M{x0} {y0}L{x1} {y1}");
        }
        // The last stretch is straight, for the head.
        let bent = y1 - (y1 - y0) / 5;
        let half = (y0 + bent) / 2;
        format!("M{x0} {y0}C{x0} {half} {x1} {half} {x1} {bent}L{x1} {y1}")
    }
}
