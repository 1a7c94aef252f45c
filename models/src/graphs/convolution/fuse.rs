//! Putting our layers in the place of tract's. Whatever has another form is left to tract.

use std::sync::Arc;

use tract_onnx::tract_core::internal::{AxisOp, TractResult, TypedModel, TypedModelPatch};
use tract_onnx::tract_core::ops::array::Slice;

use super::activation::Activation;
use super::dense::Dense;
use super::depthwise::Depthwise;
use super::layer::{Layer, LayerOp};
use super::pattern::{Convolution, Edge};
use super::plane::{Filter, MaxPool};
use super::vector::InstructionSet;

const TO_CHANNELS_LAST: AxisOp = AxisOp::Move(1, 3);
const TO_CHANNELS_FIRST: AxisOp = AxisOp::Move(3, 1);

/// A layer, the values that it reads, and the values that it replaces.
struct Fusion<'a> {
    layer: Layer,
    inputs: Vec<Edge<'a>>,
    outputs: Vec<Edge<'a>>,
}

pub fn fuse(model: &mut TypedModel, set: InstructionSet) -> TractResult<()> {
    for id in model.eval_order()? {
        let edge = Edge { model, outlet: id.into() };
        if let Some(fusion) = convolution(edge, set).or_else(|| max_pool(edge)) {
            fusion.patch(&model.node(id).name)?.apply(model)?;
        }
    }
    // Between two of our layers, the channels stay last.
    for id in model.eval_order()? {
        let node = model.node(id);
        if node.op_as() == Some(&TO_CHANNELS_LAST)
            && let before = model.node(node.inputs[0].node)
            && before.op_as() == Some(&TO_CHANNELS_FIRST)
        {
            TypedModelPatch::rewire(model, &before.inputs, &[id.into()], &|_, it| Ok(it.into()))?
                .apply(model)?;
        }
    }
    model.compact()
}

fn convolution(edge: Edge, set: InstructionSet) -> Option<Fusion> {
    let conv = edge.as_convolution().filter(|conv| conv.groups == 1)?;
    filter(conv, set).or_else(|| depthwise(conv, set)).or_else(|| Some(dense(conv, set)))
}

fn filter(
    Convolution { sliding, weights, .. }: Convolution,
    set: InstructionSet,
) -> Option<Fusion> {
    let (shape, window) = (sliding.shape, sliding.window);
    let (1, 1, &[bias]) = (shape.channels, window.stride, weights.biases) else { return None };
    let filter = Filter { set, shape, window, kernel: weights.kernels.to_vec(), bias };
    let (inputs, outputs) = (vec![sliding.input], vec![sliding.output]);
    Some(Fusion { layer: Layer::Filter(filter), inputs, outputs })
}

fn depthwise(
    Convolution { sliding, weights, .. }: Convolution,
    set: InstructionSet,
) -> Option<Fusion> {
    let (activation, between) = sliding.output.activated();
    let [user] = between.only_users()?;
    let channels = weights.biases.len();
    let next = user.as_convolution().filter(|next| {
        [next.groups, next.weights.biases.len()] == [channels; 2]
            && channels >= set.lanes
            && Depthwise::supports(next.sliding.window)
    })?;
    let feeder = Dense::new(set, sliding.shape, sliding.window, weights, activation);
    let (activation, output) = user.activated();
    let layer = Depthwise::new(feeder, next.sliding.window, next.weights, activation);
    let outputs = [output].into_iter().chain(output.totals()).collect();
    Some(Fusion { layer: Layer::Depthwise(layer), inputs: vec![sliding.input], outputs })
}

fn dense(Convolution { sliding, weights, .. }: Convolution, set: InstructionSet) -> Fusion {
    let scaled = sliding.input.as_scaled();
    let mut inputs = scaled.map_or(vec![sliding.input], Vec::from);
    // A narrow layer is filled up with channels that the residual does not have.
    let added = sliding.output.added_to().filter(|_| weights.biases.len() >= set.lanes);
    inputs.extend(added.map(|[residual, _]| residual));
    let (activation, output) = added.map_or(sliding.output, |[_, sum]| sum).activated();
    let dense = Dense::new(set, sliding.shape, sliding.window, weights, activation);
    let layer = Layer::Dense { dense, is_scaled: scaled.is_some() };
    Fusion { layer, inputs, outputs: vec![output] }
}

fn max_pool(edge: Edge) -> Option<Fusion> {
    let sliding = edge.as_max_pool()?;
    let (floor, output) = match edge.activated() {
        (Activation::Relu, output) => (0.0, output),
        _ => (f32::NEG_INFINITY, edge),
    };
    let pool = MaxPool { input: sliding.shape, window: sliding.window, floor };
    Some(Fusion { layer: Layer::MaxPool(pool), inputs: vec![sliding.input], outputs: vec![output] })
}

impl Fusion<'_> {
    fn patch(self, name: &str) -> TractResult<TypedModelPatch> {
        let mut patch = TypedModelPatch::default();
        let mut inputs = Vec::new();
        for (slot, Edge { model, outlet }) in self.inputs.into_iter().enumerate() {
            let tap = patch.tap_model(model, outlet)?;
            inputs.extend(patch.wire_node(format!("{name}.in{slot}"), TO_CHANNELS_LAST, &[tap])?);
        }
        let op = LayerOp(Arc::new(self.layer));
        let results = patch.wire_node(format!("{name}.fused"), op, &inputs)?;
        for (Edge { model, outlet }, mut result) in self.outputs.into_iter().zip(results) {
            let name = format!("{name}.out{}", result.slot);
            let channels = &model.outlet_fact(outlet)?.shape[1];
            if patch.outlet_fact(result)?.shape[3] != *channels {
                let unfilled = Slice::new(3, 0, channels.clone());
                result = patch.wire_node(format!("{name}.unfilled"), unfilled, &[result])?[0];
            }
            let result = patch.wire_node(name, TO_CHANNELS_FIRST, &[result])?[0];
            patch.shunt_outside(model, outlet, result)?;
        }
        Ok(patch)
    }
}
