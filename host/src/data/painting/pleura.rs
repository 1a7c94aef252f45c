//! Air and fluid in one side of the chest, from a sliver to all of it.

use plainfilm_models::findings::Severity;
use plainfilm_models::image::Region;
use rand::Rng;

use super::canvas::{Canvas, Position, absorb, log_uniform, ramp};
use super::{Mark, Random};

struct Hemithorax {
    /// -1 on the image's left, and 1 on its right.
    direction: f32,
    top: f32,
    /// Near the dome of the diaphragm.
    bottom: f32,
    /// From the midline to the chest wall.
    reach: f32,
}

impl Hemithorax {
    fn random(lungs: &Canvas, rng: &mut Random) -> Option<Self> {
        let direction = (lungs.random_position(rng)?.0 - 0.5).signum();
        let inside = (0..lungs.values.len()).step_by(7).filter(|&at| lungs.values[at] > 0.5);
        let is_on_side = |at: &Position| (at.0 - 0.5) * direction > 0.0;
        let lung = Vec::from_iter(inside.map(|at| lungs.position(at)).filter(is_on_side));
        let quantile = |share: f32, of: fn(&Position) -> f32| {
            let mut values: Vec<f32> = lung.iter().map(of).collect();
            values.sort_by(f32::total_cmp);
            values.get((share * values.len() as f32) as usize).copied()
        };
        let top = quantile(0.005, |at| at.1)?;
        let bottom = quantile(0.93, |at| at.1)?.max(top + 0.1);
        Some(Self { direction, top, bottom, reach: quantile(0.99, |at| (at.0 - 0.5).abs())? })
    }

    fn height(&self) -> f32 {
        self.bottom - self.top
    }

    fn outwards(&self, x: f32) -> f32 {
        (x - 0.5) * self.direction
    }

    /// Between two distances from the midline, in shares of the reach.
    fn region(&self, [inner, outer]: [f32; 2], top: f32, bottom: f32) -> Region {
        let [a, b] = [inner, outer].map(|share| 0.5 + self.direction * self.reach * share);
        Region { left: a.min(b), top, right: a.max(b), bottom }
    }

    /// Pushes the heart and the mediastinum away from this side, or pulls them if `by` is negative.
    fn shift_mediastinum(&self, canvas: &mut Canvas, by: f32) {
        canvas.push_sideways(|(x, y)| {
            let along = ramp(y, self.top - 0.1, self.top + 0.6 * self.height())
                * (1.0 - ramp(y, self.bottom, self.bottom + 0.2));
            -self.direction * by * along * (1.0 - ramp((x - 0.5).abs(), 0.08, self.reach.max(0.2)))
        });
    }
}

/// The lung shrinks towards the foot of the mediastinum.
pub fn pneumothorax(canvas: &mut Canvas, lungs: &Canvas, rng: &mut Random) -> Option<Mark> {
    let side = Hemithorax::random(lungs, rng)?;
    let kept = 1.0 - log_uniform(0.09..0.4, rng);
    let width = side.reach * (kept + rng.random_range(-0.05..0.2));
    let height = side.height() * (kept + rng.random_range(0.0..0.03));
    let crowding = (1.0 - kept) * rng.random_range(0.0..0.3);
    let distance = |(x, y): Position| {
        let (across, up) = ((x - 0.5).abs() / width, (side.bottom - y).max(0.0) / height);
        (across.powf(2.6) + up.powf(2.6)).powf(2.6_f32.recip())
    };
    let bareness = rng.random_range(0.4..1.0);
    fill_with_air(canvas, lungs, &side, (distance, width), [bareness, crowding], rng);
    let severity = if kept > 0.82 { Severity::Mild } else { Severity::Moderate };
    let depth = side.height() * (2.0 * (1.0 - kept)).max(0.3);
    Some(Mark {
        region: side.region([0.15, 1.0], side.top, side.top + depth),
        severity: Some(severity),
    })
}

/// The lung is a stump at its hilum, and under tension the mediastinum gives way.
pub fn collapse(canvas: &mut Canvas, lungs: &Canvas, rng: &mut Random) -> Option<Mark> {
    let side = Hemithorax::random(lungs, rng)?;
    let kept = rng.random_range(0.33..0.68);
    let hilum = side.top + side.height() * rng.random_range(0.55..0.8);
    let (width, height) = (side.reach * kept, side.height() * kept * rng.random_range(0.6..0.95));
    let distance = |(x, y): Position| ((x - 0.5) / width).hypot((y - hilum) / height);
    let crowding = (0.8 - kept) * rng.random_range(0.4..1.1);
    fill_with_air(canvas, lungs, &side, (distance, width), [1.0, crowding], rng);
    side.shift_mediastinum(canvas, rng.random_range(-0.04_f32..0.11).max(0.0));
    let region = side.region([0.2, 1.0], side.top, side.bottom);
    Some(Mark { region, severity: Some(Severity::Severe) })
}

/// The lung ends where `distance` is 1. Beyond its thin edge, the image is darker and has no vessels.
fn fill_with_air(
    canvas: &mut Canvas,
    lungs: &Canvas,
    side: &Hemithorax,
    (distance, width): (impl Fn(Position) -> f32, f32),
    [bareness, crowding]: [f32; 2],
    rng: &mut Random,
) {
    let (bare, wobble) = (canvas.smoothed(rng.random_range(0.18..0.45)), canvas.clouds(7, rng));
    let (broad, flatness) = (canvas.smoothed(0.04), bareness * rng.random_range(0.0..0.5));
    let darkening = rng.random_range(0.05..0.25) + crowding * rng.random_range(0.3..1.0);
    let line = rng.random_range(0.03..0.12);
    for at in (0..canvas.values.len()).filter(|&at| lungs.values[at] > 0.0) {
        let position = canvas.position(at);
        let inside = lungs.values[at] * ramp(side.outwards(position.0), 0.01, 0.05);
        let beyond = (distance(position) + 0.12 * (wobble.values[at] - 0.5) - 1.0) * width;
        let air = inside * ramp(beyond, -0.002, 0.003);
        let bare = bare.values[at] - flatness * (bare.values[at] - broad.values[at]).max(0.0);
        let value = &mut canvas.values[at];
        *value += air * (bareness * (bare - *value) - darkening * bare.min(0.45));
        let edge = inside * line * (1.0 - ramp(beyond.abs(), 0.0, 0.005));
        absorb(value, (inside - air) * crowding + edge);
    }
}

pub fn effusion(canvas: &mut Canvas, lungs: &Canvas, rng: &mut Random) -> Option<Mark> {
    let (side, level) = (Hemithorax::random(lungs, rng)?, log_uniform(0.06..0.7, rng));
    let severity = Severity::ALL[[0.2, 0.5].iter().filter(|&&limit| level > limit).count()];
    Some(Mark {
        region: fill_with_fluid(canvas, lungs, &side, level, rng),
        severity: Some(severity),
    })
}

/// Fluid pushes the mediastinum away, and a collapse pulls it over.
pub fn white_lung(canvas: &mut Canvas, lungs: &Canvas, rng: &mut Random) -> Option<Mark> {
    let side = Hemithorax::random(lungs, rng)?;
    let region = fill_with_fluid(canvas, lungs, &side, rng.random_range(0.8..1.5), rng);
    side.shift_mediastinum(canvas, rng.random_range(-0.08..0.08));
    Some(Mark { region, severity: Some(Severity::Severe) })
}

/// Up to `level` of the lung's height, and higher at the wall. It is as white as the heart.
fn fill_with_fluid(
    canvas: &mut Canvas,
    lungs: &Canvas,
    side: &Hemithorax,
    level: f32,
    rng: &mut Random,
) -> Region {
    let (broad, near, spread) =
        (canvas.smoothed(0.03), canvas.smoothed(0.16), lungs.smoothed(0.05));
    let white = broad.at((0.5, side.bottom)) - rng.random_range(0.0..0.12);
    let (meniscus, fade) =
        (rng.random_range(0.04..0.16), rng.random_range(0.015..0.05 + 0.2 * level));
    let (surface, ribs) = (side.bottom - level * side.height(), rng.random_range(0.15..0.45));
    for at in (0..canvas.values.len()).filter(|&at| spread.values[at] > 0.0) {
        let (x, y) = canvas.position(at);
        let outwards = side.outwards(x) / side.reach;
        let depth = y - surface + meniscus * (outwards.clamp(0.0, 1.0).powi(3) - 0.4);
        let inside = ramp(spread.values[at], 0.0, 0.3) * ramp(outwards, 0.0, 0.1);
        let shade = white - 0.12 * (side.bottom - y).max(0.0) - 0.08 * outwards.max(0.0);
        let value = &mut canvas.values[at];
        let filled = near.values[at].max(shade) + ribs * (*value - near.values[at]);
        *value += (filled - *value) * inside * ramp(depth, -fade, 0.3 * fade);
    }
    side.region([0.3, 1.0], (surface - meniscus / 2.0).max(side.top), side.bottom + 0.05)
}
