use std::fs;
use std::io::Write;
use std::process::Command;

use plainfilm_tests::binary;
use plainfilm_tests::node::Site;

use super::{head, mock_server, whole_file};

/// It is offered release 1, and has not fetched it.
fn offered() -> Site {
    let site = Site::enrolled("");
    site.publish("one", "");
    site
}

#[track_caller]
fn assert_refused(site: &Site, from: &str, cause: &str) {
    let before = site.status()["release"].clone();
    let error = site.update(&format!("--from {from}")).expect_code(1).stderr;
    assert!(error.contains(cause), "{error}");
    let status = site.status();
    assert!(
        status["release"] == before && status["last_outcome"].as_str().unwrap().contains(cause)
    );
}

fn update_at(site: &Site, offset: &str) -> plainfilm_tests::Finished {
    let update = binary("plainfilm", "update --data-dir store/data --from repo");
    site.run(
        Command::new("faketime")
            .args(["-f", offset])
            .arg(update.get_program())
            .args(update.get_args()),
    )
}

#[test]
fn a_changed_bundle() {
    let site = offered();
    let original = fs::read(site.target(1)).unwrap();
    site.write_bundle("two", |_| {});
    fs::copy(site.path("new.bundle"), site.target(1)).unwrap();
    assert_refused(&site, "repo", "not the one that was signed");
    assert!(site.files_in("store/data/models").is_empty());
    fs::write(site.target(1), original).unwrap();
    site.update("--from repo").expect_code(0);
    assert_eq!(site.status()["model"], "one");
}

#[test]
fn a_strangers_key() {
    let (site, stranger) = (Site::enrolled(""), offered());
    let theirs = stranger.path("repo").display().to_string();
    assert_refused(
        &site,
        &format!("{theirs} --root {theirs}/root.json"),
        "not signed by a key that this box trusts",
    );
    stranger.host("keys rotate").expect_code(0);
    assert_refused(&site, &theirs, "root is not signed");

    // Nor does the publisher sign what somebody else has put in its repository.
    site.copy(&theirs, "repo");
    assert!(site.host("renew").expect_code(1).stderr.contains("not signed by these keys"));
    site.update("--from repo --root repo/root.json --replace-root").expect_code(0);
    assert_eq!(site.status()["release"], 1);
}

#[test]
fn a_replayed_repository() {
    let site = offered();
    site.copy("repo", "old");
    site.host("rollout 1 --halt").expect_code(0);
    site.update("--from repo").expect_code(0);
    assert_refused(&site, "old", "older than one that this box has seen");
}

#[test]
#[ignore = "needs faketime"]
fn a_frozen_timestamp_or_a_wrong_clock() {
    let site = offered();
    assert!(update_at(&site, "+31d").expect_code(1).stderr.contains("timestamp has expired"));
    assert!(update_at(&site, "-9y").expect_code(1).stderr.contains("set the clock"));
    assert!(site.status()["release"].is_null());
    site.host("renew --valid-days 40").expect_code(0);
    assert!(update_at(&site, "+31d").expect_code(0).stdout.contains("installed release 1"));
    // A clock that ran ahead leaves nothing behind.
    site.update("--from repo").expect_code(0);
}

#[test]
fn mixed_metadata() {
    let site = offered();
    site.host("rollout 1 --halt").expect_code(0);
    for role in ["targets", "snapshot"] {
        site.copy("repo", "mixed");
        let file = |version: u32| site.path(&format!("mixed/metadata/{version}.{role}.json"));
        fs::copy(file(2), file(3)).unwrap();
        assert_refused(&site, "mixed", &format!("metadata/3.{role}.json is "));
    }
}

#[test]
fn an_endless_download() {
    let site = offered();
    for (endless, cause) in [
        (".bundle", "longer than the one that was signed"),
        ("timestamp.json", "longer than it may be"),
    ] {
        let repo = site.path("repo");
        let url = mock_server(move |path, stream| {
            let _ = stream.write_all(&if path.ends_with(endless) {
                head(200, None)
            } else {
                whole_file(repo.join(path))
            });
            while path.ends_with(endless) && stream.write_all(&[b' '; 1 << 16]).is_ok() {}
        });
        assert_refused(&site, &url, cause);
    }
}

#[test]
fn a_revoked_key() {
    let site = Site::enrolled("");
    site.copy("keys", "stolen");
    site.copy("repo", "forged");
    site.write_bundle("forged", |_| {});
    for command in ["publish new.bundle", "rollout 1 --share 100"] {
        site.run(&mut binary("plainfilm-host", &format!("{command} --keys stolen --repo forged")))
            .expect_code(0);
    }
    site.update("--from forged").expect_code(0);
    site.host("keys rotate targets snapshot timestamp").expect_code(0);
    site.update("--from repo").expect_code(0);
    assert!(site.status()["release"].is_null());
    assert_refused(&site, "forged", "not signed by a key that this box trusts");
}

#[test]
fn a_signed_bundle_that_fails_its_known_answers() {
    let site = Site::enrolled("");
    site.write_bundle("wrong", |bundle| {
        bundle.manifest.known_answer.probabilities.values_mut().take(1).for_each(|it| *it += 0.02)
    });
    assert!(site.host("publish new.bundle").expect_code(1).stderr.contains("known answers"));
    site.host("publish new.bundle --force").expect_code(0);
    assert_refused(&site, "repo", "does not give its known answers");
    fs::remove_file(site.target(1)).unwrap();
    assert_refused(&site, "repo", "is not tried again");
    site.publish("right", "");
    site.update("--from repo").expect_code(0);
    assert_eq!(site.status()["model"], "right");
}

/// Our own publisher cannot write one, so the reference library signs it.
#[test]
#[ignore = "needs the Python peers"]
fn a_format_that_is_too_new() {
    let site = offered();
    site.run(plainfilm_tests::peer("tuf_resign.py").args(["repo", "keys", "bundle_format", "99"]))
        .expect_code(0);
    assert_refused(&site, "repo", "too new for this program");
    assert_eq!(site.status()["rejected"], serde_json::json!([]));
}
