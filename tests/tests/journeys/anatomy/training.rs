use std::fs;
use std::path::Path;

use image::{GrayImage, Luma};
use plainfilm_models::bundle::Bundle;
use plainfilm_tests::training::{host, train, workspace};
use plainfilm_tests::{composite, corpus, in_repository, run};
use serde_json::Value;

use crate::graphs;
use crate::training::interrupt;

const SECTION: &str = r#"
[anatomy]
pretrained = "timm/resnet18.a1_in1k"
sources = [
  { name = "outlined", reader = "wingspan", terms = "Credit the outlines." },
  { name = "iu-xray", reader = "studies", max_adults = 4 },
  { name = "young", reader = "children" },
  { name = "others", reader = "not_chest" },
]
unseen_parts = ["knee"]
examples_per_epoch = 16
rounds = [
  { epochs = 1, batch_size = 8, learning_rate = 1e-3, weight_decay = 0.0 },
  { epochs = 3, batch_size = 8, learning_rate = 1e-3, weight_decay = 0.0 },
]
"#;

fn write_sources(data: &Path) {
    let chest = composite();
    let save = |name: String, image: &GrayImage| {
        let path = data.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        image.save(path).unwrap();
    };
    for index in 0..6 {
        let image = corpus::film(&chest, index);
        for name in ["outlined/png/1.2.", "young/person", "others/hand_", "others/knee_"] {
            save(format!("{name}{index}.png"), &image);
        }
        for (name, columns) in [("right_lung", 30..90), ("heart", 90..150), ("left_lung", 150..200)]
        {
            let inside = |x, y| Luma([u8::from(columns.contains(&x) && (40..170).contains(&y))]);
            let mask = GrayImage::from_fn(image.width(), image.height(), inside);
            save(format!("outlined/mask/{name}/1.2.{index}.png"), &mask);
        }
    }
}

#[test]
#[ignore = "needs the Python peers and pretrained weights"]
fn the_anatomy_network_trains_in_rounds_that_resume_and_becomes_the_bundles_gate() {
    let base = in_repository("models/default.bundle");
    let folder =
        workspace(&format!("seed = 1\nsources = ['iu']\ncarry_over.bundle = {base:?}\n{SECTION}"));
    let path = |name: &str| folder.path().join(name);
    write_sources(&path("data"));

    run(&mut train(&folder, "--out whole")).expect_code(0);
    interrupt(
        &mut train(&folder, "--out run"),
        &path("run/anatomy/round-2/checkpoint.safetensors"),
    );
    let log = run(&mut train(&folder, "--out run")).expect_code(0).stderr;
    assert!(log.contains("anatomy: resuming after step"), "{log}");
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
    assert!(bundle.manifest.gate.anatomy.is_some());
    assert!(bundle.manifest.terms.ends_with("Credit the outlines."), "{}", bundle.manifest.terms);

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
