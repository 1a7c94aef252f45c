//! Our backbones against the libraries whose weights they load.

use std::path::Path;
use std::process::Command;

use plainfilm_host::layers::Torch;
use plainfilm_host::networks::dinov2::Dinov2;
use plainfilm_host::networks::efficientnet::EfficientNet;
use plainfilm_host::networks::hub;
use tch::{Device, Kind, Tensor};

/// Ripples, at about the size of a standardised image's values.
fn image() -> Tensor {
    let line = Tensor::linspace(0.0, 1.0, 224, (Kind::Float, Device::Cpu));
    let (x, y) = (line.view([1, 1, 1, -1]), line.view([1, 1, -1, 1]));
    (x.square() * 60.0 + &y * 9.0).sin() + (y * 23.0).cos()
}

fn assert_equals_peers(ours: &Tensor, library: &str, model: &str) {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["image.npy", "features.npy"].map(|name| folder.path().join(name));
    image().write_npy(&input).unwrap();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/peers/backbones.py");
    let python =
        std::env::var_os("PLAINFILM_PYTHON").expect("PLAINFILM_PYTHON names the interpreter");
    let mut command = Command::new(python);
    // Cargo points this at its own folders, and the peer has its own libtorch.
    command
        .env_remove("LD_LIBRARY_PATH")
        .arg(script)
        .args([library, model])
        .args([&input, &output]);
    let result = command.output().unwrap();
    assert!(result.status.success(), "{}", String::from_utf8_lossy(&result.stderr));

    let theirs = Tensor::read_npy(output).unwrap();
    assert_eq!(ours.size(), theirs.size());
    let gap = ((ours - &theirs).abs().max() / theirs.abs().max()).double_value(&[]);
    assert!(gap < 1e-4, "{model} is off by {gap} of its peak");
}

#[test]
#[ignore = "needs the Python peers"]
fn efficientnet_features_equal_timms() {
    for (network, model) in [
        (EfficientNet::B0, "timm/efficientnet_b0.ra_in1k"),
        (EfficientNet::B4, "timm/efficientnet_b4.ra2_in1k"),
    ] {
        let weights =
            EfficientNet::pretrained(&hub::weights_file(model).unwrap(), Device::Cpu).unwrap();
        let ours = network.features(&Torch::inference(&weights), &image());
        weights.check().unwrap();
        assert_equals_peers(&ours, "timm", model);
    }
}

#[test]
#[ignore = "needs the Python peers"]
fn dinov2_features_equal_transformers() {
    let model = "facebook/dinov2-small";
    let network = Dinov2::pretrained(&hub::weights_file(model).unwrap(), Device::Cpu).unwrap();
    let last_layer = network.features(&image()).unwrap().chunk(2, -1).remove(1);
    assert_equals_peers(&last_layer.flatten(1, 2), "transformers", model);
}
