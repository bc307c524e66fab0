//! A graph of boxes and arrows, laid out for any host that can draw one.
//!
//! Places are in units of which a box and its gaps take 100 each way. A host stretches them to its room, and may
//! swap the two axes. Arrows lead into the middle of a box's top, and those that return into its right side.

mod arrows;
mod grid;

use serde::Serialize;
use ts_rs::TS;

use self::grid::Grid;
use super::{Mark, line};
use crate::base::text;
use crate::named_enum;

const MOST_NAMED_LINKS: usize = 8;

/// What a box stands for. Other nodes are named by their position.
pub struct Node {
    pub mark: Mark,
    pub label: String,
    pub state: String,
    pub note: String,
    pub after: Vec<usize>,
    /// The earlier nodes that it has sent work back to.
    pub returns_to: Vec<usize>,
    /// Whether its result is left aside by those after it.
    pub is_unused: bool,
}

#[derive(Clone, Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Graph {
    pub(super) width: i32,
    pub(super) height: i32,
    pub(super) box_width: i32,
    pub(super) box_height: i32,
    /// In reading order, in which each comes after those that lead to it.
    pub(super) boxes: Vec<GraphBox>,
    pub(super) arrows: Vec<Arrows>,
}

#[derive(Clone, Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub(super) struct GraphBox {
    /// The position of its node. In a panel, that is the id of its row.
    pub id: String,
    pub x: i32,
    pub y: i32,
    pub mark: Mark,
    pub label: String,
    pub state: String,
    pub note: String,
    /// Its arrows in words, for those who cannot see them.
    pub links: String,
    pub is_led_to: bool,
    pub is_returned_to: bool,
}

named_enum! {
    pub enum ArrowKind { Unused = "unused", Leading = "leading", Returning = "returning" }
}

/// All arrows of one kind, without their heads.
#[derive(Clone, Debug, Serialize, TS)]
pub(super) struct Arrows {
    pub kind: ArrowKind,
    /// As an SVG path takes it.
    pub path: String,
}

impl Graph {
    pub fn new(mut nodes: Vec<Node>) -> Self {
        let grid = Grid::new(&nodes);
        // Stored data may have been edited into a circle, or may name a node that is not there.
        for (at, node) in nodes.iter_mut().enumerate() {
            node.after.retain(|&other| grid.is_above(other, at));
            node.returns_to.retain(|&other| grid.is_above(other, at));
        }
        let sentence = |lead: &str, others: &[usize]| {
            let labels = text::short_list(others.iter().map(|&other| &nodes[other].label), MOST_NAMED_LINKS);
            if others.is_empty() { String::new() } else { format!("{lead} {labels}. ") }
        };
        let boxed = |&at: &usize| {
            let node = &nodes[at];
            let links = sentence("After", &node.after) + &sentence("Sent work back to", &node.returns_to);
            GraphBox {
                id: at.to_string(),
                x: grid.middle(at) - grid::BOX_WIDTH / 2,
                y: grid::top(grid.row_of(at)),
                mark: node.mark,
                label: line(&node.label),
                state: line(&node.state),
                note: line(&node.note),
                links: line(links.trim_end()),
                is_led_to: !node.after.is_empty(),
                is_returned_to: nodes.iter().any(|other| other.returns_to.contains(&at)),
            }
        };
        Self {
            width: grid.width(),
            height: grid.height(),
            box_width: grid::BOX_WIDTH,
            box_height: grid::BOX_HEIGHT,
            boxes: grid.rows.iter().flatten().map(boxed).collect(),
            arrows: arrows::draw(&nodes, &grid),
        }
    }
}
