//! Our kernels as one operator of tract. Its maps have the channels last, and a batch of one.

use std::sync::Arc;
use std::{fmt, slice};

use tract_onnx::tract_core::internal::{
    DatumExt, EvalContext, EvalOp, Op, StaticName, TValue, TVec, Tensor, TractResult, TypedFact,
    TypedOp, tvec,
};
use tract_onnx::tract_core::{as_op, op_as_typed_op, op_out_of_plan};

use super::dense::Dense;
use super::depthwise::Depthwise;
use super::plane::{Filter, MaxPool};
use super::slot::Slot;
use super::window::Shape;

pub enum Layer {
    /// After the map come the scales and then the residual, for those that it has.
    Dense {
        dense: Dense,
        is_scaled: bool,
    },
    /// It also gives the total of each channel.
    Depthwise(Depthwise),
    Filter(Filter),
    MaxPool(MaxPool),
}

/// tract clones and compares operators as it optimises, which must not touch the weights.
#[derive(Clone)]
pub struct LayerOp(pub Arc<Layer>);

impl Layer {
    fn output_shapes(&self) -> TVec<[usize; 4]> {
        let dims = |Shape { height, width, channels }| [1, height, width, channels];
        match self {
            Self::Dense { dense, .. } => tvec![dims(dense.output)],
            Self::Depthwise(it) => tvec![dims(it.output), [1, 1, 1, it.output.channels]],
            Self::Filter(filter) => tvec![dims(filter.shape)],
            Self::MaxPool(pool) => tvec![dims(pool.window.output(pool.input))],
        }
    }

    fn run(&self, inputs: &[&[f32]], outputs: &mut [&mut [Slot]]) {
        match (self, outputs) {
            (Self::Dense { dense, is_scaled }, [output]) => {
                let (scales, residual) = inputs[1..].split_at(usize::from(*is_scaled));
                dense.run(inputs[0], scales.first().copied(), residual.first().copied(), output)
            }
            (Self::Depthwise(it), [output, totals]) => it.run(inputs[0], output, totals),
            (Self::Filter(filter), [output]) => filter.run(inputs[0], output),
            (Self::MaxPool(pool), [output]) => pool.run(inputs[0], output),
            _ => unreachable!("the outputs were made from its shapes"),
        }
    }
}

impl PartialEq for LayerOp {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for LayerOp {}

impl fmt::Debug for LayerOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name())
    }
}

impl Op for LayerOp {
    fn name(&self) -> StaticName {
        "ChannelsLast".into()
    }

    op_as_typed_op!();
}

impl EvalOp for LayerOp {
    op_out_of_plan!();

    fn eval(&self, _: &EvalContext, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
        let inputs = inputs.iter().map(|input| input.try_as_plain_ram()?.as_slice());
        let inputs: TVec<&[f32]> = inputs.collect::<TractResult<_>>()?;
        // SAFETY: every layer gives each slot of its outputs a value, before tract can read it.
        let blank = |shape: [usize; 4]| unsafe { Tensor::uninitialized::<f32>(&shape) };
        let mut outputs: TVec<Tensor> =
            self.0.output_shapes().into_iter().map(blank).collect::<TractResult<_>>()?;
        self.0.run(&inputs, &mut outputs.iter_mut().map(slots).collect::<TractResult<TVec<_>>>()?);
        Ok(outputs.into_iter().map(TValue::from).collect())
    }
}

fn slots(tensor: &mut Tensor) -> TractResult<&mut [Slot]> {
    let (length, first) = (tensor.len(), tensor.as_ptr_mut::<f32>()?);
    // SAFETY: the tensor has room for so many, and stays borrowed.
    Ok(unsafe { slice::from_raw_parts_mut(first.cast(), length) })
}

impl TypedOp for LayerOp {
    fn output_facts(&self, _: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        Ok(self.0.output_shapes().into_iter().map(f32::fact).collect())
    }

    as_op!();
}
