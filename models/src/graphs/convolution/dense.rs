//! Convolution in which every output channel reads every input channel.

use super::activation::Activation;
use super::panel::{Aligned, Panel, Weights};
use super::slot::Slot;
use super::vector::{InstructionSet, Kernel, Vector};
use super::window::{Shape, Window};

/// How many pixels are summed at once. With a panel's vectors, they fill the registers.
const PIXELS: usize = 6;

pub struct Dense {
    pub set: InstructionSet,
    pub input: Shape,
    /// It has at least one vector of channels.
    pub output: Shape,
    pub window: Window,
    pub panels: Vec<Panel>,
    pub activation: Activation,
}

/// Where an output's window starts in the padded input, and where the output goes.
#[derive(Clone, Copy)]
pub struct Route {
    pub from: usize,
    pub to: usize,
}

/// Some of the pixels of one panel's channels.
pub struct Tiles<'a> {
    pub dense: &'a Dense,
    pub padded: &'a [f32],
    pub pitch: usize,
    pub routes: &'a [Route],
    pub kernels: &'a [f32],
    pub biases: &'a [f32],
    /// Where each vector goes within an output pixel.
    pub channels: &'a [usize],
    /// Laid out as the output is, and added before the activation.
    pub residual: Option<&'a [f32]>,
    pub output: &'a mut [Slot],
}

impl Dense {
    pub fn new(
        set: InstructionSet,
        input: Shape,
        window: Window,
        weights: Weights,
        activation: Activation,
    ) -> Self {
        let output =
            Shape { channels: weights.biases.len().max(set.lanes), ..window.output(input) };
        let panels = Panel::pack(set, weights, window.side.pow(2));
        Self { set, input, output, window, panels, activation }
    }

    /// For every output pixel, row by row. `place` says where a row and a column go.
    pub fn routes(&self, pitch: usize, place: impl Fn(usize, usize) -> usize) -> Vec<Route> {
        let mut routes = Vec::with_capacity(self.output.height * self.output.width);
        for y in 0..self.output.height {
            routes.extend((0..self.output.width).map(|x| Route {
                from: (y * pitch + x * self.input.channels) * self.window.stride,
                to: place(y, x),
            }));
        }
        routes
    }

    /// `scales` has a factor for each input channel.
    pub fn run(
        &self,
        input: &[f32],
        scales: Option<&[f32]>,
        residual: Option<&[f32]>,
        output: &mut [Slot],
    ) {
        let (padded, pitch) = self.window.padded(input, self.input);
        let routes = self.routes(pitch, |y, x| y * self.output.pitch() + x * self.output.channels);
        for panel in &self.panels {
            let scaled = scales.map(|scales| scaled_kernels(panel, scales));
            self.set.run(Tiles {
                dense: self,
                padded: &padded,
                pitch,
                routes: &routes,
                kernels: scaled.as_ref().unwrap_or(&panel.kernels),
                biases: &panel.biases,
                channels: &panel.channels,
                residual,
                output,
            });
        }
    }
}

/// Scaling the weights gives what scaling the input would, and they are mostly far fewer.
fn scaled_kernels(panel: &Panel, scales: &[f32]) -> Aligned {
    let (mut scaled, width) = (Aligned::zeros(panel.kernels.len()), panel.width());
    for (row, to) in scaled.chunks_exact_mut(width).enumerate() {
        let (from, scale) = (&panel.kernels[row * width..][..to.len()], scales[row % scales.len()]);
        for lane in 0..to.len() {
            to[lane] = from[lane] * scale;
        }
    }
    scaled
}

impl Kernel for Tiles<'_> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        match self.channels.len() {
            1 => self.sum::<V, 1>(),
            3 if V::PANEL >= 3 => self.sum::<V, 3>(),
            4 if V::PANEL >= 4 => self.sum::<V, 4>(),
            _ => self.sum::<V, 2>(),
        }
    }
}

impl Tiles<'_> {
    #[inline(always)]
    fn sum<V: Vector, const VECTORS: usize>(self) {
        let Self { dense, padded, pitch, kernels, output, .. } = self;
        let channels: [usize; VECTORS] = self.channels.try_into().expect("it was matched");
        let biases: [V; VECTORS] = load_all(self.biases);
        // With the channels last, each row of a window is one stretch of the input.
        let stretch = dense.window.side * dense.input.channels;
        let width = VECTORS * V::LANES;
        for tile in self.routes.chunks(PIXELS) {
            let mut sums = [[V::splat(0.0); VECTORS]; PIXELS];
            for y in 0..dense.window.side {
                let mut rows = [padded; PIXELS];
                for pixel in 0..PIXELS {
                    // A last tile that is short repeats its first pixel.
                    let route = tile.get(pixel).unwrap_or(&tile[0]);
                    rows[pixel] = &padded[route.from + y * pitch..][..stretch];
                }
                let mut kernels = &kernels[y * stretch * width..];
                for at in 0..stretch {
                    let (weights, rest) = kernels.split_at(width);
                    let weights: [V; VECTORS] = load_all(weights);
                    for pixel in 0..PIXELS {
                        let (value, sums) = (V::splat(rows[pixel][at]), &mut sums[pixel]);
                        for vector in 0..VECTORS {
                            sums[vector] = weights[vector].mul_add(value, sums[vector]);
                        }
                    }
                    kernels = rest;
                }
            }
            // The last loop is not unrolled, so it would keep the sums themselves out of registers.
            let mut finished = [biases; PIXELS];
            for pixel in 0..PIXELS {
                for vector in 0..VECTORS {
                    finished[pixel][vector] = sums[pixel][vector].add(biases[vector]);
                }
            }
            for pixel in 0..tile.len() {
                let (mut sums, to) = (finished[pixel], tile[pixel].to);
                if let Some(residual) = self.residual {
                    for vector in 0..VECTORS {
                        sums[vector] =
                            sums[vector].add(V::load(&residual[to + channels[vector]..]));
                    }
                }
                dense.activation.apply(&mut sums);
                for vector in 0..VECTORS {
                    sums[vector].store(&mut output[to + channels[vector]..]);
                }
            }
        }
    }
}

#[inline(always)]
fn load_all<V: Vector, const VECTORS: usize>(values: &[f32]) -> [V; VECTORS] {
    let mut vectors = [V::splat(0.0); VECTORS];
    for vector in 0..VECTORS {
        vectors[vector] = V::load(&values[vector * V::LANES..]);
    }
    vectors
}
