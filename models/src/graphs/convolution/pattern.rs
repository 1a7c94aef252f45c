//! Recognising layers in a model as tract reads it from ONNX, before it has rewritten anything.

use tract_onnx::tract_core::internal::{OutletId, TypedModel, TypedNode};
use tract_onnx::tract_core::ops::binary::{BinMiniOp, TypedBinOp};
use tract_onnx::tract_core::ops::cast::Cast;
use tract_onnx::tract_core::ops::cnn::{self, KernelFormat, PaddingSpec, PoolSpec};
use tract_onnx::tract_core::ops::element_wise::ElementWiseOp;
use tract_onnx::tract_core::ops::math::{Add, Max, Mul};
use tract_onnx::tract_core::ops::nn::{DataFormat, Reduce, Reducer, Sigmoid};

use super::activation::Activation;
use super::panel::Weights;
use super::window::{Shape, Window};

/// A value of the model.
#[derive(Clone, Copy)]
pub struct Edge<'a> {
    pub model: &'a TypedModel,
    pub outlet: OutletId,
}

/// A window that slides over a map, from `input` to `output`.
#[derive(Clone, Copy)]
pub struct Sliding<'a> {
    pub input: Edge<'a>,
    pub output: Edge<'a>,
    /// Of the input.
    pub shape: Shape,
    pub window: Window,
}

#[derive(Clone, Copy)]
pub struct Convolution<'a> {
    pub sliding: Sliding<'a>,
    pub groups: usize,
    pub weights: Weights<'a>,
}

impl<'a> Edge<'a> {
    /// `None` unless this is one map of f32 and of a known size.
    pub fn shape(self) -> Option<Shape> {
        let fact = self.model.outlet_fact(self.outlet).ok()?;
        let &[1, channels @ (1..), height @ (1..), width @ (1..)] = fact.shape.as_concrete()?
        else {
            return None;
        };
        fact.datum_type.is::<f32>().then_some(Shape { height, width, channels })
    }

    pub fn as_convolution(self) -> Option<Convolution<'a>> {
        let conv = self.node().op_as::<cnn::Conv>()?;
        let weights =
            Weights { kernels: self.input(1)?.constant()?, biases: self.input(2)?.constant()? };
        let fits =
            conv.kernel_fmt == KernelFormat::OIHW && weights.biases.len() == self.shape()?.channels;
        let sliding = self.sliding(&conv.pool_spec).filter(|_| fits)?;
        Some(Convolution { sliding, groups: conv.group, weights })
    }

    pub fn as_max_pool(self) -> Option<Sliding<'a>> {
        let pool = self.node().op_as::<cnn::MaxPool>()?;
        self.sliding(&pool.pool_spec).filter(|_| pool.with_index_outputs.is_none())
    }

    /// A map and a factor for each of its channels, if this is their product.
    pub fn as_scaled(self) -> Option<[Self; 2]> {
        let [map, scales] = self.operands::<Mul>()?;
        let shape = self.shape()?;
        let each_channel = Shape { height: 1, width: 1, ..shape };
        (map.shape()? == shape && scales.shape()? == each_channel).then_some([map, scales])
    }

    /// The map that is added to this one, and their sum, if nothing else uses this.
    pub fn added_to(self) -> Option<[Self; 2]> {
        let [sum] = self.only_users()?;
        let other = sum.operands::<Add>()?.into_iter().find(|it| it.outlet != self.outlet)?;
        (other.shape()? == self.shape()?).then_some([other, sum])
    }

    /// The activation that alone uses this, and its result.
    pub fn activated(self) -> (Activation, Self) {
        self.activation().unwrap_or((Activation::Identity, self))
    }

    /// The total of each channel, if the model takes it.
    pub fn totals(self) -> Option<Self> {
        let is_total = |it: &Reduce| it.reducer == Reducer::Sum && it.axes[..] == [2, 3];
        self.users().find(|user| user.node().op_as().is_some_and(is_total))
    }

    /// One for each use. `None` if there are more or fewer, or if this is an output of the model.
    pub fn only_users<const N: usize>(self) -> Option<[Self; N]> {
        let users = Vec::from_iter(self.users()).try_into().ok();
        users.filter(|_| !self.model.outputs.contains(&self.outlet))
    }

    fn activation(self) -> Option<(Activation, Self)> {
        let is_sigmoid = |edge: Self| {
            edge.node().op_as::<ElementWiseOp>().is_some_and(|op| op.0.is::<Sigmoid>())
        };
        if let Some([user]) = self.only_users() {
            if is_sigmoid(user) {
                return Some((Activation::Sigmoid, user));
            }
            let [_, floor] = user.operands::<Max>()?;
            let is_relu = floor.constant()? == [0.0] && user.shape() == self.shape();
            return is_relu.then_some((Activation::Relu, user));
        }
        let [product] =
            self.only_users::<2>()?.into_iter().find(|&it| is_sigmoid(it))?.only_users()?;
        let is_silu = product.operands::<Mul>()?.iter().any(|it| it.outlet == self.outlet);
        is_silu.then_some((Activation::Silu, product))
    }

    fn sliding(self, spec: &PoolSpec) -> Option<Sliding<'a>> {
        let input = self.input(0)?;
        let (shape, side) = (input.shape()?, *spec.kernel_shape.first()?);
        let (PaddingSpec::Explicit(before, after)
        | PaddingSpec::ExplicitOnnxPool(before, after, false)) = &spec.padding
        else {
            return None;
        };
        let window = Window { side, stride: spec.stride(0) };
        let fits = spec.data_format == DataFormat::NCHW
            && (spec.kernel_shape[..] == [side; 2] && side % 2 == 1)
            && (spec.dilations()[..] == [1; 2] && spec.stride(1) == window.stride)
            && [before, after].iter().all(|padding| padding[..] == [window.margin(); 2]);
        fits.then_some(Sliding { input, output: self, shape, window })
    }

    fn operands<Operator: BinMiniOp>(self) -> Option<[Self; 2]> {
        let is_it = self.node().op_as::<TypedBinOp>()?.0.is::<Operator>();
        is_it.then_some([self.input(0)?, self.input(1)?])
    }

    fn constant(self) -> Option<&'a [f32]> {
        // A bias is cast to f32 even if it is of f32.
        if self.node().op_as::<Cast>().is_some_and(|cast| cast.to.is::<f32>()) {
            return self.input(0)?.constant();
        }
        let tensor = self.model.outlet_fact(self.outlet).ok()?.konst.as_ref()?;
        tensor.try_as_plain_ram().ok()?.as_slice().ok()
    }

    fn node(self) -> &'a TypedNode {
        self.model.node(self.outlet.node)
    }

    fn input(self, slot: usize) -> Option<Self> {
        Some(Self { outlet: *self.node().inputs.get(slot)?, ..self })
    }

    fn users(self) -> impl Iterator<Item = Self> {
        let inlets = self.model.outlet_successors(self.outlet).iter();
        inlets.map(move |inlet| Self { outlet: inlet.node.into(), ..self })
    }
}
