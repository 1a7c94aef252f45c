//! Depthwise convolution over whole planes. tract's own walks each stretch of the border
//! separately, which on EfficientNet's small planes takes as long as all its other layers.

use tract_onnx::tract_core::internal::{
    EvalContext, EvalOp, Op, StaticName, TValue, TVec, Tensor, TractResult, TypedFact, TypedModel,
    TypedModelPatch, TypedNode, TypedOp, tvec,
};
use tract_onnx::tract_core::ops::cnn::{Conv, KernelFormat, PaddingSpec};
use tract_onnx::tract_core::{as_op, op_as_typed_op, op_out_of_plan};

/// Outputs that are summed at once: as many as stay in vector registers.
const LANES: usize = 32;

/// Over square planes, padded by half the kernel. Its inputs are planes, kernels and biases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Depthwise {
    side: usize,
    kernel: usize,
    stride: usize,
}

/// Convolutions of any other form are left for tract.
pub fn substitute(model: &mut TypedModel) -> TractResult<()> {
    for id in model.eval_order()? {
        let node = model.node(id);
        if let Some(op) = Depthwise::for_node(model, node) {
            TypedModelPatch::replace_single_op(model, node, &node.inputs, op)?.apply(model)?;
        }
    }
    model.compact()
}

impl Depthwise {
    fn for_node(model: &TypedModel, node: &TypedNode) -> Option<Self> {
        let conv = node.op_as::<Conv>()?;
        let (spec, channels) = (&conv.pool_spec, conv.group);
        let [planes, _, biases] = model.node_input_facts(node.id).ok()?[..] else { return None };
        let (side, kernel) = (*planes.shape.as_concrete()?.last()?, *spec.kernel_shape.first()?);
        let half = tvec![kernel / 2; 2];
        let fits = planes.datum_type.is::<f32>()
            && conv.kernel_fmt == KernelFormat::OIHW
            && !spec.data_format.c_is_last()
            && [spec.input_channels, spec.output_channels] == [channels; 2]
            && planes.shape.as_concrete()?.ends_with(&[channels, side, side])
            && biases.shape.as_concrete()?.iter().product::<usize>() == channels
            && (spec.kernel_shape[..] == [kernel; 2] && kernel % 2 == 1)
            && (spec.dilations()[..] == [1; 2] && spec.stride(0) == spec.stride(1))
            && matches!(&spec.padding, PaddingSpec::Explicit(before, after)
                | PaddingSpec::ExplicitOnnxPool(before, after, false) if *before == half && *after == half);
        fits.then(|| Self { side, kernel, stride: spec.stride(0) })
    }

    fn output_side(self) -> usize {
        self.side.div_ceil(self.stride)
    }

    fn output_shape(self, input: &[usize]) -> Vec<usize> {
        [&input[..input.len() - 2], &[self.output_side(); 2]].concat()
    }

    /// Each plane is padded and dealt into `stride` x `stride` phases. A tap is then one offset
    /// into that buffer for the whole plane, with no border and no stride left to mind.
    #[inline(always)]
    fn convolve(self, [planes, kernels, biases]: [&[f32]; 3], output: &mut [f32]) {
        let Self { side, kernel, stride } = self;
        let (output_side, half) = (self.output_side(), kernel / 2);
        let pitch = (side + 2 * half).div_ceil(stride);
        let place = |y: usize, x: usize| {
            ((y % stride * stride + x % stride) * pitch + y / stride) * pitch + x / stride
        };
        let taps: Vec<usize> =
            (0..kernel * kernel).map(|i| place(i / kernel, i % kernel)).collect();
        let mut padded = vec![0.0; (stride * pitch).pow(2) + pitch + LANES];
        let mut sums = vec![[0.0; LANES]; (output_side * pitch).div_ceil(LANES)];
        let mut output_rows = output.chunks_mut(output_side);

        let filters = kernels.chunks(taps.len()).zip(biases).cycle();
        for (plane, (weights, &bias)) in planes.chunks(side * side).zip(filters) {
            for (y, row) in plane.chunks(side).enumerate() {
                if stride == 1 {
                    padded[(y + half) * pitch + half..][..side].copy_from_slice(row);
                    continue;
                }
                for x in 0..stride.min(side) {
                    let phase = &mut padded[place(y + half, x + half)..];
                    phase
                        .iter_mut()
                        .zip(row[x..].chunks(stride))
                        .for_each(|(to, from)| *to = from[0]);
                }
            }
            for (block, stored) in sums.iter_mut().enumerate() {
                let mut sum = [bias; LANES];
                for (tap, weight) in taps.iter().zip(weights) {
                    let values = &padded[block * LANES + tap..][..LANES];
                    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
                }
                *stored = sum;
            }
            for (row, to) in
                sums.as_flattened().chunks(pitch).take(output_side).zip(&mut output_rows)
            {
                to.copy_from_slice(&row[..output_side]);
            }
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn convolve_with_avx2(self, inputs: [&[f32]; 3], output: &mut [f32]) {
        self.convolve(inputs, output)
    }

    fn convolve_fastest(self, inputs: [&[f32]; 3], output: &mut [f32]) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2.
            return unsafe { self.convolve_with_avx2(inputs, output) };
        }
        self.convolve(inputs, output)
    }
}

impl Op for Depthwise {
    fn name(&self) -> StaticName {
        "PlaneDepthwise".into()
    }

    op_as_typed_op!();
}

impl EvalOp for Depthwise {
    op_out_of_plan!();

    fn eval(&self, _: &EvalContext, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
        let floats = |index: usize| inputs[index].try_as_plain_ram()?.as_slice::<f32>();
        // SAFETY: the convolution writes every row, and reads none.
        let mut output =
            unsafe { Tensor::uninitialized::<f32>(&self.output_shape(inputs[0].shape()))? };
        self.convolve_fastest(
            [floats(0)?, floats(1)?, floats(2)?],
            output.try_as_plain_ram_mut()?.as_slice_mut()?,
        );
        Ok(tvec![output.into()])
    }
}

impl TypedOp for Depthwise {
    fn output_facts(&self, inputs: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        let shape = inputs[0].shape.as_concrete().expect("only concrete shapes are substituted");
        Ok(tvec![TypedFact::dt_shape(inputs[0].datum_type, self.output_shape(shape))])
    }

    as_op!();
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{ProptestConfig, prop_assert, proptest};
    use proptest::test_runner::RngSeed;
    use tract_onnx::prelude::{DatumExt, IntoRunnable, SpecialOps};
    use tract_onnx::tract_core::ops::cnn::PoolSpec;
    use tract_onnx::tract_core::ops::nn::DataFormat;

    use super::*;

    fn waves(shape: &[usize]) -> Tensor {
        let values = (0..shape.iter().product()).map(|i: usize| (i as f32 * 1.7).sin());
        Tensor::from_shape(shape, &values.collect::<Vec<_>>()).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_computes_what_tract_does(side in 1..20_usize, half in 0..3_usize, stride in 1..4_usize) {
            let (kernel, shape) = (2 * half + 1, [2, 3, side, side]);
            let padding = PaddingSpec::Explicit(tvec![half; 2], tvec![half; 2]);
            let spec =
                PoolSpec::new(DataFormat::NCHW, tvec![kernel; 2], padding, None, Some(tvec![stride; 2]), 3, 3);
            let mut model = TypedModel::default();
            let inputs = [
                model.add_source("planes", f32::fact(shape)).unwrap(),
                model.add_const("kernels", waves(&[3, 1, kernel, kernel])).unwrap(),
                model.add_const("biases", waves(&[3])).unwrap(),
            ];
            let conv = Conv::new(spec, KernelFormat::OIHW, 3, None);
            let output = model.wire_node("conv", conv, &inputs).unwrap();
            model.select_output_outlets(&output).unwrap();
            let mut ours = model.clone();
            substitute(&mut ours).unwrap();
            prop_assert!(ours.nodes().iter().any(|node| node.op_is::<Depthwise>()));

            let [expected, found] = [model, ours].map(|model| {
                model.into_runnable().unwrap().run(tvec![waves(&shape).into()]).unwrap().remove(0)
            });
            prop_assert!(found.close_enough(&expected, true).is_ok());
        }
    }
}
