//! A convolution's weights, in groups of as many output channels as are summed at once.

use std::ops::{Deref, DerefMut, Range};

use super::vector::InstructionSet;

const CACHE_LINE: usize = 64;

/// Floats that start at a cache line, so that no vector of them straddles two.
pub struct Aligned {
    values: Vec<f32>,
    used: Range<usize>,
}

impl Aligned {
    pub fn zeros(length: usize) -> Self {
        let values = vec![0.0; length + CACHE_LINE / size_of::<f32>()];
        let start = values.as_ptr().align_offset(CACHE_LINE);
        Self { values, used: start..start + length }
    }
}

impl Deref for Aligned {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.values[self.used.clone()]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.values[self.used.clone()]
    }
}

/// As ONNX has them.
#[derive(Clone, Copy)]
pub struct Weights<'a> {
    /// By output channel, input channel, row and column.
    pub kernels: &'a [f32],
    pub biases: &'a [f32],
}

pub struct Panel {
    /// The first channel of each vector. Where the channels do not fill a layer's last vector, it
    /// overlaps the one before, and both give the same values there.
    pub channels: Vec<usize>,
    pub biases: Vec<f32>,
    /// By row, column, input channel and output channel.
    pub kernels: Aligned,
}

impl Panel {
    /// `taps` is the area of the window. Channels of zeros fill up a layer that is narrower than a vector.
    pub fn pack(
        set: InstructionSet,
        Weights { kernels, biases }: Weights,
        taps: usize,
    ) -> Vec<Self> {
        let depth = kernels.len() / biases.len();
        let inputs = depth / taps;
        let vectors = biases.len().div_ceil(set.lanes);
        let panels = vectors.div_ceil(set.panel);
        let start =
            |vector: usize| (vector * set.lanes).min(biases.len().saturating_sub(set.lanes));
        let pack = |number: usize| {
            // Spread evenly, since a panel of one vector keeps few of the processor's units busy.
            let own = number * vectors / panels..(number + 1) * vectors / panels;
            let width = own.len() * set.lanes;
            let mut panel = Self {
                channels: own.map(start).collect(),
                biases: vec![0.0; width],
                kernels: Aligned::zeros(width * depth),
            };
            let channels = panel.channels.iter().flat_map(|&first| first..first + set.lanes);
            for (lane, channel) in channels.filter(|&it| it < biases.len()).enumerate() {
                panel.biases[lane] = biases[channel];
                let (kernel, packed) = (&kernels[channel * depth..], &mut panel.kernels[lane..]);
                for tap in 0..taps {
                    for input in 0..inputs {
                        packed[(tap * inputs + input) * width] = kernel[input * taps + tap];
                    }
                }
            }
            panel
        };
        (0..panels).map(pack).collect()
    }

    /// The number of output channels.
    pub fn width(&self) -> usize {
        self.biases.len()
    }
}
