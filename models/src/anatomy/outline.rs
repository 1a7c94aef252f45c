//! The closed outline of one structure.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::image::Region;

/// In fractions of an image's width and height.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

impl Point {
    /// From fractions of `frame` to fractions of the image that it is a part of.
    pub fn out_of(self, frame: Region) -> Self {
        Self { x: frame.left + self.x * frame.width(), y: frame.top + self.y * frame.height() }
    }
}

/// A polygon. It has no points if the structure was not found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline(Vec<[f32; 2]>);

/// A cell of a map, as column and row. The ring of cells around the map counts as outside.
type Cell = (i32, i32);

impl Outline {
    pub fn through(points: impl IntoIterator<Item = Point>) -> Self {
        // Finer steps than these would only make the study store larger.
        let rounded = |value: f32| (value * 1e4).round() / 1e4;
        Self(points.into_iter().map(|Point { x, y }| [rounded(x), rounded(y)]).collect())
    }

    /// Around the largest area of a square map that is above zero, by marching squares.
    pub fn trace(map: &[f32]) -> Self {
        let side = map.len().isqrt() as i32;
        let value = |(x, y): Cell| {
            ((0..side).contains(&x) && (0..side).contains(&y)).then(|| map[(y * side + x) as usize])
        };
        let is_inside = |cell| value(cell).is_some_and(|value| value > 0.0);
        // A crossing is a pair of neighbours, the inner one first. Each leads to the next.
        let mut next = BTreeMap::new();
        for (x, y) in (-1..side).flat_map(|y| (-1..side).map(move |x| (x, y))) {
            let corners = [(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)];
            let corner = |at: usize| corners[at % 4];
            for entry in (0..4).filter(|&at| !is_inside(corner(at)) && is_inside(corner(at + 1))) {
                let last = (entry + 1..).find(|&at| !is_inside(corner(at + 1))).unwrap_or(entry);
                next.insert((corner(entry + 1), corner(entry)), (corner(last), corner(last + 1)));
            }
        }
        let point = |(inner, outer): (Cell, Cell)| {
            let share = value(inner).zip(value(outer)).map_or(0.5, |(a, b)| a / (a - b));
            let between = |a: i32, b: i32| (a as f32 + share * (b - a) as f32 + 0.5) / side as f32;
            Point { x: between(inner.0, outer.0), y: between(inner.1, outer.1) }
        };
        let loops = std::iter::from_fn(|| {
            let (_, second) = next.pop_first()?;
            Some(Self::through(
                std::iter::successors(Some(second), |it| next.remove(it)).map(point),
            ))
        });
        loops.max_by(|a, b| a.area().total_cmp(&b.area())).unwrap_or_default()
    }

    pub fn points(&self) -> impl Iterator<Item = Point> + Clone {
        self.0.iter().map(|&[x, y]| Point { x, y })
    }

    pub fn moved(&self, to: impl Fn(Point) -> Point) -> Self {
        Self::through(self.points().map(to))
    }

    fn edges(&self) -> impl Iterator<Item = (Point, Point)> {
        self.points().zip(self.points().cycle().skip(1))
    }

    /// The length of the parts that run along a line, as a share of the image.
    pub fn length_along(&self, is_on_line: impl Fn(Point) -> bool) -> f32 {
        let along = self.edges().filter(|&(a, b)| is_on_line(a) && is_on_line(b));
        along.map(|(a, b)| (a.x - b.x).hypot(a.y - b.y)).sum()
    }

    /// As a share of the image.
    pub fn area(&self) -> f32 {
        self.edges().map(|(a, b)| a.x * b.y - b.x * a.y).sum::<f32>().abs() / 2.0
    }

    pub fn bounds(&self) -> Option<Region> {
        let dot = |Point { x, y }| Region { left: x, top: y, right: x, bottom: y };
        self.points().map(dot).reduce(Region::joined)
    }

    /// Where the outline crosses a level line, from the left. Each pair encloses a part of the inside.
    pub fn crossings(&self, y: f32) -> Vec<f32> {
        let crossing = |(a, b): (Point, Point)| a.x + (y - a.y) / (b.y - a.y) * (b.x - a.x);
        let mut found: Vec<f32> =
            self.edges().filter(|(a, b)| (a.y <= y) != (b.y <= y)).map(crossing).collect();
        found.sort_by(f32::total_cmp);
        found
    }

    /// Row by row: 255 inside, and 0 outside.
    pub fn mask(&self, width: usize, height: usize) -> Vec<u8> {
        let mut mask = vec![0; width * height];
        for (y, row) in mask.chunks_mut(width).enumerate() {
            for pair in self.crossings((y as f32 + 0.5) / height as f32).chunks_exact(2) {
                let column = |x: f32| ((x * width as f32).round() as usize).min(width);
                row[column(pair[0])..column(pair[1])].fill(u8::MAX);
            }
        }
        mask
    }

    /// Dice's coefficient: 1 for the same shape, and 0 for shapes that do not meet.
    pub fn overlap(&self, other: &Self) -> f32 {
        const SIDE: usize = 128;
        let [own, other] = [self, other].map(|outline| outline.mask(SIDE, SIDE));
        let shared = own.iter().zip(&other).filter(|&(a, b)| a & b != 0).count();
        let total = own.iter().chain(&other).filter(|&&pixel| pixel != 0).count();
        2.0 * shared as f32 / total.max(1) as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map(side: usize, value: impl Fn(f32, f32) -> f32) -> Vec<f32> {
        let centre = |cell: usize| (cell as f32 + 0.5) / side as f32;
        (0..side * side).map(|at| value(centre(at % side), centre(at / side))).collect()
    }

    #[test]
    fn the_largest_area_is_traced_between_cells_and_without_its_holes() {
        let disc =
            |x: f32, y: f32, centre: f32, radius: f32| radius - (x - centre).hypot(y - centre);
        let shapes =
            |x, y| disc(x, y, 0.6, 0.31).min(-disc(x, y, 0.6, 0.1)).max(disc(x, y, 0.1, 0.08));
        let outline = Outline::trace(&map(32, shapes));
        let Region { left, bottom, .. } = outline.bounds().unwrap();
        assert!((left - 0.29).abs() < 0.002 && (bottom - 0.91).abs() < 0.002, "{left} {bottom}");
        assert!((outline.area() - 0.302).abs() < 0.003, "{}", outline.area());
        let filled = outline.mask(200, 100).iter().filter(|&&pixel| pixel == 255).count();
        assert!(filled.abs_diff(6040) < 60, "{filled}");
    }

    #[test]
    fn an_area_may_reach_the_edge_or_be_missing() {
        let half = Outline::trace(&map(8, |x, _| 0.5 - x));
        assert_eq!(half.bounds(), Some(Region { right: 0.5, ..Region::WHOLE }));
        let nothing = Outline::trace(&map(8, |_, _| -1.0));
        assert_eq!(
            (nothing.bounds(), nothing.overlap(&half), half.overlap(&half)),
            (None, 0.0, 1.0)
        );
    }
}
