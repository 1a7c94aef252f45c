use std::fs;

use plainfilm_models::bundle::Bundle;
use plainfilm_models::decision::Calibration;
use plainfilm_tests::{binary, default_bundle, draft, in_repository, run};
use proptest::prelude::any;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

fn default_bytes() -> Vec<u8> {
    fs::read(in_repository("models/default.bundle")).unwrap()
}

#[test]
fn the_default_bundle_is_small_and_comes_from_the_committed_recipe() {
    assert!(default_bytes().len() <= 25_000_000);
    assert_eq!(
        default_bundle().manifest.recipe,
        fs::read_to_string(in_repository("models/default.toml")).unwrap()
    );
    assert!(default_bundle().to_bytes() == default_bytes());
}

/// The fixture is model 2027.1.0 as format 1 held it, less its graphs, which the default model shares.
#[test]
fn a_bundle_of_format_1_still_drafts() {
    let mut old = Bundle::read(&in_repository("tests/fixtures/format-1.bundle")).unwrap();
    assert_eq!((old.manifest.model_version.as_str(), &old.manifest.timer), ("2027.1.0", &None));
    old.graphs = default_bundle().graphs;
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, old.to_bytes()).unwrap();
    assert_eq!(
        draft("--sample --bundle", [file.path()])[0]["report"],
        old.manifest.known_answer.report
    );
    let mut command = binary("plainfilm", "draft --sample --writer timer --bundle");
    assert!(run(command.arg(file.path())).expect_code(1).stderr.contains("it has no TIMER"));
}

#[test]
fn any_changed_or_missing_byte_is_noticed() {
    let bytes = default_bytes();
    let config = Config {
        cases: 60,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(
        &(any::<Index>(), 4..25_u32, 1..=255_u8),
        |(index, scale, flip)| {
            // Drawn on many scales, so that the header is hit as well as the graphs.
            let at = index.index(bytes.len().min(1 << scale));
            let mut changed = bytes.clone();
            changed[at] ^= flip;
            assert!(
                Bundle::parse(&changed).is_err() && Bundle::parse(&bytes[..at]).is_err(),
                "byte {at}"
            );
            Ok(())
        },
    );
    outcome.unwrap();
}

#[test]
fn a_bad_bundle_gets_one_line_with_its_name_and_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let changed = |at: usize| {
        let mut bytes = default_bytes();
        bytes[at] ^= 2;
        bytes
    };
    let mut wrong_answer = default_bundle();
    wrong_answer.manifest.known_answer.probabilities[0] += 0.1;
    let mut no_graph = default_bundle();
    no_graph.graphs[0].1 = b"not onnx".into();
    for (bytes, expected) in [
        (b"hello".to_vec(), "not a Plainfilm bundle"),
        (default_bytes()[..1_000_000].to_vec(), "the bundle is truncated"),
        (changed(8), "the bundle has format 0, and this release reads formats 1 to 2"),
        (changed(1_000_000), "graph does not match its hash"),
        (no_graph.to_bytes(), "cannot load the gate graph"),
        (wrong_answer.to_bytes(), "does not give its known answer"),
    ] {
        fs::write(folder.path().join("bad.bundle"), bytes).unwrap();
        let mut command = binary("plainfilm", "draft --sample --bundle bad.bundle");
        let error = run(command.current_dir(&folder)).expect_code(1).stderr;
        assert!(
            error.starts_with("plainfilm: bad.bundle: ") && error.contains(expected),
            "{error}"
        );
        assert_eq!(error.lines().count(), 1);
    }
}

#[test]
fn a_model_that_knows_no_normal_study_gives_no_probability_of_any_finding() {
    let (folder, mut bundle) = (tempfile::tempdir().unwrap(), default_bundle());
    bundle.manifest.decisions.abnormal = Calibration::NONE;
    let file = folder.path().join("narrow.bundle");
    fs::write(&file, bundle.to_bytes()).unwrap();
    let answer = draft("--sample --bundle", [file]).remove(0);
    assert!(answer["status"] == "drafted" && answer["abnormal_probability"].is_null(), "{answer}");
}
