//! JPEG-LS (ITU-T T.87) of one component, lossless and near-lossless: the headers and the scan.

use super::bits::{Bits, Stuffing};
use super::ls_model::{Model, Parameters};
use super::{BAD_HEADER, Jpeg};
use crate::radiograph::ReadError;

const PRESET_PARAMETERS: u8 = 0xF8;
/// The standard's J: at each run index, a 1 bit stands for a run of 2 to this power.
const RUN_ORDER: [u32; 32] = [
    0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 9, 10, 11, 12, 13,
    14, 15,
];

pub fn decode(jpeg: &Jpeg) -> Result<Vec<u16>, ReadError> {
    let mut scan = Scan {
        model: Model::new(parameters(jpeg)?),
        bits: Bits::new(jpeg.scan.coded, Stuffing::ZeroBit),
        run_index: 0,
    };
    let width = jpeg.size.width();
    let mut samples = Vec::with_capacity(jpeg.size.pixels());
    // Each line has one more sample at both ends, to be the neighbours of its edges (A.2.1).
    let (mut above, mut line) = (vec![0; width + 2], vec![0; width + 2]);
    for _ in 0..jpeg.size.height() {
        line[0] = above[1];
        above[width + 1] = above[width];
        scan.line(&above, &mut line[..=width]).ok_or_else(|| scan.bits.fault())?;
        scan.bits.check()?;
        samples.extend(line[1..=width].iter().map(|&sample| sample as u16));
        std::mem::swap(&mut above, &mut line);
    }
    Ok(samples)
}

fn parameters(jpeg: &Jpeg) -> Result<Parameters, ReadError> {
    let [1, _, mapping, near, _, shift] = *jpeg.scan.body else { return Err(BAD_HEADER) };
    if mapping != 0 || shift != 0 || jpeg.restart_interval().is_some() {
        return Err(ReadError::unsupported(
            "JPEG-LS with a mapping table, a point transform or restart markers",
        ));
    }
    let mut preset = [0; 5];
    for body in jpeg.bodies(PRESET_PARAMETERS).filter_map(|body| body.strip_prefix(&[1])) {
        let words: [[u8; 2]; 5] = *body.as_chunks().0.first_chunk().ok_or(BAD_HEADER)?;
        preset = words.map(|word| u16::from_be_bytes(word).into());
    }
    Parameters::new(jpeg.precision, near.into(), preset).ok_or(BAD_HEADER)
}

struct Scan {
    model: Model,
    bits: Bits,
    run_index: usize,
}

impl Scan {
    /// Decodes `line[1..]`, or gives `None` at a code that no encoder writes.
    #[inline(never)]
    fn line(&mut self, above: &[i32], line: &mut [i32]) -> Option<()> {
        let (mut x, mut a) = (1, line[0]);
        while x < line.len() {
            let (b, c, d) = (above[x], above[x - 1], above[x + 1]);
            match self.model.context([d - b, b - c, c - a]) {
                0 => {
                    x = self.run(above, line, x)?;
                    a = line[x - 1];
                }
                context => {
                    // The median of a, b and a + b - c is the edge-detecting predictor (A.4.1).
                    let prediction = (a + b - c).max(a.min(b)).min(a.max(b));
                    a = self.model.regular(&mut self.bits, context, prediction)?;
                    line[x] = a;
                    x += 1;
                }
            }
        }
        Some(())
    }

    /// Decodes a run from `x` on, and the sample that interrupts it (A.7). Gives the next `x`.
    #[inline(never)]
    fn run(&mut self, above: &[i32], line: &mut [i32], mut x: usize) -> Option<usize> {
        let value = line[x - 1];
        while self.bits.take(1) == 1 {
            let end = x + (1 << RUN_ORDER[self.run_index]);
            if end <= line.len() {
                self.run_index = (self.run_index + 1).min(RUN_ORDER.len() - 1);
            }
            let end = end.min(line.len());
            line[x..end].fill(value);
            x = end;
            if x == line.len() {
                return Some(x);
            }
        }
        let order = RUN_ORDER[self.run_index];
        let end = x + self.bits.take(order) as usize;
        let (last, run) = line.get_mut(x..=end)?.split_last_mut()?;
        run.fill(value);
        *last = self.model.interruption(&mut self.bits, value, above[end], order)?;
        self.run_index = self.run_index.saturating_sub(1);
        Some(end + 1)
    }
}
