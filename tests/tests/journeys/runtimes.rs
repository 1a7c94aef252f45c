//! The classifier's faster runtimes. On x86, f16 is emulated.

use plainfilm_models::Model;
use plainfilm_models::bundle::Bundle;
use plainfilm_models::reading::Calibration;
use plainfilm_tests::binary;
use plainfilm_tests::node::{Site, signal};
use serde_json::json;

/// Makes the site's model this many times as sensitive to its scores, and so to their rounding.
fn with_slope(site: &Site, factor: f32) -> Bundle<'static> {
    let mut bundle = Bundle::read(&site.path("own.bundle")).unwrap();
    // A sensitive model's known answers are all near zero, so that rounding leaves them alone.
    let calibration = Calibration { slope: factor, intercept: -10.0 * factor };
    bundle.manifest.decisions.rules.iter_mut().for_each(|rule| rule.calibration = calibration);
    bundle.manifest.known_answer = Model::new(bundle.clone()).sample_answer().unwrap();
    site.write("own.bundle", bundle.to_bytes());
    bundle
}

#[test]
fn a_runtime_is_used_only_if_it_would_make_the_drafts_of_f32() {
    let site = Site::new("");
    let draft_in = |runtime: &str| {
        let line = format!("draft --json --bundle own.bundle --runtime {runtime} chest.png");
        site.run(&mut binary("plainfilm", &line))
    };
    let refuses = |runtime: &str, cause: &str| {
        let refused = draft_in(runtime).expect_code(0);
        assert!(
            refused.stderr.contains(&format!("{runtime} is not used: {cause}")),
            "{}",
            refused.stderr
        );
        assert_eq!(refused.stdout, draft_in("f32").stdout);
    };

    let mut bundle = with_slope(&site, 0.05);
    let [exact, half] = ["f32", "F16"].map(|runtime| draft_in(runtime).expect_code(0));
    let [one, other] = [&exact, &half].map(|run| run.json().remove(0));
    let gap = one["abnormal_probability"].as_f64().unwrap()
        - other["abnormal_probability"].as_f64().unwrap();
    assert!((1e-7..0.01).contains(&gap.abs()), "{one}\n{other}");
    assert_eq!((&one["report"], &*half.stderr), (&other["report"], ""));
    refuses("cuda", "");
    let sample = site.run(&mut binary("plainfilm", "draft --sample --runtime cuda"));
    assert!(sample.expect_code(0).stderr.contains("cuda is not used"));
    assert!(draft_in("gpu").expect_code(2).stderr.contains("choose from f32, f16 and cuda"));

    bundle.manifest.known_answer.probabilities.values_mut().for_each(|it| *it += 0.2);
    site.write("own.bundle", bundle.to_bytes());
    refuses("f16", "it does not give the known answers");
    with_slope(&site, 3.0);
    refuses("f16", "it moves log-odds");
}

#[test]
#[ignore = "needs the DICOM peers"]
fn status_names_the_runtime_that_the_running_node_got() {
    let site = Site::new("");
    with_slope(&site, 0.05);
    let runtime =
        || site.plainfilm("status --json").expect_code(0).json().remove(0)["runtime"].take();
    site.make(json!({"chest": {}}));
    for (setting, in_use) in [("cuda", "f32"), ("f16", "f16")] {
        site.configure(&format!("runtime = '{setting}'"));
        let mut node = site.serve("");
        site.send("chest");
        assert_eq!((&site.settled(1)[0]["status"], runtime()), (&json!("drafted"), json!(in_use)));
        signal("TERM", node.0.id());
        node.0.wait().unwrap();
    }
    assert_eq!(runtime(), "f32", "without a node, the command's own settings count");
}
