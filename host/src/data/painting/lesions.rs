//! Shadows within a lung. Lengths are fractions of the image, which is 32 to 36 cm.

use std::f32::consts::{PI, TAU};

use plainfilm_models::image::Region;
use rand::Rng;

use super::canvas::{Canvas, Position, absorb, around, curve, log_uniform, ramp};
use super::{Mark, Random};

pub fn nodule(canvas: &mut Canvas, lungs: &Canvas, rng: &mut Random) -> Option<Mark> {
    let (x, y) = lungs.random_position(rng)?;
    let radius = log_uniform(0.012..0.07, rng);
    let density = (0.1 + 4.0 * radius) * log_uniform(0.45..1.3, rng);
    // The lung goes on behind the heart, the hila and the domes of the diaphragm.
    let inwards = (0.5 - x) * rng.random_range(-0.4_f32..0.5).max(0.0);
    let downwards = rng.random_range(-0.2_f32..0.06).max(0.0);
    Some(ball(canvas, (x + inwards, y + downwards), radius, density, rng).into())
}

pub fn granuloma(canvas: &mut Canvas, lungs: &Canvas, rng: &mut Random) -> Option<Mark> {
    let (centre, radius) = (lungs.random_position(rng)?, log_uniform(0.005..0.012, rng));
    Some(ball(canvas, centre, radius, rng.random_range(0.2..0.45), rng).into())
}

pub fn opacity(canvas: &mut Canvas, lungs: &Canvas, rng: &mut Random) -> Option<Mark> {
    let (centre, radius) = (lungs.random_position(rng)?, log_uniform(0.05..0.13, rng));
    Some(cloud(canvas, lungs, centre, radius, rng.random_range(0.15..0.33), rng).into())
}

pub fn consolidation(canvas: &mut Canvas, lungs: &Canvas, rng: &mut Random) -> Option<Mark> {
    let (centre, radius) = (lungs.random_position(rng)?, log_uniform(0.12..0.28, rng));
    Some(cloud(canvas, lungs, centre, radius, rng.random_range(0.38..0.58), rng).into())
}

/// A band across the lower part of a lung, thickest in its middle.
pub fn atelectasis(canvas: &mut Canvas, lungs: &Canvas, rng: &mut Random) -> Option<Mark> {
    let (x, y) = extreme_position(lungs, 1.0, rng)?;
    let (reach, slope) = (rng.random_range(0.05..0.12), rng.random_range(-0.45..0.45));
    let (thickness, density) = (log_uniform(0.006..0.022, rng), rng.random_range(0.2..0.45));
    let wobble = canvas.clouds(24, rng);
    for at in canvas.indices(around((x, y), reach)) {
        let (across, down) = canvas.position(at);
        let off = (down - y - slope * (across - x) + 0.02 * (wobble.values[at] - 0.5)).abs();
        let taper = 1.0 - ramp((across - x).abs(), 0.2 * reach, reach);
        let share = (1.0 - ramp(off, 0.0, thickness * (0.4 + taper))) * taper;
        absorb(&mut canvas.values[at], density * share * lungs.values[at]);
    }
    Some(Region { top: y - 0.04, bottom: y + 0.04, ..around((x, y), reach) }.into())
}

/// A patch in an upper zone, with small nodules, streaks towards the hilum and often a cavity.
pub fn tuberculosis(canvas: &mut Canvas, lungs: &Canvas, rng: &mut Random) -> Option<Mark> {
    let (centre, radius) = (extreme_position(lungs, -1.0, rng)?, log_uniform(0.06..0.14, rng));
    let region = cloud(canvas, lungs, centre, radius, rng.random_range(0.08..0.3), rng);
    let near = |rng: &mut Random| {
        let ((sin, cos), distance) = (rng.random_range(0.0..TAU).sin_cos(), rng.random::<f32>());
        (centre.0 + cos * distance * radius, centre.1 + sin * distance * radius)
    };
    for _ in 0..rng.random_range(8..40) {
        let (spot, size) = (near(rng), log_uniform(0.005..0.016, rng));
        let density = rng.random_range(0.08..0.28) * lungs.at(spot);
        for at in canvas.indices(around(spot, size)) {
            let (x, y) = canvas.position(at);
            let share = 1.0 - ramp((x - spot.0).hypot(y - spot.1), 0.0, size);
            absorb(&mut canvas.values[at], density * share);
        }
    }
    let hilum = (0.5 + 0.12 * (centre.0 - 0.5).signum(), 0.42);
    for _ in 0..rng.random_range(0..6) {
        let (start, length) = (near(rng), rng.random_range(0.25..0.7));
        let knot = |share: f32| {
            let mut along = |from: f32, to: f32| {
                from + (to - from) * share * length + rng.random_range(-0.008..0.008)
            };
            (along(start.0, hilum.0), along(start.1, hilum.1))
        };
        let line = curve(&[0.0, 0.5, 1.0].map(knot));
        let density = rng.random_range(0.06..0.18) * lungs.at(start);
        canvas.stroke(&line, 0.007, |it, off| absorb(it, density * (1.0 - ramp(off, 0.0, 0.007))));
    }
    if rng.random_bool(0.3) {
        let (size, wall) = (radius * rng.random_range(0.25..0.45), rng.random_range(0.15..0.3));
        let distance = oval(centre, size, rng);
        for at in canvas.indices(around(centre, 2.0 * size)) {
            let distance = distance(canvas.position(at));
            let value = &mut canvas.values[at];
            absorb(
                value,
                wall * lungs.values[at] * (1.0 - ramp((distance - 1.0).abs(), 0.0, 0.35)),
            );
            *value *= 1.0 - 0.2 * (1.0 - ramp(distance, 0.6, 0.9));
        }
    }
    Some(region.into())
}

/// In a lung, and near its base if `direction` is 1 or its apex if that is -1.
fn extreme_position(lungs: &Canvas, direction: f32, rng: &mut Random) -> Option<Position> {
    let tries = (0..4).filter_map(|_| lungs.random_position(rng));
    tries.max_by(|a, b| (direction * a.1).total_cmp(&(direction * b.1)))
}

/// The distance from `centre` in an ellipse of random shape and direction, 1 being on its edge.
fn oval(centre: Position, radius: f32, rng: &mut Random) -> impl Fn(Position) -> f32 + use<> {
    let (sin, cos) = rng.random_range(0.0..PI).sin_cos();
    let stretch = rng.random_range(1.0..1.3);
    move |(x, y)| {
        let (x, y) = (x - centre.0, y - centre.1);
        ((x * cos + y * sin) / stretch).hypot((y * cos - x * sin) * stretch) / radius
    }
}

fn ball(
    canvas: &mut Canvas,
    centre: Position,
    radius: f32,
    density: f32,
    rng: &mut Random,
) -> Region {
    let distance = oval(centre, radius, rng);
    let lobes = canvas.clouds(((1.2 / radius) as usize).min(96), rng);
    let (roughness, softness) = (rng.random_range(0.1..0.6), rng.random_range(0.15..0.6));
    // A sphere is thinner towards its rim.
    let thinning = rng.random_range(0.2..0.7);
    for at in canvas.indices(around(centre, 3.0 * radius)) {
        let distance = distance(canvas.position(at)) * (1.0 + roughness * (lobes.values[at] - 0.5));
        let edge = 1.0 - ramp(distance, 1.0 - softness, 1.0 + softness);
        absorb(
            &mut canvas.values[at],
            density * edge * (1.0 - thinning * distance * distance).max(0.0),
        );
    }
    around(centre, radius)
}

/// From a few streaks to a filled lobe. It stops at the edge of its lung.
fn cloud(
    canvas: &mut Canvas,
    lungs: &Canvas,
    centre: Position,
    radius: f32,
    density: f32,
    rng: &mut Random,
) -> Region {
    let distance = oval(centre, radius, rng);
    let [coarse, middle, fine] =
        [12..20, 30..50, 70..120].map(|grains| canvas.clouds(rng.random_range(grains), rng));
    let patchiness = rng.random_range(0.1..0.8);
    let (left, right) = if centre.0 < 0.5 { (0.0, 0.5) } else { (0.5, 1.0) };
    for at in canvas.indices(Region { left, right, ..around(centre, 2.4 * radius) }) {
        let extent = 1.0 - ramp(distance(canvas.position(at)) + coarse.values[at] - 0.5, 0.3, 1.3);
        let patches = 1.0 + patchiness * (middle.values[at] + fine.values[at] - 1.0);
        absorb(&mut canvas.values[at], density * extent * patches * lungs.values[at]);
    }
    let whole = around(centre, radius);
    Region { left: whole.left.max(left), right: whole.right.min(right), ..whole }
}
