//! Random changes within the frame: disease, tone, sharpness and labels.

use plainfilm_models::anatomy::{Outlines, Point};
use rand::Rng;

use super::plane::Plane;

const TONE_STEPS: usize = 8;

/// Fluid or consolidation, as white as the heart. The outlined images are of nearly clear lungs,
/// and a network that saw only those would outline air.
pub fn whiten_lungs(image: &mut Plane, outlines: &Outlines, rng: &mut impl Rng) {
    let Some(heart) = outlines.heart.bounds() else { return };
    let white = image.at(heart.left + 0.5 * heart.width(), heart.top + 0.7 * heart.height());
    let (size, chosen) = (image.size, rng.random_range(1..=3));
    for (_, lung) in outlines.lungs.iter().enumerate().filter(|(at, _)| chosen >> at & 1 == 1) {
        let Some(bounds) = lung.bounds() else { continue };
        let values = lung.mask(size, size).into_iter().map(|it| f32::from(it) / 255.0).collect();
        // It spills over the outline, which would otherwise show as an edge.
        let inside = Plane { size, values }.blurred(3);
        let clouds = Plane::noise(rng.random_range(4..14), rng);
        let is_fluid = rng.random_bool(0.55);
        let level = bounds.bottom - bounds.height() * rng.random_range(0.2..1.6_f32);
        let (fade, meniscus) = (rng.random_range(0.03..0.35), rng.random_range(0.0..0.7));
        let density = rng.random_range(0.55..1.0_f32);
        let white = white - rng.random_range(0.0..0.1);
        image.change(|x, y, value| {
            let within = (inside.at(x, y) * 3.0).min(1.0);
            if within == 0.0 {
                return value;
            }
            let share = match is_fluid {
                true => (y - level + meniscus * ((x - 0.5).abs() - 0.2)) / fade,
                false => clouds.at(x, y) * 1.6 - 0.1,
            };
            value + (white - value).max(0.0) * within * density * share.clamp(0.0, 1.0)
        });
    }
}

/// One side as dark and bare as a large pneumothorax leaves it.
pub fn blacken_lung(image: &mut Plane, outlines: &Outlines, rng: &mut impl Rng) {
    let size = image.size;
    let mask = outlines.lungs[rng.random_range(0..2)].mask(size, size);
    let inside = Plane { size, values: mask.into_iter().map(|it| f32::from(it) / 255.0).collect() }
        .blurred(1);
    let black = image.values.iter().zip(&inside.values).filter(|it| *it.1 > 0.5).map(|it| *it.0);
    let (black, depth) = (black.fold(1.0, f32::min), rng.random_range(0.3..0.85));
    image.change(|x, y, value| value + (black - value) * depth * inside.at(x, y));
}

/// Pushes the heart to one side, as tension, a collapse or a turned patient does. A network that
/// saw no such chest would take a heart on the right for a mirrored image.
pub fn shift_mediastinum(image: &mut Plane, outlines: &mut Outlines, rng: &mut impl Rng) {
    let Some(chest) = outlines.lung_bounds() else { return };
    // More often to the patient's right, which is the misleading side.
    let direction = if rng.random_bool(0.7) { -1.0 } else { 1.0 };
    let by = direction * chest.width() * rng.random_range(0.04..0.2);
    let shift = |x: f32, y: f32| {
        let across = (2.0 * (x - chest.left) / chest.width() - 1.0).abs();
        let down = (y - chest.top) / chest.height();
        let along = (0.3 + 1.4 * down).min(5.0 - 4.0 * down).clamp(0.0, 1.0);
        by * along * ((1.0 - across) * 1.6).clamp(0.0, 1.0)
    };
    let before = image.clone();
    image.change(|x, y, _| before.at(x - shift(x, y), y));
    *outlines = outlines
        .moved(|Point { x, y }| Point { x: (0..8).fold(x, |guess, _| x + shift(guess, y)), y });
}

/// Another detector, processing and tone curve, which may wash out the whites or the blacks.
pub fn retone(image: &mut Plane, rng: &mut impl Rng) {
    if rng.random_bool(0.6) {
        let (surround, gain) =
            (image.blurred(rng.random_range(3..16)), rng.random_range(-0.45..1.0_f32));
        // Some bedside units flatten the whole image, and leave little but its edges.
        let gain = gain * (1.0 + 3.0 * gain.max(0.0).powi(3));
        let pairs = image.values.iter_mut().zip(surround.values);
        pairs.for_each(|(value, surround)| *value += gain * (*value - surround));
    }
    let mut levels = [0.0_f32; TONE_STEPS + 1];
    let (roughness, bend) = (rng.random_range(0.0..0.9_f32), rng.random_range(-1.0..1.0_f32));
    for step in 0..TONE_STEPS {
        let slope = roughness * rng.random_range(-1.0..1.0) + bend * (step as f32 - 3.5) * 0.35;
        levels[step + 1] = levels[step] + slope.exp();
    }
    let black = rng.random_range(-0.9..0.2_f32).max(-0.2);
    let white = rng.random_range(0.68..1.9_f32).min(1.2);
    let (field, unevenness) = (Plane::noise(3, rng), rng.random_range(-0.1..0.25_f32).max(0.0));
    image.change(|x, y, value| {
        let value = (value + unevenness * (field.at(x, y) - 0.5)).clamp(black, white);
        let place = ((value + 0.2) / 1.401 * TONE_STEPS as f32).max(0.0);
        let step = place as usize;
        (levels[step] + (levels[step + 1] - levels[step]) * (place - step as f32))
            / levels[TONE_STEPS]
    });
    let (soft, softening) = (image.blurred(1), rng.random_range(-1.0..0.6));
    let grain = rng.random_range(-0.03..0.03_f32).max(0.0);
    for (value, soft) in image.values.iter_mut().zip(soft.values) {
        *value += softening * (soft - *value) + grain * (rng.random::<f32>() - 0.5);
    }
}

/// Covers the corners' labels and adds false ones. Real ones give away the side, the projection
/// and the hospital, and the next hospital's will differ.
pub fn relabel(image: &mut Plane, rng: &mut impl Rng) {
    if rng.random_bool(0.35) {
        let (smooth, reach) = (image.blurred(7), rng.random_range(0.2..0.42));
        let is_corner = |x: f32, y: f32| x.min(1.0 - x) + 1.2 * y < reach;
        image.change(|x, y, value| if is_corner(x, y) { smooth.at(x, y) } else { value });
    }
    let size = image.size;
    for _ in 0..rng.random_range(-2..4) {
        let (width, height) = (rng.random_range(3..size / 6), rng.random_range(3..size / 14));
        let left = rng.random_range(0..size - width);
        let lowest = if rng.random_bool(0.7) { size / 6 } else { size - height };
        let top = rng.random_range(0..lowest);
        let (ink, inked) =
            (rng.random_range(-1.0..3.0_f32).clamp(0.0, 1.0), rng.random_range(0.3..1.0));
        for row in image.values.chunks_mut(size).skip(top).take(height) {
            row[left..left + width]
                .iter_mut()
                .filter(|_| rng.random_bool(inked))
                .for_each(|it| *it = ink);
        }
    }
}

/// No radiograph at all: clouds, stripes and patches.
pub fn pattern(size: usize, rng: &mut impl Rng) -> Plane {
    let [coarse, fine] = [8, 64].map(|most| Plane::noise(rng.random_range(2..most), rng));
    let (detail, steps) = (rng.random::<f32>().powi(2), rng.random_range(1.0..5.0_f32).exp2());
    let (stretch, is_symmetric) = (rng.random_range(0.0..2.0_f32).min(1.0), rng.random_bool(0.4));
    Plane::drawn(size, |x, y| {
        let x = if is_symmetric { (2.0 * x - 1.0).abs() } else { x };
        let value = coarse.at(x, y) * (1.0 - detail) + fine.at(x * stretch, y) * detail;
        (value * steps).round() / steps
    })
}
