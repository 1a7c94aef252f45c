//! The adaptive statistics of JPEG-LS (T.87 annex A), which turn codes into samples.

use super::bits::Bits;

pub struct Parameters {
    /// MAXVAL.
    max: i32,
    /// NEAR, the largest error that the encoder allowed itself.
    near: i32,
    thresholds: [i32; 3],
    reset: i64,
    /// RANGE, the number of distinct prediction errors.
    range: i32,
    /// qbpp, the bits of an error written in full.
    error_bits: u32,
    /// LIMIT, the longest code.
    limit: u32,
}

impl Parameters {
    /// `preset` is MAXVAL, T1, T2, T3 and RESET, with 0 for the default (C.2.4.1.1).
    pub fn new(precision: u32, near: i32, preset: [i32; 5]) -> Option<Self> {
        let or_default = |index: usize, default| match preset[index] {
            0 => default,
            value => value,
        };
        let max = or_default(0, (1 << precision) - 1);
        if max >= 1 << precision || near > max / 2 {
            return None;
        }
        let mut floor = near + 1;
        let thresholds = [(1, 3), (2, 7), (3, 21)].map(|(index, basic)| {
            let (least, slack) = (index + 1, (2 * index + 1) * near);
            let default = match max {
                128.. => (max.min(4095) + 128) / 256 * (basic - least) + least + slack,
                _ => least.max(basic / (256 / (max + 1)) + slack),
            };
            let default = if (floor..=max).contains(&default) { default } else { floor };
            floor = or_default(index as usize, default);
            floor
        });
        let range = (max + 2 * near) / (2 * near + 1) + 1;
        let sample_bits = (max.ilog2() + 1).max(2);
        Some(Self {
            max,
            near,
            thresholds,
            reset: or_default(4, 64).into(),
            range,
            error_bits: (range - 1).ilog2() + 1,
            limit: 2 * (sample_bits + sample_bits.max(8)),
        })
    }

    /// A.3.3.
    fn quantise(&self, gradient: i32) -> i8 {
        let passed = self.thresholds.iter().filter(|&&limit| gradient.abs() >= limit).count();
        if gradient.abs() <= self.near { 0 } else { gradient.signum() as i8 * (1 + passed as i8) }
    }

    /// A Golomb code of order `k` and at most `limit` bits (A.5.3).
    #[inline(always)]
    fn golomb(&self, bits: &mut Bits, k: u32, limit: u32) -> Option<i32> {
        let next = bits.peek();
        let mut zeros = next.leading_zeros();
        // Nearly every code lies within those 32 bits.
        if zeros + self.error_bits + 1 < limit && zeros + k < 32 {
            bits.skip(zeros + 1 + k);
            let value = (zeros << k) + ((next >> (31 - zeros - k)) ^ (1 << k));
            return Some(value as i32).filter(|&value| value <= 2 * self.range);
        }
        // No code has 64 zeros.
        if zeros == 32 {
            bits.skip(32);
            zeros += Some(bits.peek().leading_zeros()).filter(|&more| more < 32)?;
        }
        bits.skip(zeros % 32 + 1);
        let value = match (zeros + self.error_bits + 1).cmp(&limit) {
            std::cmp::Ordering::Less => (zeros << k) + bits.take(k),
            std::cmp::Ordering::Equal => bits.take(self.error_bits) + 1,
            std::cmp::Ordering::Greater => return None,
        };
        Some(value as i32).filter(|&value| value <= 2 * self.range)
    }

    /// Errors are coded modulo the range (A.4.5).
    #[inline]
    fn reconstruct(&self, prediction: i32, error: i32, sign: i32) -> i32 {
        let sample = prediction + error * (sign * self.step());
        if (0..=self.max).contains(&sample) { sample } else { self.wrapped(sample) }
    }

    #[cold]
    fn wrapped(&self, mut sample: i32) -> i32 {
        if sample < -self.near {
            sample += self.range * self.step();
        } else if sample > self.max + self.near {
            sample -= self.range * self.step();
        }
        sample.clamp(0, self.max)
    }

    /// What one unit of an error stands for.
    fn step(&self) -> i32 {
        2 * self.near + 1
    }
}

#[derive(Clone, Copy, Default)]
struct Context {
    /// A, the sum of the errors' magnitudes.
    magnitude: i64,
    /// B, the sum of the errors.
    bias: i64,
    /// C.
    correction: i32,
    /// The regular mode's k. It is worked out after a sample, so that the next need not wait for it.
    next_order: u32,
    /// N.
    count: i64,
    /// Nn, kept only for samples that interrupt a run.
    negatives: i64,
}

impl Context {
    /// The least k for which the count, doubled k times, reaches the magnitude.
    #[inline]
    fn order(&self, magnitude: i64) -> u32 {
        let k = self.count.leading_zeros().saturating_sub((magnitude | 1).leading_zeros());
        (k + u32::from(self.count << k < magnitude)).min(24)
    }

    #[inline]
    fn count_one(&mut self, reset: i64) {
        if self.count == reset {
            self.magnitude >>= 1;
            self.bias >>= 1;
            self.count >>= 1;
            self.negatives >>= 1;
        }
        self.count += 1;
    }
}

pub struct Model {
    parameters: Parameters,
    /// Every gradient from `-max` to `max`, quantised.
    regions: Vec<i8>,
    regular: [Context; 365],
    interrupting: [Context; 2],
}

impl Model {
    pub fn new(parameters: Parameters) -> Self {
        let magnitude = ((parameters.range + 32) / 64).max(2).into();
        let mut fresh = Context { magnitude, count: 1, ..Context::default() };
        fresh.next_order = fresh.order(magnitude);
        let gradients = -parameters.max..=parameters.max;
        let regions = gradients.map(|gradient| parameters.quantise(gradient)).collect();
        Self { parameters, regions, regular: [fresh; 365], interrupting: [fresh; 2] }
    }

    /// The signed number of the context. 0 is flat ground, where a run starts.
    #[inline]
    pub fn context(&self, gradients: [i32; 3]) -> i32 {
        let region = |gradient: i32| self.regions[(gradient + self.parameters.max) as usize];
        gradients.into_iter().fold(0, |context, gradient| 9 * context + i32::from(region(gradient)))
    }

    /// A sample in regular mode (A.4 to A.6).
    #[inline(always)]
    pub fn regular(&mut self, bits: &mut Bits, context: i32, prediction: i32) -> Option<i32> {
        let parameters = &self.parameters;
        let sign = (context >> 31) | 1;
        let context = &mut self.regular[context.unsigned_abs() as usize];
        let prediction = (prediction + sign * context.correction).max(0).min(parameters.max);

        let k = context.next_order;
        let code = parameters.golomb(bits, k, parameters.limit)?;
        let is_inverted = (parameters.near == 0) & (k == 0) & (2 * context.bias <= -context.count);
        let error = (code >> 1) ^ -(code & 1) ^ -i32::from(is_inverted); // 0, -1, 1, -2, ...

        context.bias += i64::from(error * parameters.step());
        context.magnitude += i64::from(error.abs());
        context.count_one(parameters.reset);
        // Noise decides which way the bias goes, so a branch here would often be mispredicted.
        let step = i32::from(context.bias > 0) - i32::from(context.bias <= -context.count);
        context.bias =
            (context.bias - i64::from(step) * context.count).max(1 - context.count).min(0);
        context.correction = (context.correction + step).clamp(-128, 127);
        context.next_order = context.order(context.magnitude);
        Some(parameters.reconstruct(prediction, error, sign))
    }

    /// The sample that ends a run, whose length was just read with `run_order` bits (A.7.2).
    pub fn interruption(
        &mut self,
        bits: &mut Bits,
        left: i32,
        above: i32,
        run_order: u32,
    ) -> Option<i32> {
        let parameters = &self.parameters;
        let level = (left - above).abs() <= parameters.near; // RItype
        let context = &mut self.interrupting[usize::from(level)];

        let k = context.order(context.magnitude + i64::from(level) * (context.count >> 1));
        let code = parameters.golomb(bits, k, parameters.limit - run_order - 1)?;
        let doubled = code + i32::from(level);
        let odd_is_negative = k != 0 || 2 * context.negatives >= context.count;
        let size = (doubled + 1) / 2;
        let error = if (doubled % 2 == 1) == odd_is_negative { -size } else { size };

        context.negatives += i64::from(error < 0);
        context.magnitude += i64::from((code + 1 - i32::from(level)) >> 1);
        context.count_one(parameters.reset);
        Some(match level {
            true => parameters.reconstruct(left, error, 1),
            false => parameters.reconstruct(above, error, if left > above { -1 } else { 1 }),
        })
    }
}
