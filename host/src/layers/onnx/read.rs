//! Reading the weights back out of a graph that this backend wrote.

use anyhow::{Context, Result, ensure};
use prost::Message;
use tch::{Device, Kind, Tensor};
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::{ModelProto, TensorProto};

use crate::layers::Weights;

/// The name of a graph that holds somebody else's network.
pub const IMPORTED: &str = "imported";

/// By their checkpoint names. Each batch norm stays folded into its convolution.
pub fn read_weights(onnx: &[u8], device: Device) -> Result<Weights> {
    let graph = ModelProto::decode(onnx)?.graph.context("the file holds no graph")?;
    ensure!(
        graph.name != IMPORTED,
        "the bundle's classifier was imported, so the host cannot train it; `recalibrate` fits its thresholds to a site"
    );
    let stored = graph.initializer;
    let values = |proto: &TensorProto| {
        let kinds = [
            (DataType::Float, Kind::Float),
            (DataType::Float16, Kind::Half),
            (DataType::Int8, Kind::Int8),
        ];
        let (_, kind) = kinds.into_iter().find(|(own, _)| *own as i32 == proto.data_type)?;
        let is_whole = proto.dims.iter().product::<i64>() as usize * kind.elt_size_in_bytes()
            == proto.raw_data.len();
        is_whole.then(|| {
            Tensor::from_data_size(&proto.raw_data, &proto.dims, kind).to_kind(Kind::Float)
        })
    };
    let mut tensors = Vec::new();
    for proto in &stored {
        let name = proto.name.trim_end_matches(".stored");
        if !name.ends_with(".weight") && !name.ends_with(".bias") {
            continue;
        }
        let mut tensor = values(proto).with_context(|| format!("{name} is damaged"))?;
        if let Some(scales) =
            stored.iter().find(|other| other.name == format!("{name}.scale")).and_then(values)
        {
            tensor = tensor.transpose(0, -1).f_mul(&scales)?.transpose(0, -1).contiguous();
        }
        tensors.push((name.to_owned(), tensor));
    }
    Ok(Weights::new(tensors, device))
}
