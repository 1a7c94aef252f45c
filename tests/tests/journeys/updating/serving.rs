use std::fs;
use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use plainfilm_models::bundle::Bundle;
use plainfilm_models::findings::FindingId;
use plainfilm_tests::node::{Process, Site, children, signal, tool, wait_for};
use serde_json::{Value, json};

fn install(site: &Site, version: &str, change: impl FnOnce(&mut Bundle)) {
    site.write_bundle(version, change);
    site.host("publish new.bundle").expect_code(0);
    site.update("--from repo").expect_code(0);
}

fn wait_until_in_use(site: &Site, version: &str) {
    wait_for(version, || {
        site.log().contains(&format!("model {version} is now in use")).then_some(())
    });
}

fn rename_scoliosis(bundle: &mut Bundle) {
    let manifest = serde_json::to_string(&bundle.manifest).unwrap();
    let renamed = manifest
        .replace("\"id\":\"scoliosis\"", "\"id\":\"curve\"")
        .replace("\"finding\":\"scoliosis\"", "\"finding\":\"curve\"");
    bundle.manifest =
        serde_json::from_str(&renamed.replace("finding.scoliosis", "finding.curve")).unwrap();
    let known = &mut bundle.manifest.known_answer.probabilities;
    let probability = known.remove(&FindingId::of("scoliosis")).unwrap();
    known.insert(FindingId::of("curve"), probability);
    bundle.set_figures(bundle.manifest.metrics.clone());
}

fn models(studies: &[Value]) -> Vec<&str> {
    studies.iter().map(|study| study["model"].as_str().unwrap()).collect()
}

fn with_studies(names: &str) -> (Site, Process) {
    let site = Site::enrolled("quiet_seconds = 0");
    let file = |name: &str| {
        (name.to_owned(), json!({"StudyInstanceUID": format!("1.{}", name.as_bytes()[0])}))
    };
    site.make(names.split(' ').map(file).collect());
    let node = site.serve("");
    (site, node)
}

#[test]
#[ignore = "needs the DICOM peers"]
fn a_study_stays_with_its_model_even_when_the_findings_change() {
    let (site, node) = with_studies("a b b2 c");
    let amend = |line: &str| site.plainfilm(&format!("amend {line} --name Ada --config node.toml"));
    site.send("a");
    site.settled(1);
    amend("1 scoliosis=present").expect_code(0);
    install(&site, "one", |_| {});
    site.send("b");
    site.settled(2);
    install(&site, "two", rename_scoliosis);
    site.send("c b2");
    assert_eq!(models(&site.settled(3))[1..], ["one", "two"]);
    amend("2 scoliosis=present").expect_code(0);
    amend("3 curve=present").expect_code(0);
    site.sign(2, "Ada");

    // As when a new package brings another built-in model.
    drop(node);
    site.copy("new.bundle", "own.bundle");
    let _node = site.serve("");
    assert_eq!(site.studies()[0]["findings"]["scoliosis"]["state"], "present");
    assert!(amend("1 edema=present").expect_code(1).stderr.contains("draft it again"));
    let studies = site.settled(3);
    assert_eq!(models(&studies), ["two", "one", "two"]);
    assert!(studies[0]["notes"][0].as_str().unwrap().ends_with("findings: scoliosis=present."));
}

#[test]
#[ignore = "needs the DICOM peers"]
fn a_model_that_fails_its_trial_gives_way_to_the_last_good_one_for_good() {
    let (site, node) = with_studies("a b c d e f g h i j");
    install(&site, "good", |_| {});
    site.send("a b c d e");
    site.settled(5);
    assert!(site.status()["trial"].is_null());

    // Its known answers are right, since they do not pass the gate.
    site.write_bundle("blind", |bundle| bundle.manifest.gate.max_strangeness = [0.0; 2]);
    site.host("publish new.bundle").expect_code(0);
    assert!(site.update("--from repo").expect_code(1).stderr.contains("does not draft 5 of 5"));
    site.update("--from repo --accept 2").expect_code(0);
    site.send("f g h");
    let studies = site.settled(8);
    assert!(
        studies.iter().all(|study| study["status"] == "drafted" && study["model"] == "good"),
        "{studies:?}"
    );
    assert!(site.update("--from repo").expect_code(1).stderr.contains("refused 3 studies"));

    install(&site, "crashing", |_| {});
    wait_until_in_use(&site, "crashing");
    let child = children(&node)[0];
    signal("STOP", child);
    site.send("i");
    std::thread::sleep(Duration::from_millis(500));
    signal("ABRT", child);
    signal("CONT", child);
    assert_eq!(models(&site.settled(9))[8], "good");
    assert_eq!(site.status()["rejected"].as_array().unwrap().len(), 2);

    // As when its writer takes the node down, over and over.
    install(&site, "deadly", |_| {});
    wait_until_in_use(&site, "deadly");
    signal("STOP", children(&node)[0]);
    site.send("j");
    let database = rusqlite::Connection::open(site.path("store/data/studies.sqlite")).unwrap();
    let deaths = || -> i64 {
        database
            .query_row(
                "SELECT deployment ->> '$.installed[#-1].trial.unfinished' FROM node",
                [],
                |row| row.get(0),
            )
            .unwrap()
    };
    wait_for("the step", || (deaths() == 1).then_some(()));
    drop(node);
    database.execute("UPDATE node SET deployment = json_set(deployment, '$.installed[#-1].trial.unfinished', 2)", []).unwrap();
    database.execute("UPDATE studies SET due = NULL", []).unwrap();
    drop(site.serve(""));
    assert_eq!(deaths(), 2, "a start wipes no death out");
    database.execute_batch("UPDATE node SET deployment = json_set(deployment, '$.installed[#-1].trial.unfinished', 3); UPDATE studies SET due = 0 WHERE id = 10").unwrap();
    let node = site.serve("");
    assert_eq!(models(&site.settled(10))[9], "good");

    // A damaged file is not its release's fault, so that is fetched again.
    install(&site, "damaged", |_| {});
    drop(node);
    let is_newest =
        |path: &_| fs::read(path).unwrap() == fs::read(site.path("new.bundle")).unwrap();
    fs::write(site.files_in("store/data/models").into_iter().find(is_newest).unwrap(), "torn")
        .unwrap();
    let _node = site.serve("");
    assert!(site.get("/health").1.contains(r#""model":"good""#));
    assert!(site.update("--from repo").expect_code(0).stdout.contains("installed release 5"));
    install(&site, "good", |_| {});
    assert!(site.status()["trial"].is_null(), "it has proved itself before");
}

#[test]
#[ignore = "needs the DICOM peers"]
fn a_polling_node_loses_no_study_to_its_updates() {
    Site::enrolled("").update_under_load(4, |_, _| {});
}

#[test]
#[ignore = "needs the DICOM peers"]
fn it_drafts_without_its_panel_or_repository_and_feeds_the_watchdog_only_while_it_can() {
    let panel = "panel = { chip = 'no-chip', ready = { line = 1 }, sensor = { bus = 'no-bus', address = 0x48, max_celsius = 70 } }";
    let site = Site::enrolled(&format!("update.from = 'unplugged'\n{panel}"));
    site.make(json!({"first": {}, "second": {}}));
    let systemd = UnixDatagram::bind(site.path("notify")).unwrap();
    let heard = |seconds: u64| {
        systemd.set_read_timeout(Some(Duration::from_secs(seconds))).unwrap();
        let mut message = [0; 64];
        systemd
            .recv(&mut message)
            .ok()
            .map(|length| String::from_utf8_lossy(&message[..length]).trim().to_owned())
    };
    let (plain, mut serve) = (site.serve_command(""), tool("sh -c"));
    serve
        .args(["WATCHDOG_PID=$$ exec \"$@\"", "sh"])
        .arg(plain.get_program())
        .args(plain.get_args());
    serve.env("NOTIFY_SOCKET", site.path("notify")).env("WATCHDOG_USEC", "400000");
    let node = site.spawn(&mut serve, "node.log");
    assert_eq!(
        [(); 3].map(|()| heard(60).unwrap()),
        ["READY=1", "WATCHDOG_USEC=180000000", "WATCHDOG=1"]
    );
    site.send("first");
    assert_eq!(
        (site.settled(1)[0]["status"].as_str(), site.get("/health").0),
        (Some("drafted"), 200)
    );
    for line in ["front panel: line 1 of no-chip", "update: refused"] {
        wait_for(line, || site.log().contains(line).then_some(()));
    }

    let child = children(&node)[0];
    signal("STOP", child);
    site.send("second");
    wait_for("silence", || heard(2).is_none().then_some(()));
    signal("CONT", child);
    assert_eq!(heard(60).unwrap(), "WATCHDOG=1");
}
