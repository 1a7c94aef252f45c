//! Class activation maps (Zhou et al. 2016). Where a network averages its last map and gives that to
//! one linear layer, the same layer on each cell says how much the cell adds to each score.

use tract_onnx::pb::NodeProto;
use tract_onnx::pb::tensor_proto::DataType;

use super::network::Network;
use crate::layers::graph::{Graph, int, ints};

/// They leave the values and their order as they are.
const RESHAPING: [&str; 6] = ["Identity", "Dropout", "Flatten", "Reshape", "Squeeze", "Cast"];
const SQUASHING: [&str; 2] = ["Sigmoid", "Softmax"];
const AVERAGING: [&str; 3] = ["GlobalAveragePool", "ReduceMean", "AveragePool"];

/// The end of such a network.
pub struct Head {
    pub map: String,
    pub pooled: String,
    /// A `Gemm` or a `MatMul`.
    linear: NodeProto,
}

/// The nearest node before `value` that is none of `passed`.
fn node_before<'a>(network: &'a Network, value: &str, passed: &[&str]) -> Option<&'a NodeProto> {
    // A damaged graph could lead in a circle.
    const MAX_STEPS: usize = 16;
    let earlier = |node: &&NodeProto| network.source(node.input.first()?);
    let mut nodes = std::iter::successors(network.source(value), earlier).take(MAX_STEPS);
    nodes.find(|node| !passed.contains(&node.op_type.as_str()))
}

/// Whether the network's last step makes probabilities.
pub fn ends_in_probabilities(network: &Network, scores: &str) -> bool {
    node_before(network, scores, &RESHAPING).is_some_and(|it| SQUASHING.contains(&&*it.op_type))
}

impl Head {
    pub fn find(network: &Network, scores: &str) -> Option<Self> {
        let mut linear = node_before(network, scores, &[&RESHAPING[..], &SQUASHING].concat())?;
        if linear.op_type == "Add" {
            // A bias is the same in every cell, so the map can do without it.
            let mut terms = linear.input.iter().filter_map(|it| network.source(it));
            linear = terms.next().filter(|_| terms.next().is_none())?;
        }
        let is_linear = ["Gemm", "MatMul"].contains(&&*linear.op_type)
            && !linear.attribute.iter().any(|it| it.name == "transA" && it.i != 0);
        let pool = node_before(network, linear.input.first()?, &RESHAPING)?;
        let (map, pooled) = (pool.input.first()?.clone(), pool.output.first()?.clone());
        (is_linear && AVERAGING.contains(&&*pool.op_type)).then(|| Self {
            map,
            pooled,
            linear: linear.clone(),
        })
    }

    /// Adds the nodes for `[1, scores, G, G]`, and gives that with G. `None` unless these shapes of
    /// the map and of its average are those of a square grid that is averaged whole.
    pub fn maps(&self, graph: &Graph, [map, pooled]: [&[usize]; 2]) -> Option<(String, i64)> {
        let channels = pooled.iter().product::<usize>();
        let (order, side) = match *map {
            [1, own, height, width] if own == channels && height == width => ([0, 2, 3, 1], width),
            [1, height, width, own] if own == channels && height == width => ([0, 1, 2, 3], width),
            _ => return None,
        };
        let side = Some(side as i64).filter(|&side| side > 1)?;
        let cells = graph.node("Transpose", &[&self.map], vec![ints("perm", &order)]);
        let cells = graph.node("Reshape", &[&cells, &graph.integers(&[side * side, -1])], vec![]);
        let weights = self.linear.input.iter().skip(1).map(String::as_str);
        let inputs = Vec::from_iter([cells.as_str()].into_iter().chain(weights));
        let scores = graph.node(&self.linear.op_type, &inputs, self.linear.attribute.clone());
        let scores = graph.node("Cast", &[&scores], vec![int("to", DataType::Float as i64)]);
        let scores = graph.node("Transpose", &[&scores], vec![ints("perm", &[1, 0])]);
        Some((
            graph.node("Reshape", &[&scores, &graph.integers(&[1, -1, side, side])], vec![]),
            side,
        ))
    }
}
