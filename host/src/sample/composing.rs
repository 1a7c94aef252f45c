//! The mean of many chests, each bent to the mean shape: first by its outlines, and then by its
//! ribs, as in groupwise demons registration (Thirion 1998; Joshi et al. 2004).

use image::GrayImage;
use plainfilm_models::anatomy::{Outline, Outlines, Point};
use plainfilm_models::image::{Image, InputImage, Region, resample};
use rayon::prelude::{IntoParallelRefIterator, IntoParallelRefMutIterator, ParallelIterator};

use super::plane::Plane;

const SIDE: usize = 1024;
/// Where the lungs lie in the composite.
const LUNGS: Region = Region { left: 0.11, top: 0.11, right: 0.89, bottom: 0.83 };
/// How far a landmark pulls. Like the lengths below, it is in fractions of the side.
const LANDMARK_REACH: f32 = 0.06;
const FIELD_SIDE: usize = 128;
/// From coarse to fine: the side in pixels, the size of the details that are matched, and the rounds.
const LEVELS: [(usize, f32, usize); 2] = [(128, 0.025, 30), (256, 0.012, 14)];
/// A film bends no more finely than this, so that its ribs stay smooth.
const STIFFNESS: f32 = 0.02;
/// A mean has less local contrast than its films. Each pair is a size of detail, and the share of it that is added.
const SHARPENING: [(f32, f32); 2] = [(0.004, 0.8), (0.016, 0.25)];
/// No tissue differs this much from its surroundings. Lettering and a collimator's edge do.
const LETTERING_CONTRAST: f32 = 0.12;
/// A film fades in over this length from its edge.
const FADE: f32 = 0.08;
const GAMMA: f32 = 1.3;

/// The shape of one chest.
pub struct Landmarks {
    lungs: Region,
    /// In fractions of `lungs`.
    points: Vec<Point>,
}

struct Film {
    shades: Plane,
    /// From 1, to 0 on lettering and at the film's edges.
    trust: Plane,
    /// For each point of the composite, how far to the right and down the film has it.
    field: [Plane; 2],
}

impl Landmarks {
    /// Both edges of each outline, at even heights.
    pub fn of(outlines: &Outlines) -> Option<Self> {
        const HEIGHTS: [f32; 9] = [0.02, 0.1, 0.22, 0.36, 0.5, 0.64, 0.78, 0.88, 0.97];
        let lungs = outlines.lung_bounds()?;
        let edges = |outline: &Outline, height: f32| {
            let bounds = outline.bounds()?;
            let y = bounds.top + height * bounds.height();
            let crossings = outline.crossings(y);
            Some([crossings.first()?, crossings.last()?].map(|x| Point {
                x: (x - lungs.left) / lungs.width(),
                y: (y - lungs.top) / lungs.height(),
            }))
        };
        let pairs = outlines.each().into_iter().flat_map(|it| HEIGHTS.map(|at| edges(it, at)));
        Some(Self { lungs, points: pairs.collect::<Option<Vec<_>>>()?.concat() })
    }

    pub fn mean<'a>(all: impl ExactSizeIterator<Item = &'a Self>) -> Self {
        let (count, mut points) = (all.len() as f32, Vec::new());
        for one in all {
            points.resize(one.points.len(), Point { x: 0.0, y: 0.0 });
            for (sum, point) in points.iter_mut().zip(&one.points) {
                *sum = Point { x: sum.x + point.x / count, y: sum.y + point.y / count };
            }
        }
        Self { lungs: LUNGS, points }
    }

    /// Whatever the two chests' sizes.
    pub fn distance(&self, other: &Self) -> f32 {
        self.points.iter().zip(&other.points).map(|(a, b)| (a.x - b.x).hypot(a.y - b.y)).sum()
    }

    /// Where this chest has what the `mean` one has at a point.
    fn place(&self, mean: &Self, x: f32, y: f32) -> Point {
        let Region { left: x, top: y, .. } =
            Region { left: x, top: y, right: x, bottom: y }.within(mean.lungs);
        // The first weight lets the pull die away, far from every landmark.
        let (mut weights, mut right, mut down) = (0.05, 0.0, 0.0);
        for (own, usual) in self.points.iter().zip(&mean.points) {
            let weight = (-((x - usual.x).hypot(y - usual.y) / LANDMARK_REACH).powi(2) / 2.0).exp();
            weights += weight;
            (right, down) = (right + weight * (own.x - usual.x), down + weight * (own.y - usual.y));
        }
        Point { x: x + right / weights, y: y + down / weights }.out_of(self.lungs)
    }
}

impl Film {
    fn new(picture: &Image, own: &Landmarks, mean: &Landmarks) -> Self {
        let pixels = resample(picture, Region::WHOLE, SIDE, SIDE);
        let values = pixels.into_iter().map(|it| f32::from(it) / f32::from(u16::MAX)).collect();
        let field = [
            Plane::drawn(FIELD_SIDE, |x, y| own.place(mean, x, y).x - x),
            Plane::drawn(FIELD_SIDE, |x, y| own.place(mean, x, y).y - y),
        ];
        let shades = Plane { side: SIDE, values };
        let is_stark = |own: f32, near: f32| f32::from((own - near).abs() > LETTERING_CONTRAST);
        let lettering = shades.with(&shades.blurred(0.004), is_stark).blurred(0.012);
        let Region { left, top, right, bottom } = InputImage::of(picture, FIELD_SIDE).frame;
        let trust = Plane::drawn(SIDE / 4, |x, y| {
            let inside = (x - left).min(right - x).min(y - top).min(bottom - y);
            let clear = 1.0 - 60.0 * lettering.at(x, y);
            (inside / FADE).clamp(0.0, 1.0).powi(2) * clear.clamp(0.0, 1.0)
        });
        Self { shades, trust, field }
    }

    fn bent(&self, plane: &Plane, side: usize) -> Plane {
        let [right, down] = &self.field;
        Plane::drawn(side, |x, y| plane.at(x + right.at(x, y), y + down.at(x, y)))
    }

    /// Its details of about this size, with the same contrast everywhere.
    fn details(&self, side: usize, size: f32) -> Plane {
        let smooth = self.shades.blurred(0.5 / side as f32);
        let small = Plane::drawn(side, |x, y| smooth.at(x, y));
        let details = small.with(&small.blurred(size), |a, b| a - b);
        let contrast = details.map(|it| it * it).blurred(2.0 * size);
        let even =
            details.with(&contrast, |detail, square| detail / (square.max(0.0).sqrt() + 0.005));
        Plane::drawn(side, |x, y| even.at(x, y) * self.trust.at(x, y))
    }

    /// One damped least-squares step towards the mean, over each neighbourhood.
    fn approach(&mut self, bent: &Plane, mean: &Plane, gradient: &[Plane; 2], energy: &Plane) {
        let gap = mean.with(bent, |a, b| a - b);
        for (shift, slope) in self.field.iter_mut().zip(gradient) {
            let pull = gap.with(slope, |a, b| a * b).blurred(STIFFNESS);
            let limit = 0.7 / bent.side as f32;
            let step = pull.with(energy, |pull, energy| (pull / energy).clamp(-limit, limit));
            let moved = Plane::drawn(FIELD_SIDE, |x, y| shift.at(x, y) + step.at(x, y));
            *shift =
                moved.with(&moved.blurred(STIFFNESS), |own, smooth| 0.85 * own + 0.15 * smooth);
        }
    }
}

/// Every pixel is a mean of all the films, so the result shows none of them.
pub fn compose(chests: &[(Image, Landmarks)]) -> GrayImage {
    let shape = Landmarks::mean(chests.iter().map(|(_, landmarks)| landmarks));
    let mut films: Vec<Film> =
        chests.par_iter().map(|(picture, own)| Film::new(picture, own, &shape)).collect();
    for (side, size, rounds) in LEVELS {
        let details: Vec<Plane> = films.par_iter().map(|film| film.details(side, size)).collect();
        for _ in 0..rounds {
            let pairs: Vec<_> = films.iter().zip(&details).collect();
            let bent: Vec<Plane> = pairs.par_iter().map(|(film, it)| film.bent(it, side)).collect();
            let mean = Plane::mean(&bent);
            let gradient = mean.gradient();
            let energy = gradient[0].with(&gradient[1], |x, y| x * x + y * y).blurred(STIFFNESS);
            let energy = energy.map(|it| it + 20.0);
            let mut pairs: Vec<_> = films.iter_mut().zip(&bent).collect();
            pairs
                .par_iter_mut()
                .for_each(|(film, it)| film.approach(it, &mean, &gradient, &energy));
        }
    }
    // Where a film is not trusted, a blur of it stands in, so that no other is left to show alone.
    let cleaned = |film: &Film| {
        let weighted =
            Plane::drawn(SIDE, |x, y| film.shades.at(x, y) * (film.trust.at(x, y) + 1e-3));
        let (near, weights) = (weighted.blurred(0.03), film.trust.blurred(0.03));
        let filled = Plane::drawn(SIDE, |x, y| {
            let (trust, blur) = (film.trust.at(x, y), near.at(x, y) / (weights.at(x, y) + 1e-3));
            trust * film.shades.at(x, y) + (1.0 - trust) * blur.clamp(0.0, 1.0)
        });
        film.bent(&filled, SIDE)
    };
    let bent: Vec<Plane> = films.par_iter().map(cleaned).collect();
    let sharpened = SHARPENING.iter().fold(Plane::mean(&bent), |mean, &(size, share)| {
        mean.with(&mean.blurred(size), |own, smooth| own + share * (own - smooth))
    });
    let pixels = sharpened
        .values
        .iter()
        .map(|shade| (255.0 * shade.max(0.0).powf(GAMMA)).round() as u8)
        .collect();
    GrayImage::from_raw(SIDE as u32, SIDE as u32, pixels).expect("it is square")
}
