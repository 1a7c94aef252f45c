//! The classifier's faster runtimes. On x86, f16 is emulated, with the same roundings.

use plainfilm_tests::{Finished, binary, default_bundle, in_data, run};

fn draft_in(runtime: &str, options: &str) -> Finished {
    let mut command = binary("plainfilm", &format!("draft --json {options}"));
    run(command.arg(in_data("full-size/00000075_000.png")).env("PLAINFILM_RUNTIME", runtime))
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
    bundle.manifest.known_answer.probabilities[0] += 0.2;
    std::fs::write(&file, bundle.to_bytes()).unwrap();
    for (runtime, options) in
        [("f16", format!("--bundle {}", file.display())), ("cuda", String::new())]
    {
        let refused = draft_in(runtime, &options).expect_code(0);
        assert!(refused.stderr.contains(&format!("{runtime} is not used")), "{}", refused.stderr);
        assert_eq!(refused.stdout, exact.stdout);
    }
    assert!(draft_in("gpu", "").expect_code(1).stderr.contains("choose from f32, f16 and cuda"));
}
