//! The nodes around a network that give it the signature of a bundle's classifier. Their operators
//! mean the same in every opset from 9 on, so the network keeps its own.

use anyhow::{Result, bail, ensure};
use plainfilm_models::graphs::{Classifier, Tube};
use tract_onnx::pb::tensor_proto::DataType;

use super::activation_maps::{Head, ends_in_probabilities};
use super::description::{Description, Rows, Scores};
use super::network::{Input, Network};
use crate::layers::graph::{Graph, int};
use crate::networks::finding_head::{RAISED, SEVERITIES, STATES};

/// The ONNX file of the bundle's classifier.
pub fn wrap(mut network: Network, description: &Description, rows: &Rows) -> Result<Vec<u8>> {
    let graph = Graph::default();
    let before = feed(&graph, &network.input, description)?;

    let scores = network.output(description.output.as_deref())?.to_owned();
    ensure!(
        description.scores != Scores::Logits || !ends_in_probabilities(&network, &scores),
        "it ends in a sigmoid or a softmax, so its scores are probabilities and not logits"
    );
    let named = |name: &Option<String>| {
        name.as_deref().map(|name| network.output(Some(name)).map(str::to_owned)).transpose()
    };
    let (evidence, severities) = (named(&description.evidence)?, named(&description.severities)?);
    let tubes = named(&description.tubes)?;
    let head = Head::find(&network, &scores)
        .filter(|_| evidence.is_none() && description.scores != Scores::States);

    let of_head = head.iter().flat_map(|head| [&head.map, &head.pooled]);
    let values = [&scores].into_iter().chain(&evidence).chain(&severities).chain(&tubes);
    let values = Vec::from_iter(values.chain(of_head).map(String::as_str));
    let shapes = network.shapes(&values)?;
    let shape_of = |value: &str| {
        shapes[values.iter().position(|&own| own == value).expect("it was listed")].as_slice()
    };
    // As f32 and in this shape, if it has that many values.
    let shaped = |key: &str, value: &str, shape: &[i64]| {
        let (found, wanted) = (shape_of(value), shape.iter().product::<i64>());
        ensure!(
            found.iter().product::<usize>() as i64 == wanted,
            "its {key} have the shape {found:?}, and the description calls for {shape:?}"
        );
        let value = graph.node("Cast", &[value], vec![int("to", DataType::Float as i64)]);
        Ok(graph.node("Reshape", &[&value, &graph.integers(shape)], vec![]))
    };

    let (count, observations) = (description.findings.len() as i64, rows.members().len() as i64);
    let probabilities = match description.scores {
        Scores::Probabilities => shaped("scores", &scores, &[1, count])?,
        Scores::Logits => {
            graph.node("Sigmoid", &[&shaped("scores", &scores, &[1, count])?], vec![])
        }
        Scores::States => {
            let states = shaped("scores", &scores, &[1, count, STATES])?;
            let raised = graph.floats("raised", &[STATES, 1], &RAISED);
            graph.node("MatMul", &[&states, &raised], vec![])
        }
    };
    graph.output("states", &states(&graph, &probabilities, rows), &[1, observations, STATES], &[]);
    if let Some(value) = &severities {
        let all = shaped("severities", value, &[1, count, SEVERITIES])?;
        let shape = [1, observations, SEVERITIES];
        graph.output("severities", &highest(&graph, &all, rows), &shape, &[]);
    }
    let maps = match (&evidence, &head) {
        (Some(value), _) => match *shape_of(value) {
            [1, _, height, width] if height == width => {
                let side = width as i64;
                Some((shaped("maps of evidence", value, &[1, count, side, side])?, side))
            }
            ref other => bail!("its evidence has the shape {other:?}, and must be square maps"),
        },
        (_, Some(head)) => head.maps(&graph, [shape_of(&head.map), shape_of(&head.pooled)]),
        _ => None,
    };
    if let Some((all, side)) = maps {
        graph.output("evidence", &highest(&graph, &all, rows), &[1, observations, side, side], &[]);
    }
    if let Some(value) = &tubes {
        let shape = [1, Tube::ALL.len() as i64];
        graph.output("tubes", &shaped("tubes", value, &shape)?, &shape, &[]);
    }
    Ok(network.inside(graph.into_proto(), before))
}

/// Makes the network's input from the device's, and says how many nodes that took.
fn feed(graph: &Graph, input: &Input, description: &Description) -> Result<usize> {
    let name = if description.standardised { "image" } else { Classifier::SHADES };
    let size = description.size as i64;
    let mut value = graph.input(name, DataType::Float, &[1, 1, size, size], &[]);
    let (mut grey, mut each_channel) = (input.shape, [1; 4]);
    (grey[input.axis], each_channel[input.axis]) = (1, input.channels as i64);
    let [factors, offsets] = description.scaling(input.channels)?;
    let steps = [
        ("Reshape", graph.integers(&grey)),
        ("Mul", graph.floats("factors", &each_channel, &factors)),
        ("Add", graph.floats("offsets", &each_channel, &offsets)),
    ];
    for (operator, operand) in &steps {
        value = graph.node(operator, &[&value, operand], vec![]);
    }
    graph.named_node(&input.name, "Cast", &[&value], vec![int("to", input.kind as i64)]);
    Ok(steps.len() + 1)
}

/// For each row, the highest of its members along the second axis.
fn highest(graph: &Graph, values: &str, rows: &Rows) -> String {
    let members = rows.members();
    let nth = |rank: usize| {
        let chosen = members.iter().map(|own| own[rank.min(own.len() - 1)] as i64);
        let chosen = graph.integers(&Vec::from_iter(chosen));
        graph.node("Gather", &[values, &chosen], vec![int("axis", 1)])
    };
    let most = members.iter().map(|own| own.len()).max().unwrap_or(1);
    (1..most).fold(nth(0), |highest, rank| graph.node("Max", &[&highest, &nth(rank)], vec![]))
}

/// Each row is present with its probability, and otherwise absent.
fn states(graph: &Graph, probabilities: &str, rows: &Rows) -> String {
    let mut lines = vec![([1.0, -1.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0]); rows.members().len()];
    if rows.is_reversed {
        lines[rows.findings.len()] = ([-1.0, 1.0, 0.0, 0.0], [1.0, 0.0, 0.0, 0.0]);
    }
    let shape = [1, lines.len() as i64, STATES];
    let (slopes, intercepts): (Vec<_>, Vec<_>) = lines.into_iter().unzip();
    let column = [highest(graph, probabilities, rows), graph.integers(&[1, -1, 1])];
    let column = graph.node("Reshape", &[&column[0], &column[1]], vec![]);
    let slopes = graph.floats("slopes", &shape, slopes.as_flattened());
    let intercepts = graph.floats("intercepts", &shape, intercepts.as_flattened());
    graph.node("Add", &[&graph.node("Mul", &[&column, &slopes], vec![]), &intercepts], vec![])
}
