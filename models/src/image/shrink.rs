//! Catmull-Rom reduction of a large image, read in place. Whole rows are summed first, which
//! vectorises, and leaves little for the pass along them.

use std::ops::Range;

use super::Image;

/// The inputs of one output: the first, and a weight for each from there.
struct Taps {
    first: usize,
    weights: Vec<f32>,
}

fn catmull_rom(distance: f64) -> f64 {
    match distance.abs() {
        x if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
        x if x < 2.0 => ((2.5 - 0.5 * x) * x - 4.0) * x + 2.0,
        _ => 0.0,
    }
}

fn taps(inputs: usize, outputs: usize) -> Vec<Taps> {
    let scale = inputs as f64 / outputs as f64;
    let spread = scale.max(1.0);
    let of = |output: usize| {
        let centre = (output as f64 + 0.5) * scale;
        let reach =
            (centre - 2.0 * spread) as usize..inputs.min((centre + 2.0 * spread).ceil() as usize);
        let raw: Vec<f64> =
            reach.clone().map(|at| catmull_rom((at as f64 + 0.5 - centre) / spread)).collect();
        let total: f64 = raw.iter().sum();
        Taps {
            first: reach.start,
            weights: raw.iter().map(|weight| (weight / total) as f32).collect(),
        }
    };
    (0..outputs).map(of).collect()
}

/// No multiply is fused with its add, so every processor gives the same pixels.
#[inline(always)]
fn reduce(
    image: &Image,
    [columns, rows]: [Range<usize>; 2],
    [width, height]: [usize; 2],
) -> Vec<u16> {
    let row = |y: usize| &image.pixels[(rows.start + y) * image.width as usize..][columns.clone()];
    let across = taps(columns.len(), width);
    let (mut sums, mut output) = (vec![0.0_f32; columns.len()], Vec::with_capacity(width * height));
    for Taps { first, weights } in taps(rows.len(), height) {
        sums.fill(0.0);
        // Four rows at a time, so that the sums are loaded and stored less often.
        for (group, weights) in weights.chunks(4).enumerate() {
            let [a, b, c, d] =
                [0, 1, 2, 3].map(|at| row(first + 4 * group + at.min(weights.len() - 1)));
            let [wa, wb, wc, wd] = [0, 1, 2, 3].map(|at| weights.get(at).copied().unwrap_or(0.0));
            for ((((sum, &a), &b), &c), &d) in sums.iter_mut().zip(a).zip(b).zip(c).zip(d) {
                *sum += (wa * f32::from(a) + wb * f32::from(b))
                    + (wc * f32::from(c) + wd * f32::from(d));
            }
        }
        // An iterator's closure would be compiled without the caller's instruction set.
        for taps in &across {
            output.push((dot(&sums[taps.first..], &taps.weights) + 0.5) as u16);
        }
    }
    output
}

#[inline(always)]
fn dot(values: &[f32], weights: &[f32]) -> f32 {
    let ((values, last_values), (weights, last_weights)) =
        (values[..weights.len()].as_chunks::<8>(), weights.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (values, weights) in values.iter().zip(weights) {
        lanes = std::array::from_fn(|lane| lanes[lane] + values[lane] * weights[lane]);
    }
    lanes
        .into_iter()
        .chain(last_values.iter().zip(last_weights).map(|(value, weight)| value * weight))
        .sum()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn reduce_with_avx2(image: &Image, part: [Range<usize>; 2], size: [usize; 2]) -> Vec<u16> {
    reduce(image, part, size)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw")]
fn reduce_with_avx512(image: &Image, part: [Range<usize>; 2], size: [usize; 2]) -> Vec<u16> {
    reduce(image, part, size)
}

/// `part` is columns, then rows.
pub fn shrink(image: &Image, part: [Range<usize>; 2], size: [usize; 2]) -> Vec<u16> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512bw") {
        // SAFETY: the processor has AVX-512.
        return unsafe { reduce_with_avx512(image, part, size) };
    } else if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { reduce_with_avx2(image, part, size) };
    }
    reduce(image, part, size)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{ProptestConfig, prop_assert, proptest};
    use proptest::test_runner::RngSeed;

    use super::super::resize;
    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_gives_the_librarys_pixels(left in 0..9_usize, top in 0..9_usize, width in 1..40_usize, height in 1..20_usize) {
            let noise = (0..90 * 110_u32).map(|at| 16_000 + (at.wrapping_mul(2_654_435_761) >> 17) as u16);
            let image = Image { width: 90, height: 110, pixels: noise.collect() };
            let [ours, theirs] = [shrink, resize].map(|it| it(&image, [left..85, top..110], [width, height]));
            prop_assert!(ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a.abs_diff(b) <= 1));
        }
    }
}
