//! An update on a box with too few references to judge it.

use plainfilm_tests::hospital::nudge;
use plainfilm_tests::node::Site;
use serde_json::{Value, json};

use super::{asserting, send_studies};
use crate::updating::interrupting::{traced_update, writes};

const MANY: [&str; 6] =
    ["pneumothorax", "pleural_effusion", "cardiomegaly", "edema", "consolidation", "atelectasis"];

#[test]
#[ignore = "needs the DICOM peers and strace"]
fn a_grossly_other_model_waits_for_a_person_and_one_that_ran_before_does_not() {
    let site = Site::enrolled("limits.min_free_mib = 0");
    // With no studies there is nothing to compare.
    site.publish_deciding("loud", asserting(&MANY));
    site.update("--from repo").expect_code(0);
    assert!(site.status()["trial"].is_string());
    let node = site.serve("");
    send_studies(&site, [("A1", "P1")], json!({}));
    site.settled(1);
    drop(node);

    site.publish_deciding("quiet", asserting(&[]));
    site.copy("store", "before");
    let held = site.update("--from repo").expect_code(1).stderr;
    assert!(held.contains("differ grossly") && held.contains("update --accept 2"), "{held}");
    assert_eq!(
        (&site.status()["model"], &site.status()["refusal_kind"]),
        (&json!("loud"), &json!("held"))
    );

    // Killed at each step that makes something last, it comes to the same.
    site.copy("before", "store");
    let steps = writes(&site, 1).into_iter().filter(|(call, _)| call.contains("sync"));
    for (call, number) in steps {
        site.copy("before", "store");
        traced_update(&site, &["-e", &format!("inject={call}:signal=KILL:when={number}")]);
        assert_eq!(site.update("--from repo").expect_code(1).stderr, held, "{call} {number}");
    }

    assert!(site.update("--from repo --accept 1").expect_code(1).stderr.contains("not held back"));
    assert!(site.update("--from repo --accept 2").expect_code(0).stdout.contains("model quiet"));
    // A fleet is rolled back to a release, or to the model that it had before any.
    site.publish_deciding("loud.again", asserting(&MANY));
    site.update("--from repo").expect_code(0);
    site.publish("own", "--force");
    site.update("--from repo").expect_code(0);
    site.publish_deciding("recalibrated", nudge);
    site.update("--from repo").expect_code(0);
    let events = site.plainfilm("audit").json().into_iter().map(|mut entry| entry["event"].take());
    let of_holds = |event: &Value| event == "release held back" || event == "release accepted";
    assert_eq!(events.filter(of_holds).count(), 2);
}
