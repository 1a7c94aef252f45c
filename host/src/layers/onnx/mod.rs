//! The backend that writes a network down as a standard ONNX graph.

mod attention;
pub mod graph;
mod read;

use anyhow::Result;
use tch::Tensor;
use tract_onnx::pb::tensor_proto::DataType;

use self::graph::{Graph, int, ints};
pub use self::read::{IMPORTED, read_weights};
use super::quantise::Stored;
use super::{Conv, Focus, Init, Layers, Pool, Precision, Share, Weights};

/// Values are the names of the graph's edges.
pub struct Onnx<'a> {
    weights: &'a Weights,
    precision: Precision,
    graph: Graph,
}

impl<'a> Onnx<'a> {
    pub fn new(weights: &'a Weights, precision: Precision) -> Self {
        Self { weights, precision, graph: Graph::default() }
    }

    /// An input of f32 or i64 with the example's shape, but for its first axes, which `free` names.
    pub fn input(&self, name: &str, example: &Tensor, free: &[&str]) -> String {
        let kind = if example.is_floating_point() { DataType::Float } else { DataType::Int64 };
        self.graph.input(name, kind, &example.size(), free)
    }

    pub fn output(&self, name: &str, value: &str, shape: &[i64], free: &[&str]) {
        self.graph.output(name, value, shape, free);
    }

    /// The bytes of an `.onnx` file.
    pub fn finish(self, name: &str) -> Result<Vec<u8>> {
        self.weights.check()?;
        Ok(self.graph.encode(name))
    }

    /// Stores a tensor, once however often it is used, and gives its value in f32.
    fn stored(&self, name: String, tensor: &Tensor, precision: Precision) -> String {
        if self.graph.has(&name) {
            return name;
        }
        let shape = tensor.size();
        let values = Vec::try_from(tensor.detach().flatten(0, -1)).expect("weights are f32");
        let stored = format!("{name}.stored");
        match precision.store(values, shape[0] as usize) {
            Stored::F32(values) => self.graph.floats(&name, &shape, &values),
            Stored::F16(values) => {
                let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
                self.graph.tensor(&stored, DataType::Float16, &shape, bytes);
                let to = int("to", DataType::Float as i64);
                self.graph.named_node(&name, "Cast", &[&stored], vec![to])
            }
            Stored::Int8 { values, scales } => {
                let bytes = values.into_iter().map(i8::cast_unsigned).collect();
                self.graph.tensor(&stored, DataType::Int8, &shape, bytes);
                let scales = self.graph.floats(&format!("{name}.scale"), &shape[..1], &scales);
                let zeros = vec![0; shape[0] as usize];
                let zeros =
                    self.graph.tensor(&format!("{name}.zero"), DataType::Int8, &shape[..1], zeros);
                let inputs = [stored.as_str(), &scales, &zeros];
                self.graph.named_node(&name, "DequantizeLinear", &inputs, vec![int("axis", 0)])
            }
        }
    }

    fn kernel_and_bias(&self, layer: &str, kernel: &Tensor, bias: &Tensor) -> [String; 2] {
        [
            self.stored(format!("{layer}.weight"), kernel, self.precision),
            self.stored(format!("{layer}.bias"), bias, Precision::F32),
        ]
    }

    fn convolve(&self, layer: &str, x: &str, kernel: &Tensor, bias: &Tensor, conv: Conv) -> String {
        let [kernel, bias] = self.kernel_and_bias(layer, kernel, bias);
        let attributes = vec![
            ints("kernel_shape", &[conv.kernel; 2]),
            ints("strides", &[conv.stride; 2]),
            ints("pads", &[conv.kernel / 2; 4]),
            int("group", conv.groups),
        ];
        self.graph.node("Conv", &[x, &kernel, &bias], attributes)
    }

    fn plain(&self, operator: &str, inputs: &[&str]) -> String {
        self.graph.node(operator, inputs, Vec::new())
    }
}

impl Share for String {
    fn share(&self) -> Self {
        self.clone()
    }
}

impl Layers for Onnx<'_> {
    type Value = String;

    fn conv(&self, name: &str, x: &String, conv: Conv) -> String {
        let kernel = self.weights.kernel(name, &conv.weight_shape());
        self.convolve(name, x, &kernel, &self.weights.bias(name, conv.outputs), conv)
    }

    fn conv_norm(&self, name: &str, norm: &str, x: &String, conv: Conv) -> String {
        let (kernel, bias) = self.weights.folded(name, norm, conv);
        self.convolve(name, x, &kernel, &bias, conv)
    }

    fn linear(&self, name: &str, x: &String, inputs: i64, outputs: i64) -> String {
        let kernel = self.weights.kernel(name, &[outputs, inputs]);
        let [kernel, bias] = self.kernel_and_bias(name, &kernel, &self.weights.bias(name, outputs));
        let kernel = self.permute(&kernel, &[1, 0]);
        self.add(&self.matmul(x, &kernel), &bias)
    }

    fn embedding(&self, name: &str, ids: &String, count: i64, width: i64) -> String {
        let table = self.weights.table(name, count, width);
        let table = self.stored(format!("{name}.weight"), &table, self.precision);
        self.plain("Gather", &[&table, ids])
    }

    fn layer_norm(&self, name: &str, x: &String, width: i64) -> String {
        let [scale, shift] = self.weights.scale_and_shift(name, width);
        let [scale, shift] = self.kernel_and_bias(name, &scale, &shift);
        // Its default epsilon is ours.
        self.plain("LayerNormalization", &[x, &scale, &shift])
    }

    fn attention(&self, parts: [&String; 3], heads: [i64; 2], focus: Focus) -> String {
        self.write_attention(parts, heads, focus)
    }

    fn parameter(&self, name: &str, shape: &[i64], init: Init) -> String {
        self.stored(name.to_owned(), &self.weights.get(name, shape, init), self.precision)
    }

    fn shaped_constant(&self, values: &[f32], shape: &[i64]) -> String {
        self.graph.floats(&self.graph.fresh_name("constant"), shape, values)
    }

    fn silu(&self, x: String) -> String {
        self.mul(&x, &self.sigmoid(&x))
    }

    fn relu(&self, x: &String) -> String {
        self.plain("Relu", &[x])
    }

    fn sigmoid(&self, x: &String) -> String {
        self.plain("Sigmoid", &[x])
    }

    fn tanh(&self, x: &String) -> String {
        self.plain("Tanh", &[x])
    }

    fn softmax(&self, x: &String) -> String {
        self.graph.node("Softmax", &[x], vec![int("axis", -1)])
    }

    fn add(&self, a: &String, b: &String) -> String {
        self.plain("Add", &[a, b])
    }

    fn sub(&self, a: &String, b: &String) -> String {
        self.plain("Sub", &[a, b])
    }

    fn mul(&self, a: &String, b: &String) -> String {
        self.plain("Mul", &[a, b])
    }

    fn matmul(&self, a: &String, b: &String) -> String {
        self.plain("MatMul", &[a, b])
    }

    fn halve(&self, x: &String, pool: Pool) -> String {
        let operator = match pool {
            Pool::Max => "MaxPool",
            Pool::Mean => "AveragePool",
        };
        let window =
            vec![ints("kernel_shape", &[3; 2]), ints("strides", &[2; 2]), ints("pads", &[1; 4])];
        self.graph.node(operator, &[x], window)
    }

    fn mean_pool(&self, x: &String) -> String {
        self.plain("GlobalAveragePool", &[x])
    }

    fn soft_max_pool(&self, x: &String) -> String {
        // The peak is taken out first, so that no exponential overflows.
        let peak = self.graph.node("ReduceMax", &[x], vec![ints("axes", &[2, 3])]);
        let mean = self.mean_pool(&self.plain("Exp", &[&self.sub(x, &peak)]));
        self.add(&self.plain("Log", &[&mean]), &peak)
    }

    fn max(&self, x: &String, axis: i64) -> String {
        self.graph.node("ReduceMax", &[x], vec![ints("axes", &[axis])])
    }

    fn reshape(&self, x: &String, rest: &[i64]) -> String {
        self.plain("Reshape", &[x, &self.graph.integers(&[&[0], rest].concat())])
    }

    fn permute(&self, x: &String, axes: &[i64]) -> String {
        self.graph.node("Transpose", &[x], vec![ints("perm", axes)])
    }

    fn concat(&self, parts: &[&String], axis: i64) -> String {
        let parts: Vec<&str> = parts.iter().map(|part| part.as_str()).collect();
        self.graph.node("Concat", &parts, vec![int("axis", axis)])
    }

    fn narrow(&self, x: &String, axis: i64, start: i64, length: i64) -> String {
        let [start, end, axis] = [start, start + length, axis].map(|n| self.graph.integers(&[n]));
        self.plain("Slice", &[x, &start, &end, &axis])
    }

    fn dropout(&self, x: String, _rate: f64) -> String {
        x
    }

    fn drop_path(&self, x: String, _rate: f64) -> String {
        x
    }
}
