//! One ONNX graph, optimised and ready to run.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tract_onnx::prelude::{
    Framework, InferenceModelExt, IntoRunnable, TValue, TVec, Tensor, TypedRunnableModel,
};

use super::depthwise;
use super::expand::expand_weights;

pub struct Graph(Arc<TypedRunnableModel>);

impl Graph {
    pub fn load(name: &str, mut onnx: &[u8]) -> Result<Self> {
        let mut load = || {
            let mut model = tract_onnx::onnx().proto_model_for_read(&mut onnx)?;
            model.graph.iter_mut().for_each(expand_weights);
            let model = tract_onnx::onnx().model_for_proto_model(&model)?;
            let mut model = model.into_typed()?.into_decluttered()?;
            depthwise::substitute(&mut model)?;
            model.optimize()?;
            model.into_runnable()
        };
        Ok(Self(load().with_context(|| format!("cannot load the {name} graph"))?))
    }

    pub fn run(&self, inputs: impl IntoIterator<Item = TValue>) -> Result<TVec<TValue>> {
        self.0.run(inputs.into_iter().collect())
    }

    /// For a graph that takes one square grey image: its first `N` outputs, empty where it has fewer.
    pub(super) fn run_on_image<const N: usize>(&self, pixels: &[f32]) -> Result<[Vec<f32>; N]> {
        let side = pixels.len().isqrt();
        let outputs = self.run([Tensor::from_shape(&[1, 1, side, side], pixels)?.into()])?;
        let mut outputs = outputs.iter().map(floats).collect::<Result<Vec<_>>>()?.into_iter();
        Ok(std::array::from_fn(|_| outputs.next().unwrap_or_default()))
    }
}

/// A graph's output, which must be finite.
pub fn floats(value: &TValue) -> Result<Vec<f32>> {
    let values: Vec<f32> = value.to_plain_array_view::<f32>()?.iter().copied().collect();
    ensure!(
        values.iter().all(|value| value.is_finite()),
        "the network gave a value that is no number"
    );
    Ok(values)
}
