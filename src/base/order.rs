//! Sorting that is compiled once.
//!
//! The standard sort adds some 4 KB to the module wherever it is used, which includes each
//! `collect` into a `BTreeMap` or a `BTreeSet`.

use std::cmp::Ordering;

/// Stable sorts.
pub trait Order<T> {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn order_by_key<Key: Ord>(&mut self, key: impl Fn(&T) -> Key) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }

    fn order(&mut self)
    where
        T: Ord,
    {
        self.order_by(T::cmp);
    }
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let sources = sorted_places(self.len(), &|a, b| compare(&self[a], &self[b]));
        rearrange(sources, &mut |a, b| self.swap(a, b));
    }
}

#[allow(clippy::disallowed_methods)]
fn sorted_places(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut places: Vec<usize> = (0..count).collect();
    places.sort_by(|&a, &b| compare(a, b));
    places
}

/// Brings the item at `sources[place]` to each place, one cycle at a time.
fn rearrange(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..sources.len() {
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut sources[place], place);
            if source == start {
                break;
            }
            swap(place, source);
            place = source;
        }
    }
}

pub trait Gather: Iterator + Sized {
    /// `collect` for a sorted map or set.
    fn gather<Sorted: Default + Extend<Self::Item>>(self) -> Sorted {
        let mut sorted = Sorted::default();
        sorted.extend(self);
        sorted
    }
}

impl<Items: Iterator> Gather for Items {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[allow(clippy::disallowed_methods)]
    fn agrees_with_the_standard_stable_sort_on_every_short_list() {
        for (length, digits) in (0..7).flat_map(|length| (0..3_usize.pow(length)).map(move |digits| (length, digits))) {
            let mut ours: Vec<_> = (0..length).map(|place| (digits / 3_usize.pow(place) % 3, place)).collect();
            let mut standard = ours.clone();
            ours.order_by_key(|item| item.0);
            standard.sort_by_key(|item| item.0);
            assert_eq!(ours, standard);
        }
    }
}
