//! Thin bright things: tubes, which are devices, and cables and drawn marks, which are nothing.
//! Either looks much like the edge of a collapsed lung.

use std::f32::consts::TAU;

use plainfilm_models::graphs::Tube;
use rand::Rng;

use super::Random;
use super::canvas::{Canvas, Position, absorb, curve, log_uniform, ramp};

/// The width over which an edge fades.
const EDGE: f32 = 0.0015;

fn cover(distance: f32, radius: f32) -> f32 {
    1.0 - ramp(distance, radius - EDGE, radius + EDGE)
}

fn wire(canvas: &mut Canvas, line: &[Position], radius: f32, density: f32) {
    canvas.stroke(line, radius + EDGE, |value, off| absorb(value, density * cover(off, radius)));
}

fn ring((x, y): Position, radius: f32, stretch: f32) -> Vec<Position> {
    let knot = |step: u8| {
        let (sin, cos) = (f32::from(step) * TAU / 12.0).sin_cos();
        (x + radius * stretch * cos, y + radius * sin)
    };
    curve(&Vec::from_iter((0..=12).map(knot)))
}

fn anywhere(rng: &mut Random) -> Position {
    (rng.random_range(0.05..0.95), rng.random_range(0.05..0.9))
}

/// On a view that is cropped to the thorax.
pub fn tube(canvas: &mut Canvas, tube: Tube, rng: &mut Random) {
    let side = if rng.random_bool(0.5) { 1.0 } else { -1.0 };
    let mut between = |low: f32, high: f32| rng.random_range(low..high);
    let (knots, radius) = match tube {
        Tube::Endotracheal => {
            (vec![(between(0.45, 0.56), -0.05), (0.5, 0.08), (0.495, between(0.15, 0.32))], 0.014)
        }
        Tube::Enteric => {
            let tip = (between(0.62, 0.8), between(0.9, 1.1));
            (vec![(0.5, -0.05), (0.51, 0.3), (0.51, 0.6), (0.56, 0.82), tip], 0.006)
        }
        Tube::CentralLine => {
            let (start, bend) = match between(0.0, 1.0) < 0.5 {
                true => ((0.5 + side * 0.11, -0.05), (0.5 + side * 0.09, 0.15)),
                false => ((0.5 + side * between(0.3, 0.6), 0.22), (0.5 + side * 0.16, 0.16)),
            };
            (vec![start, bend, (0.42, 0.3), (0.42, between(0.36, 0.55))], 0.004)
        }
        Tube::ChestDrain => {
            let (entry, tip) =
                (between(0.45, 0.8), (0.5 + side * between(0.1, 0.25), between(0.13, 0.6)));
            let wall = (0.5 + side * 0.38, entry);
            let bend = ((wall.0 + tip.0) / 2.0 + side * 0.03, (entry + tip.1) / 2.0);
            (vec![(0.5 + side * 0.55, entry + between(0.0, 0.25)), wall, bend, tip], 0.012)
        }
    };
    let shift = between(-0.025, 0.025);
    let mut moved =
        |(x, y): Position| (x + shift + between(-0.008, 0.008), y + between(-0.015, 0.015));
    let line = curve(&Vec::from_iter(knots.into_iter().map(&mut moved)));
    let (radius, density) = (radius * between(0.7, 1.25), between(0.18, 0.5));
    if tube == Tube::CentralLine {
        return wire(canvas, &line, radius, density);
    }
    // Plastic shows most where the rays graze it, and has one opaque stripe.
    canvas.stroke(&line, radius + EDGE, |value, off| {
        absorb(value, density * cover(off, radius) * (0.15 + 0.35 * (off / radius).powi(2)));
    });
    let aside = radius * between(-0.8, 0.8);
    wire(canvas, &Vec::from_iter(line.iter().map(|&(x, y)| (x + aside, y))), 0.002, density);
}

/// Leads that lie on the patient. Some end in an electrode.
pub fn cables(canvas: &mut Canvas, rng: &mut Random) {
    let draw_origin = |rng: &mut Random| {
        let (along, beyond) = (rng.random_range(0.0..1.0), [-0.1, 1.1][rng.random_range(0..2)]);
        if rng.random_bool(0.7) { (beyond, along) } else { (along, beyond) }
    };
    // Leads from one monitor are alike, and run side by side before they part.
    let trunk = [draw_origin(rng), anywhere(rng)];
    let (usual_radius, usual_density) =
        (rng.random_range(0.0013..0.008), log_uniform(0.15..0.7, rng));
    for _ in 0..rng.random_range(1..=8) {
        let mut knots = vec![draw_origin(rng)];
        if rng.random_bool(0.6) {
            let mut near = |at: f32| at + rng.random_range(-0.05..0.05);
            knots = trunk.map(|(x, y)| (near(x), near(y))).into();
        }
        let (start, has_electrode) = (knots[knots.len() - 1], rng.random_bool(0.55));
        let end = if has_electrode { anywhere(rng) } else { draw_origin(rng) };
        let (bends, slack) = (rng.random_range(1..3_u8), rng.random_range(0.03..0.25));
        let bend = |step: u8| {
            let share = f32::from(step) / f32::from(bends + 1);
            let mut along = |a: f32, b: f32| a + (b - a) * share + rng.random_range(-slack..slack);
            (along(start.0, end.0), along(start.1, end.1))
        };
        knots.extend((1..=bends).map(bend).chain([end]));
        let (radius, density) =
            (usual_radius * rng.random_range(0.8..1.2), usual_density * rng.random_range(0.8..1.2));
        wire(canvas, &curve(&knots), radius, density);
        if has_electrode {
            let size = rng.random_range(0.008..0.026);
            wire(canvas, &ring(end, size, rng.random_range(0.5..2.2)), 0.003, density);
            wire(canvas, &[end], size * rng.random_range(0.2..0.6), density.max(0.5));
        }
    }
}

/// Rings and arrows in black or white, as a viewer or a teaching file burns them in.
pub fn marks(canvas: &mut Canvas, rng: &mut Random) {
    let (ink, radius) = (f32::from(rng.random_bool(0.8)), rng.random_range(0.002..0.007));
    let mut draw = |line: &[Position], radius: f32| {
        canvas.stroke(line, radius + EDGE, |value, off| {
            *value += (ink - *value) * cover(off, radius)
        });
    };
    for _ in 0..rng.random_range(1..=3) {
        let (x, y) = anywhere(rng);
        if rng.random_bool(0.45) {
            draw(&ring((x, y), rng.random_range(0.03..0.13), rng.random_range(0.8..1.25)), radius);
            continue;
        }
        let (angle, length) = (rng.random_range(0.0..TAU), rng.random_range(0.06..0.3));
        let towards = |turn: f32, length: f32| {
            let (sin, cos) = (angle + turn).sin_cos();
            curve(&[(x, y), (x + cos * length, y + sin * length)])
        };
        draw(&towards(0.0, length), radius);
        let head = rng.random_range(0.025..0.07);
        for turn in [-0.45, -0.3, -0.15, 0.15, 0.3, 0.45] {
            draw(&towards(turn, head), radius.max(0.004));
        }
    }
}
