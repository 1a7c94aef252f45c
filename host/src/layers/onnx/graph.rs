//! ONNX's protobuf messages, with no knowledge of networks.

use std::cell::{Cell, RefCell};

use prost::Message;
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::tensor_shape_proto::{Dimension, dimension};
use tract_onnx::pb::{
    AttributeProto, GraphProto, ModelProto, NodeProto, OperatorSetIdProto, TensorProto,
    TensorShapeProto, TypeProto, ValueInfoProto, type_proto,
};

const OPSET: i64 = 17;
const IR_VERSION: i64 = 8;

#[derive(Default)]
pub struct Graph {
    proto: RefCell<GraphProto>,
    names_given: Cell<usize>,
}

impl Graph {
    pub fn fresh_name(&self, stem: &str) -> String {
        format!("{stem}_{}", self.names_given.replace(self.names_given.get() + 1))
    }

    pub fn has(&self, name: &str) -> bool {
        let proto = self.proto.borrow();
        proto.initializer.iter().any(|tensor| tensor.name == name)
            || proto.node.iter().any(|node| node.output[0] == name)
    }

    pub fn input(&self, name: &str, kind: DataType, shape: &[i64], free: &[&str]) -> String {
        self.proto.borrow_mut().input.push(signature(name, kind, shape, free));
        name.to_owned()
    }

    pub fn output(&self, name: &str, value: &str, shape: &[i64], free: &[&str]) {
        self.named_node(name, "Identity", &[value], Vec::new());
        self.proto.borrow_mut().output.push(signature(name, DataType::Float, shape, free));
    }

    pub fn node(&self, operator: &str, inputs: &[&str], attributes: Vec<AttributeProto>) -> String {
        self.named_node(&self.fresh_name(operator), operator, inputs, attributes)
    }

    /// For an operator whose second output is not needed.
    pub fn first_of_two(
        &self,
        operator: &str,
        inputs: &[&str],
        attributes: Vec<AttributeProto>,
    ) -> String {
        let first = self.node(operator, inputs, attributes);
        let second = self.fresh_name("unused");
        self.proto.borrow_mut().node.last_mut().expect("it was just added").output.push(second);
        first
    }

    pub fn named_node(
        &self,
        name: &str,
        operator: &str,
        inputs: &[&str],
        attribute: Vec<AttributeProto>,
    ) -> String {
        self.proto.borrow_mut().node.push(NodeProto {
            name: name.to_owned(),
            op_type: operator.to_owned(),
            input: inputs.iter().map(|&input| input.to_owned()).collect(),
            output: vec![name.to_owned()],
            attribute,
            ..NodeProto::default()
        });
        name.to_owned()
    }

    pub fn tensor(&self, name: &str, kind: DataType, shape: &[i64], raw_data: Vec<u8>) -> String {
        self.proto.borrow_mut().initializer.push(TensorProto {
            name: name.to_owned(),
            data_type: kind as i32,
            dims: shape.to_vec(),
            raw_data,
            ..TensorProto::default()
        });
        name.to_owned()
    }

    pub fn floats(&self, name: &str, shape: &[i64], values: &[f32]) -> String {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.tensor(name, DataType::Float, shape, bytes)
    }

    pub fn integers(&self, values: &[i64]) -> String {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.tensor(&self.fresh_name("integers"), DataType::Int64, &[values.len() as i64], bytes)
    }

    pub fn into_proto(self) -> GraphProto {
        self.proto.into_inner()
    }

    pub fn encode(self, name: &str) -> Vec<u8> {
        let model = ModelProto {
            ir_version: IR_VERSION,
            opset_import: vec![OperatorSetIdProto { domain: String::new(), version: OPSET }],
            producer_name: env!("CARGO_PKG_NAME").to_owned(),
            graph: Some(GraphProto { name: name.to_owned(), ..self.proto.into_inner() }),
            ..ModelProto::default()
        };
        model.encode_to_vec()
    }
}

pub fn int(name: &str, i: i64) -> AttributeProto {
    let r#type = AttributeType::Int as i32;
    AttributeProto { name: name.to_owned(), r#type, i, ..AttributeProto::default() }
}

pub fn ints(name: &str, values: &[i64]) -> AttributeProto {
    let r#type = AttributeType::Ints as i32;
    AttributeProto {
        name: name.to_owned(),
        r#type,
        ints: values.to_vec(),
        ..AttributeProto::default()
    }
}

fn signature(name: &str, kind: DataType, shape: &[i64], free: &[&str]) -> ValueInfoProto {
    let dim = shape.iter().enumerate().map(|(axis, &length)| Dimension {
        value: Some(match free.get(axis) {
            Some(&name) => dimension::Value::DimParam(name.to_owned()),
            None => dimension::Value::DimValue(length),
        }),
        ..Dimension::default()
    });
    let shape = Some(TensorShapeProto { dim: dim.collect() });
    let tensor =
        type_proto::Value::TensorType(type_proto::Tensor { elem_type: kind as i32, shape });
    ValueInfoProto {
        name: name.to_owned(),
        r#type: Some(TypeProto { value: Some(tensor), ..TypeProto::default() }),
        ..ValueInfoProto::default()
    }
}
