//! What each kind of lesion looks like. Lengths are fractions of the image, which is 32 to 36 cm.

use std::ops::Range;

use plainfilm_models::image::Region;
use rand::Rng;

use super::canvas::{Canvas, ramp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lesion {
    Nodule,
    Granuloma,
    Opacity,
    Pneumothorax,
}

impl Lesion {
    /// Paints it and says where, or leaves an image in which no lung was found.
    pub fn paint(self, canvas: &mut Canvas, rng: &mut impl Rng) -> Option<Region> {
        let lungs = canvas.lungs();
        let centre = lungs.random_position(rng)?;
        Some(match self {
            Self::Nodule => {
                let radius = log_uniform(0.011..0.08, rng);
                let density = (0.1 + 4.0 * radius) * log_uniform(0.55..1.4, rng);
                // The lung goes on behind the heart, the hila and the domes of the diaphragm.
                let inwards = (0.5 - centre.0) * rng.random_range(-0.3_f32..0.5).max(0.0);
                let downwards = rng.random_range(-0.15_f32..0.08).max(0.0);
                ball(canvas, (centre.0 + inwards, centre.1 + downwards), radius, density, rng)
            }
            Self::Granuloma => ball(
                canvas,
                centre,
                log_uniform(0.005..0.012, rng),
                rng.random_range(0.2..0.45),
                rng,
            ),
            Self::Opacity => opacity(canvas, &lungs, centre, rng),
            Self::Pneumothorax => pneumothorax(canvas, &lungs, centre.0 < 0.5, rng)?,
        })
    }
}

fn log_uniform(range: Range<f32>, rng: &mut impl Rng) -> f32 {
    rng.random_range(range.start.ln()..range.end.ln()).exp()
}

fn around((x, y): (f32, f32), radius: f32) -> Region {
    Region { left: x - radius, top: y - radius, right: x + radius, bottom: y + radius }
}

/// Tissue takes away a share of the rays that were left, so it shows less where the image is bright.
fn absorb(value: &mut f32, share: f32) {
    *value += (1.0 - *value) * share;
}

/// The distance from `centre` in an ellipse of random shape and direction, 1 being on its edge.
fn oval<R: Rng>(
    centre: (f32, f32),
    radius: f32,
    rng: &mut R,
) -> impl Fn((f32, f32)) -> f32 + use<R> {
    let (sin, cos) = rng.random_range(0.0..std::f32::consts::PI).sin_cos();
    let stretch = rng.random_range(1.0..1.3);
    move |(x, y)| {
        let (x, y) = (x - centre.0, y - centre.1);
        ((x * cos + y * sin) / stretch).hypot((y * cos - x * sin) * stretch) / radius
    }
}

fn ball(
    canvas: &mut Canvas,
    centre: (f32, f32),
    radius: f32,
    density: f32,
    rng: &mut impl Rng,
) -> Region {
    let distance = oval(centre, radius, rng);
    let lobes = canvas.clouds(((1.2 / radius) as usize).min(96), rng);
    let (roughness, softness) = (rng.random_range(0.1..0.6), rng.random_range(0.15..0.6));
    // A sphere is thinner towards its rim.
    let thinning = rng.random_range(0.2..0.7);
    for at in 0..canvas.values.len() {
        let distance = distance(canvas.position(at)) * (1.0 + roughness * (lobes.values[at] - 0.5));
        let edge = 1.0 - ramp(distance, 1.0 - softness, 1.0 + softness);
        absorb(
            &mut canvas.values[at],
            density * edge * (1.0 - thinning * distance * distance).max(0.0),
        );
    }
    around(centre, radius)
}

/// From a few streaks to a filled lobe. It stops at the lung's edge.
fn opacity(canvas: &mut Canvas, lungs: &Canvas, centre: (f32, f32), rng: &mut impl Rng) -> Region {
    let radius = log_uniform(0.05..0.18, rng);
    let distance = oval(centre, radius, rng);
    let [coarse, middle, fine] =
        [12..20, 30..50, 70..120].map(|grains| canvas.clouds(rng.random_range(grains), rng));
    let (density, patchiness) = (rng.random_range(0.15..0.45), rng.random_range(0.2..1.0));
    for at in 0..canvas.values.len() {
        let extent = 1.0 - ramp(distance(canvas.position(at)) + coarse.values[at] - 0.5, 0.3, 1.3);
        let patches = 1.0 + patchiness * (middle.values[at] + fine.values[at] - 1.0);
        absorb(&mut canvas.values[at], density * extent * patches * lungs.values[at]);
    }
    around(centre, radius)
}

/// The lung shrinks towards the foot of the mediastinum. Beyond its thin edge, the image is darker
/// and has no vessels.
fn pneumothorax(
    canvas: &mut Canvas,
    lungs: &Canvas,
    on_image_left: bool,
    rng: &mut impl Rng,
) -> Option<Region> {
    let in_lung =
        |at: &usize| lungs.values[*at] > 0.5 && (lungs.position(*at).0 < 0.5) == on_image_left;
    let lung: Vec<(f32, f32)> =
        (0..lungs.values.len()).filter(in_lung).map(|at| lungs.position(at)).collect();
    let quantile = |share: f32, of: fn(&(f32, f32)) -> f32| {
        let mut values: Vec<f32> = lung.iter().map(of).collect();
        values.sort_by(f32::total_cmp);
        values.get((share * values.len() as f32) as usize).copied()
    };
    let (top, bottom) = (quantile(0.01, |at| at.1)?, quantile(0.9, |at| at.1)?);
    let reach = quantile(0.98, |at| (at.0 - 0.5).abs())?;
    let kept = 1.0 - log_uniform(0.08..0.4, rng);
    let width = reach * (kept + rng.random_range(-0.05..0.2));
    let height = (bottom - top).max(0.1) * (kept + rng.random_range(0.0..0.03));

    let (bare, wobble) = (canvas.smoothed(rng.random_range(0.3..0.55)), canvas.clouds(7, rng));
    let (darkening, bareness) = (rng.random_range(0.05..0.25), rng.random_range(0.3..1.0));
    let (line, crowding) =
        (rng.random_range(0.03..0.12), (1.0 - kept) * rng.random_range(0.0..0.3));
    for at in 0..canvas.values.len() {
        let (x, y) = canvas.position(at);
        let outwards = if on_image_left { 0.5 - x } else { x - 0.5 };
        let inside = lungs.values[at] * ramp(outwards, 0.01, 0.05);
        let (across, up) = (outwards.abs() / width, (bottom - y).max(0.0) / height);
        let distance = (across.powf(2.6) + up.powf(2.6)).powf(2.6_f32.recip());
        let beyond = (distance + 0.12 * (wobble.values[at] - 0.5) - 1.0) * width;
        let air = inside * ramp(beyond, -0.002, 0.003);
        let value = &mut canvas.values[at];
        *value += air * (bareness * (bare.values[at] - *value) - darkening * value.min(0.45));
        absorb(
            value,
            (inside - air) * crowding + inside * line * (1.0 - ramp(beyond.abs(), 0.0, 0.005)),
        );
    }
    let (left, right) = if on_image_left { (0.5 - reach, 0.5) } else { (0.5, 0.5 + reach) };
    Some(Region { left, top, right, bottom })
}
