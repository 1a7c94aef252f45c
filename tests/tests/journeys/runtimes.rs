//! The classifier's faster runtimes. On x86, f16 is emulated.

use plainfilm_tests::node::Site;
use plainfilm_tests::{Finished, binary, default_bundle, in_data, run};
use serde_json::json;

fn draft_in(runtime: &str, options: &str) -> Finished {
    let mut command = binary("plainfilm", &format!("draft --json --runtime {runtime} {options}"));
    run(command.arg(in_data("full-size/00000075_000.png")))
}

#[test]
#[ignore = "needs the real data"]
fn on_real_data_a_runtime_is_used_only_if_it_gives_the_known_answers() {
    let [exact, half] = ["f32", "F16"].map(|runtime| draft_in(runtime, "").expect_code(0));
    let [one, other] = [&exact, &half].map(|run| run.json().remove(0));
    let gap = |key: &str| (one[key].as_f64().unwrap() - other[key].as_f64().unwrap()).abs();
    assert!((1e-7..0.01).contains(&gap("abnormal_probability")), "{one}\n{other}");
    assert_eq!((&one["report"], &*half.stderr), (&other["report"], ""));

    let folder = tempfile::tempdir().unwrap();
    let (mut bundle, file) = (default_bundle(), folder.path().join("other.bundle"));
    bundle.manifest.known_answer.probabilities.values_mut().for_each(|it| *it += 0.2);
    std::fs::write(&file, bundle.to_bytes()).unwrap();
    for (runtime, options) in
        [("f16", format!("--bundle {}", file.display())), ("cuda", String::new())]
    {
        let refused = draft_in(runtime, &options).expect_code(0);
        assert!(refused.stderr.contains(&format!("{runtime} is not used")), "{}", refused.stderr);
        assert_eq!(refused.stdout, exact.stdout);
    }
    assert!(draft_in("gpu", "").expect_code(2).stderr.contains("choose from f32, f16 and cuda"));
}

#[test]
#[ignore = "needs the DICOM peers"]
fn the_node_takes_its_runtime_from_its_settings_and_status_names_the_one_in_use() {
    let score_and_runtime = |setting: &str| {
        let site = Site::new(&format!("runtime = '{setting}'"));
        site.make(json!({"film": {}}));
        let _node = site.serve("");
        site.send("film");
        let score = site.settled(1)[0]["abnormal_probability"].as_f64().unwrap();
        (score, site.plainfilm("status --json").expect_code(0).json().remove(0)["runtime"].take())
    };
    let [half, refused] = ["f16", "cuda"].map(score_and_runtime);
    assert_eq!([half.1, refused.1], ["f16", "f32"]);
    assert!((1e-7..0.01).contains(&(half.0 - refused.0).abs()));
}
