//! Somebody else's ONNX file, read whole and made ready to be a part of a larger graph.

use std::collections::BTreeSet;
use std::fs;
use std::path::{self, Path};

use anyhow::{Context, Result, bail, ensure};
use plainfilm_models::bundle::MAX_BYTES;
use prost::Message;
use tract_onnx::data_resolver::FopenDataResolver;
use tract_onnx::pb::tensor_proto::{DataLocation, DataType};
use tract_onnx::pb::tensor_shape_proto::dimension;
use tract_onnx::pb::{GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, type_proto};
use tract_onnx::prelude::{Framework, InferenceModelExt};
use tract_onnx::tensor::load_tensor;

use crate::layers::IMPORTED;
use crate::layers::graph::Graph;

/// It keeps the network's names apart from those of the nodes around it.
const PREFIX: &str = "imported/";
/// From this version of the format on, weights need not be listed among the inputs.
const MIN_IR_VERSION: i64 = 4;

pub struct Network {
    /// Without its graph.
    model: ModelProto,
    /// With no inputs.
    graph: GraphProto,
    pub input: Input,
}

/// One image, as the network takes it.
pub struct Input {
    pub name: String,
    pub kind: DataType,
    pub channels: usize,
    pub shape: [i64; 4],
    /// The axis of the channels.
    pub axis: usize,
}

impl Network {
    pub fn read(file: &Path, size: usize) -> Result<Self> {
        let too_large = || format!("it is larger than the {} MiB of a bundle", MAX_BYTES >> 20);
        ensure!(fs::metadata(file)?.len() <= MAX_BYTES, too_large());
        let mut model = ModelProto::decode(fs::read(file)?.as_slice()).unwrap_or_default();
        let graph = model.graph.take().filter(|it| !it.output.is_empty());
        let mut graph = graph.context("it is no ONNX file")?;
        model.ir_version = model.ir_version.max(MIN_IR_VERSION);

        let (file, mut bytes) = (path::absolute(file)?, 0);
        each_graph(&mut graph, &mut |graph| {
            for tensor in tensors(graph) {
                take_in(tensor, file.parent().and_then(Path::to_str))?;
                bytes += tensor.raw_data.len() as u64;
                ensure!(bytes <= MAX_BYTES, too_large());
            }
            rename(graph);
            Ok(())
        })?;
        // The shapes that it states may be for a batch of any length.
        graph.value_info.clear();
        let mut inputs = std::mem::take(&mut graph.input);
        inputs.retain(|input| graph.initializer.iter().all(|it| it.name != input.name));
        let [input] = inputs.as_slice() else {
            bail!("it has {} inputs, and must have one, for the image", inputs.len());
        };
        Ok(Self { input: Input::of(input, size)?, model, graph })
    }

    /// The value of this output, or of the first.
    pub fn output(&self, name: Option<&str>) -> Result<&str> {
        let mut values = self.graph.output.iter().map(|output| output.name.as_str());
        let names = Vec::from_iter(values.clone().map(|value| &value[PREFIX.len()..]));
        let found = values.find(|value| name.is_none_or(|name| &value[PREFIX.len()..] == name));
        found.with_context(|| {
            format!("it has no output {}, only {}", name.unwrap_or_default(), names.join(", "))
        })
    }

    /// The node that gives this value.
    pub fn source(&self, value: &str) -> Option<&NodeProto> {
        self.graph.node.iter().find(|node| node.output.iter().any(|own| own == value))
    }

    /// Of these values, as tract works them out. This fails if tract cannot run the network.
    pub fn shapes(&mut self, values: &[&str]) -> Result<Vec<Vec<usize>>> {
        let ports = Graph::default();
        ports.input(&self.input.name, self.input.kind, &self.input.shape, &[]);
        let port = |name: &&str| ValueInfoProto { name: (*name).into(), ..Default::default() };
        let (input, output) = (ports.into_proto().input, values.iter().map(port).collect());
        let graph = Some(GraphProto { input, output, ..self.graph.clone() });
        let model =
            tract_onnx::onnx().model_for_proto_model(&ModelProto { graph, ..self.model.clone() });
        let typed = match model.and_then(|model| model.into_typed()) {
            Ok(typed) => typed,
            Err(error) => {
                let missing = self.missing_operators()?;
                ensure!(
                    missing.is_empty(),
                    "tract, which runs the graph on a device, lacks its operator {}",
                    Vec::from_iter(missing).join(" and ")
                );
                return Err(error.context("tract, which runs the graph on a device, refuses it"));
            }
        };
        let shape = |at: usize| {
            let shape = typed.output_fact(at)?.shape.as_concrete().map(<[usize]>::to_vec);
            shape.context("the size of its outputs depends on the image")
        };
        (0..values.len()).map(shape).collect()
    }

    fn missing_operators(&mut self) -> Result<BTreeSet<String>> {
        let (known, mut missing) = (tract_onnx::onnx().op_register.0, BTreeSet::new());
        each_graph(&mut self.graph, &mut |graph| {
            let operators = graph.node.iter().map(|node| node.op_type.clone());
            missing.extend(operators.filter(|operator| !known.contains_key(operator)));
            Ok(())
        })?;
        Ok(missing)
    }

    /// As one file, with the inputs and outputs of `around`. The first `before` of that graph's
    /// nodes make the network's input, and the rest read its outputs.
    pub fn inside(self, mut around: GraphProto, before: usize) -> Vec<u8> {
        around.node.splice(before..before, self.graph.node);
        around.initializer.extend(self.graph.initializer);
        let graph = Some(GraphProto { name: IMPORTED.to_owned(), ..around });
        ModelProto { graph, ..self.model }.encode_to_vec()
    }
}

impl Input {
    fn of(port: &ValueInfoProto, size: usize) -> Result<Self> {
        let kind = port.r#type.as_ref().and_then(|it| it.value.as_ref());
        let Some(type_proto::Value::TensorType(tensor)) = kind else {
            bail!("its input is no tensor");
        };
        let floats = [DataType::Float, DataType::Float16, DataType::Double];
        let kind = floats.into_iter().find(|&it| it as i32 == tensor.elem_type);
        let kind = kind.context("its input must be of floating-point numbers")?;
        let lengths = tensor.shape.iter().flat_map(|shape| &shape.dim).map(|it| match it.value {
            Some(dimension::Value::DimValue(length @ 1..)) => Some(length),
            _ => None,
        });
        let (lengths, size) = (Vec::from_iter(lengths), size as i64);
        let layouts = [(1, 1), (1, 3), (3, 1), (3, 3)].map(|(axis, channels)| {
            let mut shape = [1, size, size, size];
            shape[axis] = channels;
            Self { name: port.name.clone(), kind, channels: channels as usize, shape, axis }
        });
        let fits = |own: &Self| {
            lengths.len() == own.shape.len()
                && lengths.iter().zip(own.shape).all(|(it, own)| it.is_none_or(|it| it == own))
        };
        layouts.into_iter().find(fits).with_context(|| {
            let shown = lengths.iter().map(|it| it.map_or("any".to_owned(), |it| it.to_string()));
            format!(
                "its input has the shape [{}], which is not one image of {size} x {size} pixels with 1 or 3 channels",
                Vec::from_iter(shown).join(", ")
            )
        })
    }
}

/// The graph, and those of its branches and loops. The decoder has limited how deep they lie.
fn each_graph(
    graph: &mut GraphProto,
    visit: &mut dyn FnMut(&mut GraphProto) -> Result<()>,
) -> Result<()> {
    visit(graph)?;
    let attributes = graph.node.iter_mut().flat_map(|node| &mut node.attribute);
    attributes.filter_map(|it| it.g.as_mut()).try_for_each(|inner| each_graph(inner, visit))
}

fn tensors(graph: &mut GraphProto) -> impl Iterator<Item = &mut TensorProto> {
    let attributes = graph.node.iter_mut().flat_map(|node| &mut node.attribute);
    graph.initializer.iter_mut().chain(attributes.filter_map(|it| it.t.as_mut()))
}

/// PyTorch writes the weights to a second file. tract reads only those in the graph's own folder.
fn take_in(tensor: &mut TensorProto, folder: Option<&str>) -> Result<()> {
    if tensor.data_location == Some(DataLocation::External as i32) {
        let values = load_tensor(&FopenDataResolver, tensor, folder);
        tensor.raw_data = values.context("cannot read the weights beside it")?.as_bytes().to_vec();
        (tensor.data_location, tensor.external_data) = (None, Vec::new());
    }
    Ok(())
}

fn rename(graph: &mut GraphProto) {
    let ports = graph.input.iter_mut().chain(&mut graph.output).chain(&mut graph.value_info);
    let of_nodes = graph
        .node
        .iter_mut()
        .flat_map(|node| node.input.iter_mut().chain(&mut node.output).chain([&mut node.name]));
    let weights = graph.initializer.iter_mut().map(|tensor| &mut tensor.name);
    // An empty name stands for an input that is left out.
    for name in ports.map(|port| &mut port.name).chain(of_nodes).chain(weights) {
        if !name.is_empty() {
            name.insert_str(0, PREFIX);
        }
    }
}
