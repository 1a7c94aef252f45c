//! What is applied to a convolution's sums while they are still in registers.

use std::f32::consts::LOG2_E;

use super::vector::Vector;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    Identity,
    Relu,
    Sigmoid,
    Silu,
}

impl Activation {
    #[inline(always)]
    pub fn apply<V: Vector>(self, values: &mut [V]) {
        match self {
            Self::Identity => {}
            Self::Relu => {
                for value in values {
                    *value = V::splat(0.0).max(*value);
                }
            }
            Self::Sigmoid => {
                for value in values {
                    *value = V::splat(1.0).div(one_plus_exp_of_minus(*value));
                }
            }
            Self::Silu => {
                for value in values {
                    *value = value.div(one_plus_exp_of_minus(*value));
                }
            }
        }
    }
}

#[inline(always)]
fn one_plus_exp_of_minus<V: Vector>(x: V) -> V {
    /// Adding this rounds to a whole number, and leaves it in the lowest bits as a biased exponent.
    const ROUNDER: f32 = (3 << 22) as f32 + 127.0;
    /// A minimax fit to 2^x from -0.5 to 0.5, highest power first. It is off by under 1e-7 of it.
    #[expect(clippy::approx_constant, reason = "the fit is near ln 2, and not at it")]
    const POWER_OF_TWO: [f32; 6] =
        [0.001_326_472_7, 0.009_671_513, 0.055_507_336, 0.240_222_42, 0.693_147, 1.0];
    /// Beyond this the result would be infinite, or its reciprocal subnormal and slow.
    const MAX_EXPONENT: f32 = 64.0;

    let exponent =
        V::splat(-MAX_EXPONENT).max(V::splat(MAX_EXPONENT).min(x.mul(V::splat(-LOG2_E))));
    let rounded = exponent.add(V::splat(ROUNDER));
    let fraction = exponent.sub(rounded.sub(V::splat(ROUNDER)));
    let mut power = V::splat(POWER_OF_TWO[0]);
    for &coefficient in &POWER_OF_TWO[1..] {
        power = power.mul_add(fraction, V::splat(coefficient));
    }
    power.mul_add(rounded.low_bits_as_exponent(), V::splat(1.0))
}
