use std::fs;

use image::GrayImage;
use plainfilm_models::bundle::Bundle;
use plainfilm_tests::training::{ANATOMY, IN_THORAX_FRAME, host, train, workspace};
use plainfilm_tests::{corpus, in_repository, run};
use serde_json::Value;

use crate::graphs;
use crate::training::interrupt;

#[test]
#[ignore = "needs the Python peers and pretrained weights"]
fn the_anatomy_network_trains_in_rounds_that_resume_and_frames_the_thorax_for_a_taught_classifier()
{
    let base = in_repository("models/default.bundle");
    let folder = workspace(&format!(
        "seed = 1\nsources = ['iu']\ncarry_over.bundle = {base:?}\n{ANATOMY}{IN_THORAX_FRAME}"
    ));
    let path = |name: &str| folder.path().join(name);
    corpus::write_anatomy(&path("data"));

    run(&mut train(&folder, "--out whole --only anatomy")).expect_code(0);
    interrupt(
        &mut train(&folder, "--out run"),
        &path("run/anatomy/round-2/checkpoint.safetensors"),
    );
    let log = run(&mut train(&folder, "--out run")).expect_code(0).stderr;
    assert!(log.contains("anatomy: resuming after step"), "{log}");
    assert!(
        log.contains("tuned-teacher: epoch 1/1") && log.contains("refinement: epoch 1/1"),
        "{log}"
    );
    let file = |run: &str, name: &str| fs::read(path(run).join("anatomy").join(name)).unwrap();
    for name in ["weights.safetensors", "limits.json"] {
        assert!(file("run", name) == file("whole", name), "{name}");
    }
    let images: Vec<Value> = serde_json::from_slice(&file("run", "images.json")).unwrap();
    let knees = images.iter().filter(|image| image["content"]["other"] == "knee");
    assert_eq!(Vec::from_iter(knees.map(|image| &image["split"])), ["test"; 6]);

    run(&mut host(&folder, "export run --out new.bundle")).expect_code(0);
    let bundle = Bundle::read(&path("new.bundle")).unwrap();
    graphs::assert_onnxruntime_agrees(&bundle);
    assert!(bundle.manifest.gate.anatomy.is_some() && bundle.manifest.in_thorax_frame);
    let graph = bundle.graph("classifier").unwrap();
    assert!(graph.windows(19).any(|name| name == b"companion.conv_stem"));
    assert!(bundle.manifest.terms.ends_with("Credit the outlines."), "{}", bundle.manifest.terms);

    // The refinement was taught by this bundle's classifier, and holds for no other.
    let recipe = fs::read_to_string(path("recipe.toml")).unwrap();
    fs::write(path("recipe.toml"), recipe.replace(base.to_str().unwrap(), "new.bundle")).unwrap();
    let error = run(&mut train(&folder, "--out run")).expect_code(1).stderr;
    assert!(error.contains("refinement was trained with another recipe"), "{error}");
    fs::write(path("recipe.toml"), recipe).unwrap();

    let trained =
        images.iter().find(|image| image["masks"].is_array() && image["split"] == "train");
    let mask = path("data").join(trained.unwrap()["masks"][0].as_str().unwrap());
    GrayImage::new(9, 9).save(&mask).unwrap();
    let error = run(&mut train(&folder, "--out run")).expect_code(1).stderr;
    assert!(error.contains("another recipe or other data"), "{error}");
    fs::remove_file(&mask).unwrap();
    let error = run(&mut train(&folder, "--out other")).expect_code(1).stderr;
    assert!(error.contains("mask/heart has no mask for 1.2."), "{error}");
}
