//! Writing a graph, and refusing it unless tract computes what tch does.

use anyhow::{Context, Result, ensure};
use plainfilm_models::runtime::{Graph, floats};
use tch::Tensor;
use tract_onnx::prelude::{TValue, Tensor as TractTensor};

use super::graphs::Exported;
use crate::layers::{Onnx, Precision, Torch, Weights};

/// The largest gap in an output, as a share of its largest value or of 1 if that is more.
fn tolerance(precision: Precision) -> f32 {
    match precision {
        Precision::F32 => 1e-3,
        Precision::F16 => 0.02,
        Precision::Int8 => 0.05,
    }
}

/// The graph's name and its ONNX file. Each example is one set of inputs, all of the same shapes.
pub fn checked_graph<N: Exported>(
    network: &N,
    weights: &Weights,
    examples: &[Vec<Tensor>],
    precision: Precision,
) -> Result<(String, Vec<u8>)> {
    let expected: Vec<_> =
        examples.iter().map(|inputs| network.outputs(&Torch::inference(weights), inputs)).collect();
    let checked = |precision: Precision| -> Result<(Vec<u8>, f32)> {
        let onnx = write(network, weights, &examples[0], &expected[0], precision)?;
        let graph = Graph::load(N::NAME, &onnx)?;
        let mut widest = 0.0_f32;
        for (inputs, expected) in examples.iter().zip(&expected) {
            let outputs = graph.run(inputs.iter().map(to_tract).collect::<Result<Vec<_>>>()?)?;
            for ((name, output), expected) in N::OUTPUTS.iter().zip(&outputs).zip(expected) {
                let gap = gap(&floats(output)?, &Vec::try_from(expected.flatten(0, -1))?);
                let allowed = tolerance(precision);
                ensure!(
                    gap <= allowed,
                    "{name} is off by {gap:.4} at {precision:?}, and {allowed} is allowed"
                );
                widest = widest.max(gap);
            }
        }
        Ok((onnx, widest))
    };
    // Full precision first: there, a slip in the graph cannot pass for rounding.
    let both = checked(Precision::F32).and_then(|_| match (checked(precision), precision) {
        (Err(cause), Precision::Int8) => {
            eprintln!("{}: stored in f16, since {cause}", N::NAME);
            checked(Precision::F16)
        }
        (outcome, _) => outcome,
    });
    let (onnx, gap) =
        both.with_context(|| format!("tract and tch disagree on the {} graph", N::NAME))?;
    eprintln!("{}: {:.1} MB, within {gap:.4} of tch", N::NAME, onnx.len() as f64 / 1e6);
    Ok((N::NAME.to_owned(), onnx))
}

fn write<N: Exported>(
    network: &N,
    weights: &Weights,
    inputs: &[Tensor],
    outputs: &[Tensor],
    precision: Precision,
) -> Result<Vec<u8>> {
    let onnx = Onnx::new(weights, precision);
    let inputs: Vec<String> =
        N::INPUTS.iter().zip(inputs).map(|(name, input)| onnx.input(name, input)).collect();
    for ((name, value), example) in
        N::OUTPUTS.iter().zip(network.outputs(&onnx, &inputs)).zip(outputs)
    {
        onnx.output(name, &value, &example.size());
    }
    onnx.finish(N::NAME)
}

fn gap(found: &[f32], expected: &[f32]) -> f32 {
    if found.len() != expected.len() || expected.iter().any(|value| !value.is_finite()) {
        return f32::INFINITY;
    }
    let scale = expected.iter().fold(1.0_f32, |scale, value| scale.max(value.abs()));
    found.iter().zip(expected).map(|(a, b)| (a - b).abs() / scale).fold(0.0, f32::max)
}

fn to_tract(tensor: &Tensor) -> Result<TValue> {
    let shape: Vec<usize> = tensor.size().into_iter().map(|length| length as usize).collect();
    let flat = tensor.flatten(0, -1).contiguous();
    let converted = match tensor.is_floating_point() {
        true => TractTensor::from_shape(&shape, &Vec::<f32>::try_from(flat)?),
        false => TractTensor::from_shape(&shape, &Vec::<i64>::try_from(flat)?),
    };
    Ok(converted?.into())
}

#[cfg(test)]
mod tests {
    use tch::Device;

    use super::*;
    use crate::layers::Layers;

    struct Sum;

    impl Exported for Sum {
        const NAME: &str = "sum";
        const INPUTS: &[&str] = &["x"];
        const OUTPUTS: &[&str] = &["y"];

        fn outputs<L: Layers>(&self, l: &L, inputs: &[L::Value]) -> Vec<L::Value> {
            vec![l.linear("layer", &inputs[0], 2, 1)]
        }
    }

    fn export(kernel: [f32; 2], precision: Precision) -> Result<(String, Vec<u8>)> {
        let tensors = [
            ("layer.weight", Tensor::from_slice2(&[kernel])),
            ("layer.bias", Tensor::from_slice(&[0.0_f32])),
        ];
        let weights =
            Weights::new(tensors.map(|(name, tensor)| (name.to_owned(), tensor)), Device::Cpu);
        checked_graph(&Sum, &weights, &[vec![Tensor::from_slice2(&[[1.0_f32, 1.0]])]], precision)
    }

    #[test]
    fn a_graph_that_rounding_changes_is_refused() {
        // In f16 these two are the same size, and their sum is 0.
        let delicate = [4097.0, -4096.0];
        export([0.3, 0.7], Precision::F16).unwrap();
        export(delicate, Precision::F32).unwrap();
        let error = format!("{:#}", export(delicate, Precision::F16).unwrap_err());
        assert!(
            error.starts_with("tract and tch disagree on the sum graph: y is off by 1.0000"),
            "{error}"
        );
        assert!(export([f32::NAN, 0.0], Precision::F32).is_err());
    }
}
