use std::collections::BTreeSet;
use std::fs;

use plainfilm_models::bundle::Bundle;
use plainfilm_models::graphs::Graph;
use plainfilm_models::reading::Rule;
use plainfilm_tests::{binary, default_bundle, draft, in_data, peer, run};
use serde_json::{Value, from_value};
use tract_onnx::prelude::{TValue, Tensor};

fn tensor(described: &Value) -> TValue {
    let shape: Vec<usize> = from_value(described["shape"].clone()).unwrap();
    let values = described["values"].clone();
    let tensor = match described["ids"] == true {
        true => Tensor::from_shape(&shape, &from_value::<Vec<i64>>(values).unwrap()),
        false => Tensor::from_shape(&shape, &from_value::<Vec<f32>>(values).unwrap()),
    };
    tensor.unwrap().into()
}

pub fn assert_onnxruntime_agrees(bundle: &Bundle) {
    let folder = tempfile::tempdir().unwrap();
    let mut stored = BTreeSet::new();
    for (name, onnx) in &bundle.graphs {
        let file = folder.path().join(name);
        fs::write(&file, onnx).unwrap();
        let theirs = run(peer("graphs.py").arg(file)).expect_code(0).json().remove(0);
        let ports = |key: &str| {
            theirs[key]
                .as_array()
                .unwrap()
                .iter()
                .map(|port| (port["name"].as_str().unwrap(), port))
        };
        let graph = Graph::load(name, onnx).unwrap();
        let outputs =
            graph.run(ports("inputs").map(|(input, port)| (input, tensor(port)))).unwrap();
        assert_eq!(outputs.named().count(), ports("outputs").count());
        for ((output, ours), (expected, port)) in outputs.named().zip(ports("outputs")) {
            assert_eq!((output, ours.shape()), (expected, tensor(port).shape()));
            let (ours, theirs): (_, Vec<f32>) =
                (outputs.floats(output).unwrap(), from_value(port["values"].clone()).unwrap());
            let peak = theirs.iter().fold(1.0_f32, |peak, value| peak.max(value.abs()));
            let gap = ours.iter().zip(theirs).fold(0.0_f32, |gap, (a, b)| gap.max((a - b).abs()));
            assert!(gap < 1e-3 * peak, "{name} is off by {gap} of {peak}");
        }
        stored.extend(from_value::<Vec<String>>(theirs["stored"].clone()).unwrap());
    }
    assert!(stored.contains("INT8") && stored.contains("FLOAT16"), "{stored:?}");
}

#[test]
#[ignore = "needs the Python peers"]
fn onnxruntime_accepts_the_default_graphs_and_agrees_with_tract() {
    assert_onnxruntime_agrees(&default_bundle());
}

#[test]
#[ignore = "needs the Python peers"]
fn the_extracted_model_gives_its_known_answers_in_python() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("model");
    let extract = || run(binary("plainfilm", "model --extract").arg(&out));
    extract().expect_code(0);
    assert!(extract().expect_code(1).stderr.contains("is not empty"));
    let bundle = default_bundle();
    for (name, onnx) in &bundle.graphs {
        assert!(fs::read(out.join(format!("{name}.onnx"))).unwrap() == **onnx, "{name}");
    }
    let theirs = run(peer("extracted.py").arg(&out)).expect_code(0).json().remove(0);
    assert!(
        bundle.manifest.known_answer.is_close_to(&from_value(theirs.clone()).unwrap()),
        "{theirs}"
    );
}

#[test]
#[ignore = "needs the real data and the Python peers"]
fn real_data_gets_the_states_of_draft_by_the_extracted_description() {
    let folder = tempfile::tempdir().unwrap();
    run(binary("plainfilm", "model --extract").arg(folder.path())).expect_code(0);
    let mut films = Vec::new();
    for (source, step) in [("nih-experts/images", 12), ("bedside/images", 6)] {
        let all = fs::read_dir(in_data(source)).unwrap().map(|entry| entry.unwrap().path());
        films.extend(BTreeSet::from_iter(all).into_iter().step_by(step));
    }
    let mut answers = draft("", &films);
    answers.retain(|answer| answer["status"] == "drafted");
    assert!(answers.len() > 30);
    let files = answers.iter().map(|answer| answer["files"][0].as_str().unwrap());
    let theirs = run(peer("extracted.py").arg(folder.path()).args(files)).expect_code(0).json();
    assert_eq!(theirs.len(), answers.len() + 1);
    let (rules, mut on_a_threshold) = (default_bundle().manifest.decisions.rules, 0);
    for (ours, readings) in answers.iter().zip(&theirs[1..]) {
        let (findings, film) = (ours["findings"].as_object().unwrap(), &ours["files"]);
        let probabilities = |theirs: &Value, rule: &Rule| {
            let id = rule.finding.as_str();
            let own = findings[id]["probability"].as_f64()?;
            Some([own, theirs["probabilities"][id].as_f64().unwrap()].map(|it| it as f32))
        };
        let is_close = |theirs: &&Value| {
            let mut pairs = rules.iter().filter_map(|rule| probabilities(theirs, rule));
            pairs.all(|[own, other]| (own - other).abs() < 0.001)
        };
        let theirs = readings.as_array().unwrap().iter().find(is_close);
        let theirs = theirs.unwrap_or_else(|| panic!("{film} has other probabilities: {readings}"));
        let straddles = |rule: &Rule| {
            probabilities(theirs, rule).is_some_and(|[a, b]| rule.state(a) != rule.state(b))
        };
        if rules.iter().any(straddles) {
            on_a_threshold += 1;
            continue;
        }
        for (id, finding) in findings {
            assert_eq!(finding["state"], theirs["states"][id], "{id} of {film}");
        }
    }
    assert!(on_a_threshold <= 2, "{on_a_threshold}");
}
