//! Turning int8 and f16 weights into f32 before tract sees them. Left to itself, it takes several
//! times as long over this, and expands the largest again on every run.

use std::collections::HashMap;

use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::{GraphProto, NodeProto, TensorProto};
use tract_onnx::prelude::f16;

/// Nodes of any other form are left for tract.
pub fn expand_weights(graph: &mut GraphProto) {
    let stored: HashMap<&str, &TensorProto> =
        graph.initializer.iter().map(|tensor| (tensor.name.as_str(), tensor)).collect();
    let mut expanded = Vec::new();
    graph.node.retain(|node| {
        let tensor = evaluate(node, &stored);
        let stays = tensor.is_none();
        expanded.extend(tensor);
        stays
    });
    graph.initializer.extend(expanded);
    // A branch or a loop can read a weight without listing it among its inputs.
    let may_read = |node: &NodeProto, name: &String| {
        node.input.contains(name) || node.attribute.iter().any(|it| it.g.is_some())
    };
    graph.initializer.retain(|tensor| graph.node.iter().any(|node| may_read(node, &tensor.name)));
}

fn evaluate(node: &NodeProto, stored: &HashMap<&str, &TensorProto>) -> Option<TensorProto> {
    let input = |index: usize, kind: DataType| {
        let tensor = *stored.get(node.input.get(index)?.as_str())?;
        (tensor.data_type == kind as i32 && !tensor.raw_data.is_empty()).then_some(tensor)
    };
    let [attribute] = node.attribute.as_slice() else { return None };
    let (source, values): (_, Vec<[u8; 4]>) = match (node.op_type.as_str(), attribute.name.as_str())
    {
        ("Cast", "to") if attribute.i == DataType::Float as i64 => {
            let source = input(0, DataType::Float16)?;
            let halves = source.raw_data.as_chunks().0.iter();
            (source, halves.map(|&half| f16::from_le_bytes(half).to_f32().to_le_bytes()).collect())
        }
        ("DequantizeLinear", "axis") if attribute.i == 0 => {
            let (source, zeros) = (input(0, DataType::Int8)?, &input(2, DataType::Int8)?.raw_data);
            let scales = input(1, DataType::Float)?.raw_data.as_chunks().0;
            let rows = source.raw_data.chunks(source.raw_data.len().div_ceil(zeros.len()));
            let mut values = Vec::with_capacity(source.raw_data.len());
            for ((row, &scale), zero) in rows.zip(scales).zip(zeros) {
                let (scale, zero) = (f32::from_le_bytes(scale), f32::from(zero.cast_signed()));
                values.extend(
                    row.iter().map(|value| {
                        ((f32::from(value.cast_signed()) - zero) * scale).to_le_bytes()
                    }),
                );
            }
            (source, values)
        }
        _ => return None,
    };
    Some(TensorProto {
        name: node.output.first()?.clone(),
        data_type: DataType::Float as i32,
        dims: source.dims.clone(),
        raw_data: values.into_flattened(),
        ..TensorProto::default()
    })
}
