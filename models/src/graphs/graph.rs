//! One ONNX graph, optimised and ready to run.

use anyhow::{Context, Result, ensure};
use tract_onnx::prelude::{Framework, InferenceModelExt, TValue, TVec, Tensor};
use tract_onnx::tract_core::runtime::Runnable;

use super::Runtime;
use super::expand::expand_weights;

pub struct Graph {
    name: String,
    plan: Box<dyn Runnable>,
    inputs: Vec<String>,
    outputs: Vec<String>,
}

/// What one run of a graph gave.
pub struct Outputs<'a> {
    graph: &'a Graph,
    values: TVec<TValue>,
}

impl Graph {
    pub fn load(name: &str, onnx: &[u8]) -> Result<Self> {
        Self::load_on(Runtime::F32, name, onnx)
    }

    pub fn load_on(runtime: Runtime, name: &str, mut onnx: &[u8]) -> Result<Self> {
        let mut load = || {
            let mut model = tract_onnx::onnx().proto_model_for_read(&mut onnx)?;
            let graph = model.graph.as_mut().context("the file holds no graph")?;
            expand_weights(graph);
            let [inputs, outputs] = [&graph.input, &graph.output]
                .map(|ports| ports.iter().map(|port| port.name.clone()).collect());
            let typed = tract_onnx::onnx().model_for_proto_model(&model)?.into_typed()?;
            drop(model);
            let plan = runtime.prepare(typed)?;
            anyhow::Ok(Self { name: name.to_owned(), plan, inputs, outputs })
        };
        load().with_context(|| format!("cannot load the {name} graph"))
    }

    pub fn has_input(&self, name: &str) -> bool {
        self.inputs.iter().any(|own| own == name)
    }

    pub fn has_output(&self, name: &str) -> bool {
        self.outputs.iter().any(|own| own == name)
    }

    /// Each input takes the first value of its name. Other values are ignored.
    pub fn run<'v>(
        &self,
        values: impl IntoIterator<Item = (&'v str, TValue)>,
    ) -> Result<Outputs<'_>> {
        let mut values: Vec<_> = values.into_iter().collect();
        let input = |name: &String| {
            let at = values.iter().position(|(own, _)| own == name);
            let at =
                at.with_context(|| format!("the {} graph needs an input {name}", self.name))?;
            Ok(values.remove(at).1)
        };
        let inputs = self.inputs.iter().map(input).collect::<Result<_>>()?;
        Ok(Outputs { graph: self, values: self.plan.run(inputs)? })
    }

    /// For a graph whose one input is a square, grey image.
    pub fn run_on_image(&self, pixels: &[f32]) -> Result<Outputs<'_>> {
        let side = pixels.len().isqrt();
        let image = Tensor::from_shape(&[1, 1, side, side], pixels)?;
        let image = image.cast_to_dt(self.plan.input_fact(0)?.datum_type)?.into_owned();
        self.run([(self.inputs[0].as_str(), image.into())])
    }
}

impl Outputs<'_> {
    /// Every output by its name, as the inputs of another graph.
    pub fn named(&self) -> impl Iterator<Item = (&str, TValue)> {
        self.graph.outputs.iter().map(String::as_str).zip(self.values.iter().cloned())
    }

    /// An output's values, which must be finite.
    pub fn floats(&self, name: &str) -> Result<Vec<f32>> {
        let (_, value) = self
            .named()
            .find(|(own, _)| *own == name)
            .with_context(|| format!("the {} graph has no output {name}", self.graph.name))?;
        let values = value.cast_to::<f32>()?.try_as_plain_ram()?.as_slice::<f32>()?.to_vec();
        ensure!(
            // Without a way out at each value, this vectorises.
            values.iter().fold(true, |finite, value| finite & value.is_finite()),
            "the network gave a value that is no number"
        );
        Ok(values)
    }
}
