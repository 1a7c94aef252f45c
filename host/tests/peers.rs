//! Our networks and metrics against the libraries that define them.

use std::path::Path;
use std::process::Command;

use plainfilm_host::layers::Torch;
use plainfilm_host::metrics::overlap::{References, bleu, rouge_l};
use plainfilm_host::networks::bert::Bert;
use plainfilm_host::networks::dinov2::Dinov2;
use plainfilm_host::networks::efficientnet::EfficientNet;
use plainfilm_host::networks::hub;
use plainfilm_host::networks::reconstructor::{Reconstructor, ReconstructorConfig};
use plainfilm_host::networks::resnet::ResNet;
use plainfilm_models::findings::Scheme;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tch::{Device, Kind, Tensor};

/// Ripples, at about the size of a standardised image's values.
fn image() -> Tensor {
    let line = Tensor::linspace(0.0, 1.0, 224, (Kind::Float, Device::Cpu));
    let (x, y) = (line.view([1, 1, 1, -1]), line.view([1, 1, -1, 1]));
    (x.square() * 60.0 + &y * 9.0).sin() + (y * 23.0).cos()
}

/// Runs one of the scripts in `tests/peers`, and gives what it printed.
fn peer(script: &str, arguments: &[&str]) -> Vec<u8> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/peers").join(script);
    let python =
        std::env::var_os("PLAINFILM_PYTHON").expect("PLAINFILM_PYTHON names the interpreter");
    // Cargo points this at its own folders, and the peer has its own libtorch.
    let result = Command::new(python)
        .env_remove("LD_LIBRARY_PATH")
        .arg(script)
        .args(arguments)
        .output()
        .unwrap();
    assert!(result.status.success(), "{}", String::from_utf8_lossy(&result.stderr));
    result.stdout
}

fn assert_equals_saved(ours: &Tensor, file: &Path, model: &str) {
    let theirs = Tensor::read_npy(file).unwrap();
    assert_eq!(ours.size(), theirs.size());
    let gap = ((ours - &theirs).abs().max() / theirs.abs().max()).double_value(&[]);
    assert!(gap < 1e-4, "{model} is off by {gap} of its peak");
}

fn assert_equals_peers(ours: &Tensor, library: &str, model: &str) {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["image.npy", "features.npy"].map(|name| folder.path().join(name));
    image().write_npy(&input).unwrap();
    peer("backbones.py", &[library, model, input.to_str().unwrap(), output.to_str().unwrap()]);
    assert_equals_saved(ours, &output, model);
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
        let l = Torch::inference(&weights);
        let ours = network.widened(&l, "", &network.last_stage(&l, "", &image()));
        weights.check().unwrap();
        assert_equals_peers(&ours, "timm", model);
    }
}

#[test]
#[ignore = "needs the Python peers"]
fn resnet_features_equal_timms() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().to_str().unwrap();
    peer("resnet.py", &[model]);
    let weights = ResNet::pretrained(&hub::weights_file(model).unwrap(), Device::Cpu).unwrap();
    let ours = ResNet::features(&Torch::inference(&weights), &image());
    weights.check().unwrap();
    assert_equals_peers(&ours, "timm", model);
}

#[test]
#[ignore = "needs the Python peers"]
fn dinov2_features_equal_transformers() {
    // Meta's two sizes, and a random one that differs from them in all that a config can choose.
    let folder = tempfile::tempdir().unwrap();
    let unusual = folder.path().to_str().unwrap();
    peer("dinov2.py", &[unusual]);
    for model in ["facebook/dinov2-small", "facebook/dinov2-base", unusual] {
        let (network, weights) = Dinov2::pretrained(model, Device::Cpu).unwrap();
        let features = network.features(&Torch::inference(&weights), &image()).unwrap();
        let last_layer = features.chunk(2, -1).remove(1);
        assert_equals_peers(&last_layer.flatten(1, 2), "transformers", model);
    }
}

#[test]
#[ignore = "needs the Python peers"]
fn berts_tokens_equal_transformers() {
    let texts = ["No pneumothorax.", "A 1.5 cm left-sided hydropneumothorax, XXXX (can't be ☃)."];
    for model in ["google/bert_uncased_L-2_H-128_A-2", "google-bert/bert-base-uncased"] {
        let (bert, vocabulary, weights) = Bert::pretrained(model, Device::Cpu).unwrap();
        let network = Reconstructor::new(
            &ReconstructorConfig { bert, vocabulary },
            &Scheme::standard(),
            weights,
        )
        .unwrap();
        let (tokens, is_token) = network.tokens(&Torch::inference(&network.weights), &texts);
        network.weights.check().unwrap();
        let file = tempfile::NamedTempFile::with_suffix(".npy").unwrap();
        peer("text.py", &[&["bert", model, file.path().to_str().unwrap()], &texts[..]].concat());
        assert_equals_saved(&tokens.index(&[Some(is_token)]), file.path(), model);
    }
}

#[test]
#[ignore = "needs the Python peers"]
fn bleu_rouge_and_cider_equal_pycocoevalcaps() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    // Shorter than the references, then longer, since only the first is penalised.
    for longest in [12, 30] {
        let mut text = |longest| -> Vec<&str> {
            (0..rng.random_range(1..longest))
                .map(|_| ["no", "left", "edema", "."][rng.random_range(0..4)])
                .collect()
        };
        let texts: Vec<[Vec<&str>; 2]> = (0..40).map(|_| [text(longest), text(20)]).collect();
        let pairs: Vec<_> =
            texts.iter().map(|[text, reference]| (&text[..], &reference[..])).collect();
        let rouge =
            pairs.iter().map(|(text, reference)| rouge_l(text, reference)).sum::<f64>() / 40.0;

        let references = References::new(pairs.iter().map(|pair| pair.1));
        let cider =
            pairs.iter().map(|(text, reference)| references.cider(text, reference)).sum::<f64>()
                / 40.0;

        let joined: Vec<String> = texts.iter().flatten().map(|words| words.join(" ")).collect();
        let arguments: Vec<&str> =
            ["overlap"].into_iter().chain(joined.iter().map(String::as_str)).collect();
        let theirs: [f64; 6] = serde_json::from_slice(&peer("text.py", &arguments)).unwrap();
        for (ours, theirs) in bleu(&pairs).into_iter().chain([rouge, cider]).zip(theirs) {
            assert!(theirs > 0.0 && (ours - theirs).abs() < 1e-6, "{ours} is not {theirs}");
        }
    }
}
