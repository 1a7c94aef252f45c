//! A lost database, damaged images, backups and wrong clocks.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use plainfilm_tests::binary;
use plainfilm_tests::node::{Archive, Process, Site, tool, wait_for};
use serde_json::{Value, json};

const DATABASE: &str = "store/data/studies.sqlite";

fn with_studies(settings: &str, names: &str) -> (Site, Process) {
    let site = Site::new(settings);
    site.make(names.split(' ').map(|name| (name.to_owned(), json!({}))).collect());
    let node = site.serve("");
    site.send(names);
    site.settled(names.split(' ').count());
    (site, node)
}

/// The clock follows the file `time{time}`. The library is preloaded by hand, since `faketime` would
/// put a process between the test and the node.
fn with_clock(site: &Site, time: &str, mut command: Command) -> Command {
    let library = site.run(&mut tool("faketime -f +0 printenv LD_PRELOAD")).expect_code(0).stdout;
    let file = format!("time{time}");
    site.write(&file, time);
    command.env("LD_PRELOAD", library.trim()).env("FAKETIME_TIMESTAMP_FILE", site.path(&file));
    command.env("FAKETIME_CACHE_DURATION", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    command
}

fn file_of(study: &Value) -> PathBuf {
    study["files"][0].as_str().unwrap().into()
}

fn remove_database(site: &Site) {
    for ending in ["", "-wal", "-shm"] {
        let _ = fs::remove_file(site.path(&format!("{DATABASE}{ending}")));
    }
}

#[test]
#[ignore = "needs the DICOM peers"]
fn a_lost_database_stops_the_node_and_a_backup_brings_the_studies_back() {
    let (site, node) = with_studies("", "a b");
    site.make(json!({"c": {}, "d": {}, "e": {}}));
    site.sign(1, "Reader");
    let (before, token) = (site.studies(), fs::read(site.path("store/data/stow-token")).unwrap());
    assert_eq!(
        site.plainfilm("backup --out backup").expect_code(0).stdout,
        "backed up 2 studies and 2 images\n"
    );
    for (folder, cause) in
        [("backup", "not an empty folder"), ("store/data/copy", "inside the data folder")]
    {
        assert!(
            site.plainfilm(&format!("backup --out {folder}")).expect_code(1).stderr.contains(cause)
        );
    }
    site.send("c d");
    let images =
        || site.run(&mut tool("find store/data/images -type f -exec sha256sum {} +")).stdout;
    let stored = images();

    remove_database(&site);
    assert!(site.storescu("-R", "e").contains("OutOfResources"));
    let (status, health) = site.get("/health");
    assert!(status == 503 && health.contains("deleted, emptied or replaced"), "{health}");
    drop(node);
    let older = fs::read(site.path("backup/studies.sqlite")).unwrap();
    for (content, cause) in [
        (None, "is missing or empty"),
        (Some(&b""[..]), "is missing or empty"),
        (Some(&[0; 8192]), "is damaged"),
        (Some(&older), "is older than images/"),
    ] {
        remove_database(&site);
        content.inspect(|content| site.write(DATABASE, content));
        let error = site.run(&mut site.serve_command("")).expect_code(1).stderr;
        assert!(error.contains(cause) && error.contains("Restore a backup"), "{error}");
        site.plainfilm("verify").expect_code(1);
    }
    assert_eq!(images(), stored);

    // As the message says.
    fs::rename(site.path("store/data"), site.path("lost")).unwrap();
    // A command that fails leaves no store behind.
    for command in ["studies 5", "update", "status --config missing.toml", "user add ada"] {
        site.plainfilm(command).expect_code(1);
    }
    assert!(site.plainfilm("verify").expect_code(1).stderr.contains("there is no study store"));
    site.run(&mut tool("cp -a backup store/data")).expect_code(0);
    site.plainfilm("verify").expect_code(0);
    assert_eq!(
        (site.studies(), fs::read(site.path("store/data/stow-token")).unwrap()),
        (before.clone(), token)
    );
    site.run(&mut tool("cp -r lost/images inbox")).expect_code(0);
    site.configure("watch = { folder = 'inbox', settle_seconds = 0 }");
    let _node = site.serve("");
    assert_eq!(site.settled(4)[..2], before);
    site.plainfilm("confirm-restore --name Admin").expect_code(0);
    site.sign(2, "Reader");

    // A file whose commit never came is in the next image's way.
    site.write("store/data/images/0/5.dcm", "unacknowledged");
    site.send("e");
    let aside = site.files_in("store/data/unfiled");
    assert_eq!(fs::read(&aside[0]).unwrap(), b"unacknowledged");
    assert!(site.plainfilm("verify").expect_code(0).stdout.contains("holds 1 images"));
}

#[test]
#[ignore = "needs the DICOM peers"]
fn a_damaged_image_is_flagged_and_stops_the_signature_until_it_is_sent_again() {
    let (site, _node) = with_studies("", "missing short zeroed rotten");
    (1..=4).for_each(|study| site.answer_all(study, "Reader"));
    let files: Vec<_> = site.studies().iter().map(file_of).collect();
    let [short, zeroed, mut rotten] = [1, 2, 3].map(|at| fs::read(&files[at]).unwrap());
    fs::remove_file(&files[0]).unwrap();
    fs::write(&files[1], &short[..short.len() / 2]).unwrap();
    fs::write(&files[2], vec![0; zeroed.len()]).unwrap();
    // Nothing but its content tells of this one.
    let time = fs::metadata(&files[3]).unwrap().modified().unwrap();
    *rotten.last_mut().unwrap() ^= 1;
    fs::write(&files[3], rotten).unwrap();
    fs::File::open(&files[3]).unwrap().set_modified(time).unwrap();

    wait_for("the node to notice", || {
        site.get("/metrics").1.contains("studies_flagged 3").then_some(())
    });
    let sign = |study| site.plainfilm(&format!("sign {study} --revision 2 --name Reader"));
    for study in 1..=4 {
        assert!(sign(study).expect_code(1).stderr.contains("missing or damaged"));
    }
    assert!(
        site.studies().iter().all(|study| study["flags"][0].as_str().unwrap().contains("damaged"))
    );
    assert!(site.plainfilm("status").stdout.contains("4 stored images are missing or damaged"));
    assert!(site.plainfilm("verify").expect_code(1).stdout.ends_with("4 images: 4 faults\n"));
    assert_eq!(site.plainfilm("backup --out backup").expect_code(1).stderr.lines().count(), 4);

    site.send("missing short zeroed rotten");
    assert!(site.settled(4).iter().all(|study| study["flags"] == json!([])));
    site.plainfilm("verify").expect_code(0);
    (1..=4).for_each(|study| drop(sign(study).expect_code(0)));
}

#[test]
#[ignore = "needs the DICOM peers and faketime"]
fn a_wrong_clock_stops_signing_and_retention_but_not_intake() {
    let site = Site::new("retention.unsigned_days = 30");
    site.make(json!({"a": {}, "b": {}}));
    let at = |time: &str, command| with_clock(&site, time, command);
    let plainfilm_at = |time, line: &str| {
        site.run(&mut at(time, binary("plainfilm", &format!("{line} --data-dir store/data"))))
    };
    let (past, future) = ("@1970-01-02 00:00:00", "+40y");

    let node = site.started(&mut at(past, site.serve_command("")));
    site.send("a");
    assert!(site.settled(1)[0]["received"].as_str().unwrap().starts_with("1970"));
    let (status, health) = site.get("/health");
    assert!(status == 503 && health.contains("set the clock"), "{health}");
    site.answer_all(1, "Reader");
    for line in ["sign 1 --revision 2 --name Reader", "confirm-clock"] {
        assert!(plainfilm_at(past, line).expect_code(1).stderr.contains("the clock says 1970"));
    }
    drop(node);

    // Under a right clock the study is as young as it really is.
    let node = site.serve("");
    wait_for("a true date", || {
        (!site.studies()[0]["received"].as_str()?.starts_with("1970")).then_some(())
    });
    assert_eq!(site.get("/health").0, 200);
    drop(node);

    let node = site.started(&mut at(future, site.serve_command("")));
    wait_for("the fault", || site.log().contains("confirm-clock").then_some(()));
    site.send("b");
    site.settled(2);
    plainfilm_at(future, "sign 1 --revision 2 --name Reader").expect_code(1);
    drop(node);

    // A box that really lay unused for years.
    plainfilm_at(future, "confirm-clock").expect_code(0);
    let _node = site.started(&mut at(future, site.serve_command("")));
    assert_eq!(site.settled(1)[0]["study"], 2);
}

#[test]
#[ignore = "needs the DICOM peers and faketime"]
fn time_that_a_running_clock_skips_makes_no_study_older() {
    let site = Site::new("");
    site.make(json!({"a": {}}));
    let _node = site.started(&mut with_clock(&site, "+0", site.serve_command("")));
    site.send("a");
    site.settled(1);
    let is_young = || {
        site.query::<bool>(
            "SELECT last_received > unixepoch('now', '+59 days') * 1000 FROM studies",
        )
    };
    assert!(!is_young());
    site.write("time+0", "+60d");
    wait_for("the study to be dated anew", || is_young().then_some(()));
}

#[test]
#[ignore = "needs the DICOM peers"]
fn retention_takes_every_copy_but_leaves_a_critical_result_that_nobody_was_told_of() {
    let site = Site::new("");
    let archive = Archive::new(&site);
    let _orthanc = archive.start(&site);
    let other = |born| json!({"StudyInstanceUID": "1.2", "SOPInstanceUID": "1.3", "PatientBirthDate": born, "Modality": "CT"});
    site.make(json!({"critical": {}, "frontal": {"StudyInstanceUID": "1.2"}, "mistyped": other("19610302"), "mended": other("19610203")}));
    let node = site.serve(&format!("{} --quiet-seconds 600", archive.forward()));
    site.send("critical frontal mistyped mended");
    assert_eq!(site.settled(3)[2]["status"], "received");
    site.plainfilm("amend 1 pneumothorax=present --name Reader --config node.toml").expect_code(0);
    (1..=2).for_each(|study| site.sign(study, "Reader"));
    let is_delivered = |study: &Value| study["deliveries"][0]["delivered"] == true;
    wait_for("both reports", || site.studies()[..2].iter().all(is_delivered).then_some(()));
    drop(node);

    site.configure("retention = { delivered_days = 0, unsigned_days = 0 }");
    let _node = site.serve("");
    wait_for("retention", || site.log().contains("retention removed 2 studies").then_some(()));
    assert_eq!(site.settled(1)[0]["study"], 1);
    assert_eq!(site.files_in("store/data/images/0").len(), 1);
}
