//! From a silent node's first study to an update that has earned its place, and its revocation.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;

use plainfilm_tests::binary;
use plainfilm_tests::hospital::{nudge, swap};
use plainfilm_tests::node::{Site, children, free_port, wait_for};
use serde_json::{Value, json};

const STUDIES: usize = 150;

#[test]
#[ignore = "needs the real data and the DICOM peers"]
fn real_data_proves_a_silent_node_and_each_of_its_updates() {
    let (ris, hl7_port) = (TcpListener::bind("127.0.0.1:0").unwrap(), free_port());
    let site = Site::enrolled(&format!(
        "silent = true\nsend_drafts = true\nquiet_seconds = 0\nhl7.port = {hl7_port}\n\
         [[destination]]\nname = 'ris'\nhl7 = '{}'",
        ris.local_addr().unwrap()
    ));
    site.write_iu_hospital(STUDIES);
    site.add_user("ada", "Reader");

    // Reports come before their images and after them, and the node is killed after each step.
    site.plainfilm("reports import reports.csv --config node.toml").expect_code(0);
    let steps: [&dyn Fn(); 3] =
        [&|| site.send_messages("oru", hl7_port), &|| site.send_folder("films"), &|| {
            site.send_folder("sr")
        }];
    for step in steps {
        let _killed = site.serve("");
        step();
    }
    let node = site.serve("");
    let is_drafted =
        || site.query::<i64>("SELECT count(*) FROM studies WHERE due IS NOT NULL") == 0;
    wait_for("the drafts", || is_drafted().then_some(()));
    let agreement = site.agreement();
    assert!(
        agreement["studies"].as_u64().unwrap() >= STUDIES as u64 - 5,
        "{}",
        agreement["reports"]
    );
    assert!(site.assert_agreement_is_evals(&agreement) >= 8);
    for (by, groups) in [("unit", 3), ("sex", 2), ("age", 4), ("month", 6), ("release", 1)] {
        let all = agreement["by"][by].as_object().unwrap();
        let studies: u64 = all.values().filter_map(|group| group["studies"].as_u64()).sum();
        assert_eq!((all.len(), json!(studies)), (groups, agreement["studies"].clone()), "{by}");
    }
    assert_eq!(
        (&agreement["drift"], &agreement["signed_here"]["studies"]),
        (&json!([]), &json!(0))
    );
    assert_eq!(site.log_in("ada").get("/api/studies"), json!([]));

    // The first comparison is killed at its work.
    site.publish_deciding("swapped", |it| swap(it, ["cardiomegaly", "lung_lesion"]));
    let update = "update --data-dir store/data --from repo --config node.toml";
    let killed = site.spawn(&mut binary("plainfilm", update), "update.log");
    let is_reading = |child: &u32| {
        fs::read_to_string(format!("/proc/{child}/cmdline"))
            .is_ok_and(|line| line.contains("analyse"))
    };
    wait_for("the comparison", || children(&killed).into_iter().find(is_reading));
    drop(killed);
    let refusal = site.update("--from repo").expect_code(1).stderr;
    assert!(
        refusal.contains("clearly worse") && refusal.contains("at cardiomegaly (its AUROC"),
        "{refusal}"
    );
    assert_eq!(site.update("--from repo").expect_code(1).stderr, refusal);
    assert_eq!(
        (&site.status()["release"], &site.status()["refusal_kind"]),
        (&Value::Null, &json!("worse"))
    );

    site.publish_deciding("equal", nudge);
    site.update("--from repo").expect_code(0);
    wait_for("the new model", || site.log().contains("model equal is now in use").then_some(()));
    site.make(json!({"later": {}}));
    site.send("later");
    let last = "SELECT coalesce(max(content ->> '$.record.model'), '') FROM revisions JOIN studies
                ON study = id AND number = revision WHERE id = (SELECT max(id) FROM studies)";
    wait_for("its draft", || (site.query::<String>(last) == "equal").then_some(()));
    site.host("rollout 2 --revoke").expect_code(0);
    // The newest release that stands is the one that was refused.
    site.update("--from repo").expect_code(1);
    let base = site.status()["model"].as_str().unwrap().to_owned();
    wait_for("the old model's draft", || (site.query::<String>(last) == base).then_some(()));
    assert_eq!(site.agreement()["findings"], agreement["findings"]);

    // What was drafted in silence stays off the list, and unsent, once the node speaks.
    drop(node);
    let settings = fs::read_to_string(site.path("node.toml")).unwrap();
    site.write("node.toml", settings.replace("silent = true", ""));
    let _node = site.serve("");
    assert_eq!(site.log_in("ada").get("/api/studies"), json!([]));
    assert_eq!(site.query::<i64>("SELECT count(*) FROM deliveries"), 0);
    ris.set_nonblocking(true).unwrap();
    assert_eq!(ris.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert!(!site.log().contains("IU") && !site.get("/metrics").1.contains("IU"));
}
