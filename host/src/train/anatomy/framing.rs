//! Another way in which the same patient might have been framed, and what that cuts off.

use plainfilm_models::anatomy::{Outlines, Point};
use plainfilm_models::image::{InputImage, Region};
use rand::Rng;

use super::plane::Plane;

/// The chance that a framing cuts into the lungs at its left, top, right and bottom.
const CUT_CHANCES: [f64; 4] = [0.06, 0.15, 0.06, 0.18];
/// The most that it then takes, as a share of the lungs' width or height.
const DEEPEST_CUTS: [f32; 4] = [0.2, 0.28, 0.2, 0.34];

/// Its rectangles lie on the image as it is after the tilt.
pub struct Framing {
    /// Anticlockwise, in radians.
    pub tilt: f32,
    /// What the beam covers.
    pub exposed: Region,
    /// That, with any border around it.
    window: Region,
}

fn sides(Region { left, top, right, bottom }: Region) -> [f32; 4] {
    [left, top, right, bottom]
}

fn region([left, top, right, bottom]: [f32; 4]) -> Region {
    Region { left, top, right, bottom }
}

/// From the centre towards a side of [`sides`].
fn outwards(side: usize) -> f32 {
    if side < 2 { -1.0 } else { 1.0 }
}

fn length_across(region: Region, side: usize) -> f32 {
    if side.is_multiple_of(2) { region.width() } else { region.height() }
}

/// How far the lungs reach past each side, in shares of their own size. It is negative within.
pub fn overhangs(lungs: Region, exposed: Region) -> [f32; 4] {
    std::array::from_fn(|side| {
        outwards(side) * (sides(lungs)[side] - sides(exposed)[side]) / length_across(lungs, side)
    })
}

fn turned(Point { x, y }: Point, (sin, cos): (f32, f32)) -> Point {
    let (x, y) = (x - 0.5, y - 0.5);
    Point { x: 0.5 + cos * x + sin * y, y: 0.5 - sin * x + cos * y }
}

impl Framing {
    /// With outlines, it is sometimes tight and sometimes cuts. Without, it keeps nearly everything.
    pub fn random(outlines: Option<&Outlines>, rng: &mut impl Rng) -> Self {
        let widest: f32 = if rng.random_bool(0.14) { 30.0 } else { 6.0 };
        let tilt = rng.random_range(-widest..widest).to_radians();
        let mut framing = Self { tilt, exposed: Region::WHOLE, window: Region::WHOLE };
        let lungs = outlines.and_then(|outlines| framing.lungs(outlines));
        let closeness: f32 = rng.random_range(-0.6..1.6);
        framing.exposed = region(std::array::from_fn(|side| {
            let edge = sides(Region::WHOLE)[side];
            let Some(lungs) = lungs else {
                return edge - outwards(side) * closeness.max(0.0) * rng.random_range(0.0..0.08);
            };
            let (lung, inwards) =
                (sides(lungs)[side], -outwards(side) * length_across(lungs, side));
            if rng.random_bool(CUT_CHANCES[side]) {
                lung + inwards * rng.random_range(0.02..DEEPEST_CUTS[side])
            } else {
                edge + (lung - edge) * (closeness * rng.random_range(0.2..1.0)).clamp(0.0, 0.95)
            }
        }));
        framing.bordered(rng)
    }

    /// Too little of a chest to be one: a shoulder, a spine, a neck or an upper abdomen.
    pub fn of_a_piece(outlines: Option<&Outlines>, rng: &mut impl Rng) -> Self {
        let exposed = match outlines.and_then(Outlines::lung_bounds) {
            Some(lungs) if rng.random_bool(0.4) => Region {
                top: lungs.top + lungs.height() * rng.random_range(0.55..0.8),
                ..Region::WHOLE
            },
            _ => {
                let (narrow, wide) = (rng.random_range(0.25..0.42), rng.random_range(0.3..0.9));
                let (width, height): (f32, f32) =
                    if rng.random() { (narrow, wide) } else { (wide.min(0.55), narrow) };
                let (left, top) =
                    (rng.random_range(0.0..1.0 - width), rng.random_range(0.0..1.0 - height));
                Region { left, top, right: left + width, bottom: top + height }
            }
        };
        Self { tilt: rng.random_range(-0.2..0.2), exposed, window: exposed }.bordered(rng)
    }

    /// Some get a border, like one with labels in it, which trimming leaves.
    fn bordered(self, rng: &mut impl Rng) -> Self {
        let widest = match rng.random_range(0..10) {
            0 => 0.3,
            1 | 2 => 0.1,
            _ => 0.0,
        };
        let border = |side| {
            let share = widest * rng.random_range(-0.4..1.0_f32).max(0.0);
            sides(self.exposed)[side] + outwards(side) * share * length_across(self.exposed, side)
        };
        Self { window: region(std::array::from_fn(border)), ..self }
    }

    /// The box around the lungs, after the tilt.
    pub fn lungs(&self, outlines: &Outlines) -> Option<Region> {
        let tilt = self.tilt.sin_cos();
        outlines.moved(|point| turned(point, tilt)).lung_bounds()
    }

    /// What shows of the outlines, in fractions of the new image.
    pub fn outlines(&self, outlines: &Outlines) -> Outlines {
        let (tilt, Self { exposed, window, .. }) = (self.tilt.sin_cos(), self);
        outlines.moved(|point| {
            let Point { x, y } = turned(point, tilt);
            Point {
                x: (x.clamp(exposed.left, exposed.right) - window.left) / window.width(),
                y: (y.clamp(exposed.top, exposed.bottom) - window.top) / window.height(),
            }
        })
    }

    /// From about 0 to 1. What was not exposed has the border's shade.
    pub fn image(&self, input: &InputImage, size: usize, rng: &mut impl Rng) -> Plane {
        let source = Plane::of(input);
        let shade = rng.random_range(-1.5..1.3_f32).clamp(-0.05, 1.05);
        let (untilt, fills_corners) = ((-self.tilt).sin_cos(), rng.random_bool(0.6));
        Plane::drawn(size, |x, y| {
            let (x, y) = (
                self.window.left + x * self.window.width(),
                self.window.top + y * self.window.height(),
            );
            let from = turned(Point { x, y }, untilt);
            let shows = fills_corners || Region::WHOLE.contains(from.x, from.y);
            if shows && self.exposed.contains(x, y) { source.at(from.x, from.y) } else { shade }
        })
    }
}

#[cfg(test)]
mod tests {
    use plainfilm_models::anatomy::Outline;
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn outlines_follow_the_pixels_and_overhangs_say_what_is_lost() {
        let lung = Outline::through(
            [(0.2, 0.2), (0.7, 0.3), (0.6, 0.8), (0.2, 0.7)].map(|(x, y)| Point { x, y }),
        );
        let pixels = lung.mask(128, 128).into_iter().map(|it| u16::from(it) * 257).collect();
        let input = InputImage { size: 128, pixels, frame: Region::WHOLE };
        let outlines = Outlines { lungs: [lung, Outline::default()], ..Outlines::default() };
        let (rng, mut cuts) = (&mut ChaCha8Rng::seed_from_u64(1), 0);
        for _ in 0..40 {
            let mut framing = Framing::random(Some(&outlines), rng);
            (framing.window, framing.tilt) = (framing.exposed, framing.tilt / 3.0);
            let image = framing.image(&input, 64, rng).values;
            let shade = Plane::of(&input).at(0.4, 0.5);
            let bright = image.iter().map(|value| 0.1 - (value - shade).abs());
            let moved = &framing.outlines(&outlines).lungs[0];
            assert!(Outline::trace(&Vec::from_iter(bright)).overlap(moved) > 0.93);
            let is_cut = overhangs(framing.lungs(&outlines).unwrap(), framing.exposed)[1] > 0.0;
            assert_eq!(is_cut, moved.bounds().unwrap().top == 0.0);
            cuts += usize::from(is_cut);
        }
        assert!(cuts > 0);
    }
}
