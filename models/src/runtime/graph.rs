//! One ONNX graph, optimised and ready to run.

use anyhow::{Context, Result, ensure};
use tract_onnx::prelude::{Framework, InferenceModelExt, TValue, TVec, Tensor};
use tract_onnx::tract_core::runtime::Runnable;

use super::Runtime;
use super::expand::expand_weights;

pub struct Graph(Box<dyn Runnable>);

impl Graph {
    pub fn load(name: &str, onnx: &[u8]) -> Result<Self> {
        Self::load_on(Runtime::F32, name, onnx)
    }

    pub fn load_on(runtime: Runtime, name: &str, mut onnx: &[u8]) -> Result<Self> {
        let mut load = || {
            let mut model = tract_onnx::onnx().proto_model_for_read(&mut onnx)?;
            model.graph.iter_mut().for_each(expand_weights);
            let typed = tract_onnx::onnx().model_for_proto_model(&model)?.into_typed()?;
            drop(model);
            runtime.prepare(typed.into_decluttered()?)
        };
        Ok(Self(load().with_context(|| format!("cannot load the {name} graph"))?))
    }

    pub fn run(&self, inputs: impl IntoIterator<Item = TValue>) -> Result<TVec<TValue>> {
        self.0.run(inputs.into_iter().collect())
    }

    /// For a graph that takes one square grey image: its first `N` outputs, empty where it has fewer.
    pub(super) fn run_on_image<const N: usize>(&self, pixels: &[f32]) -> Result<[Vec<f32>; N]> {
        let side = pixels.len().isqrt();
        let image = Tensor::from_shape(&[1, 1, side, side], pixels)?;
        let outputs =
            self.run([image.cast_to_dt(self.0.input_fact(0)?.datum_type)?.into_owned().into()])?;
        let mut outputs = outputs.iter().map(floats).collect::<Result<Vec<_>>>()?.into_iter();
        Ok(std::array::from_fn(|_| outputs.next().unwrap_or_default()))
    }
}

/// A graph's output, which must be finite.
pub fn floats(value: &TValue) -> Result<Vec<f32>> {
    let values: Vec<f32> =
        value.cast_to::<f32>()?.to_plain_array_view::<f32>()?.iter().copied().collect();
    ensure!(
        values.iter().all(|value| value.is_finite()),
        "the network gave a value that is no number"
    );
    Ok(values)
}
