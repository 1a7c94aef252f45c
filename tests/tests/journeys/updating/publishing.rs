use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use plainfilm_models::Model;
use plainfilm_models::bundle::Bundle;
use plainfilm_tests::node::{Site, free_port, signal, tool, wait_for_port};
use plainfilm_tests::{binary, peer};
use serde_json::{Value, json};

use super::{mock_server, whole_file};

#[test]
#[ignore = "needs nginx and the Python peers"]
fn nginx_serves_it_to_the_reference_client_and_a_broken_download_resumes() {
    let site = Site::enrolled("");
    site.copy("repo/root.json", "first-root.json");
    fs::create_dir(site.path("safe")).unwrap();
    for key in site.files_in("keys").iter().filter(|path| path.extension().unwrap() == "key") {
        assert_eq!(key.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        if key.file_name().unwrap().to_string_lossy().starts_with("root") {
            fs::rename(key, site.path("safe/any-name.key")).unwrap();
        }
    }
    site.publish("one", "");
    assert!(site.host("keys rotate targets").expect_code(1).stderr.contains("needs the root key"));
    site.run(&mut binary(
        "plainfilm-host",
        "keys rotate root targets --keys keys --keys safe --repo repo",
    ))
    .expect_code(0);
    site.host("renew").expect_code(0);

    let repo = site.path("repo");
    let flaky = mock_server(move |path, stream| {
        let answer = whole_file(repo.join(path));
        let length = answer.len() - if path.ends_with(".bundle") { 3_000_000 } else { 0 };
        let _ = stream.write_all(&answer[..length]);
    });
    assert!(site.update(&format!("--from {flaky}")).expect_code(1).stderr.contains("broke off"));

    let port = free_port();
    let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path nginx;"))
        .concat();
    site.write("nginx.conf", format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
         http {{ {temporary} access_log access.log; server {{ listen 127.0.0.1:{port}; root .; }} }}"
    ));
    let program = if fs::exists("/usr/sbin/nginx").unwrap() { "/usr/sbin/nginx" } else { "nginx" };
    let mut nginx = site.spawn(
        tool(&format!("{program} -e stderr -c nginx.conf -p")).arg(site.path("")),
        "nginx.log",
    );
    wait_for_port(port);
    let url = format!("http://127.0.0.1:{port}/repo");
    site.update(&format!("--from {url}")).expect_code(0);
    let seen = site
        .run(peer("tuf_client.py").args([&url, "first-root.json"]).env("no_proxy", "*"))
        .expect_code(0)
        .json();
    let digest = site.run(&mut tool("sha256sum new.bundle")).stdout;
    assert_eq!(seen, [json!({"release": 1, "sha256": digest[..64]})]);
    assert_eq!(site.status()["model"], "one");
    signal("QUIT", nginx.0.id());
    nginx.0.wait().unwrap();
    let log = fs::read_to_string(site.path("access.log")).unwrap();
    assert!(log.contains(" 206 3000000 "), "{log}");
}

#[test]
fn channels_and_shares_decide_who_is_offered_a_release() {
    let site = Site::enrolled("");
    site.publish("beta", "--channel Beta");
    site.publish("staged", "--share 0");
    site.update("--from repo").expect_code(0);
    assert!(site.status()["release"].is_null());
    site.update("--from repo --channel beta").expect_code(0);
    assert_eq!(site.status()["model"], "beta");

    // A box that is offered the release says that its bundle is missing, which is quicker than taking it.
    fs::remove_file(site.target(2)).unwrap();
    let offered = |options: &str| -> Vec<usize> {
        site.host(&format!("rollout 2 {options}")).expect_code(0);
        let is_offered = |number: &usize| {
            let line = format!("update --data-dir box-{number} --from repo --root repo/root.json");
            site.run(&mut binary("plainfilm", &line)).stderr.contains("lacks the bundle")
        };
        (0..32).filter(is_offered).collect()
    };
    let [some, more, all, none] =
        ["--share 40", "--share 60%", "--share 100", "--halt"].map(offered);
    assert!(
        (1..28).contains(&some.len()) && some.iter().all(|it| more.contains(it)),
        "{some:?} {more:?}"
    );
    assert_eq!([all.len(), none.len()], [32, 0]);
}

#[test]
fn a_clear_regression_is_refused_but_a_fleet_can_be_rolled_back() {
    let site = Site::enrolled("");
    let write_with_auroc = |version: &str, value: f64| {
        site.write_bundle(version, |bundle| {
            let mut metrics: Value = serde_json::from_str(&bundle.manifest.metrics).unwrap();
            metrics[0]["mean_auroc_of_five"] =
                json!({"value": value, "interval": [value - 0.04, value + 0.04]});
            bundle.manifest.metrics = metrics.to_string();
        });
    };
    write_with_auroc("old", 0.7);
    site.host("publish new.bundle").expect_code(0);
    site.copy("new.bundle", "old.bundle");
    write_with_auroc("better", 0.84);
    site.host("publish new.bundle").expect_code(0);
    write_with_auroc("worse", 0.78);
    let refusal = site.host("publish new.bundle").expect_code(1);
    assert!(
        refusal.stderr.contains("iu-xray (mean of five) is clearly worse"),
        "{}",
        refusal.stderr
    );
    assert!(
        refusal.stdout.contains("0.840 (0.80-0.88)       0.780 (0.74-0.82)"),
        "{}",
        refusal.stdout
    );

    site.update("--from repo").expect_code(0);
    site.host("publish old.bundle").expect_code(0);
    site.update("--from repo").expect_code(0);
    let state = || ["model", "release"].map(|key| site.status()[key].clone());
    assert_eq!(state(), [json!("old"), json!(3)]);
    site.plainfilm("rollback").expect_code(0);
    assert!(site.update("--from repo").expect_code(0).stdout.contains("rolled back here"));
    assert_eq!(state(), [json!("better"), json!(2)]);
    site.plainfilm("rollback").expect_code(0);
    assert!(state()[1].is_null());
    site.plainfilm("rollback").expect_code(1);
}

#[test]
fn figures_hold_only_for_their_own_graphs_and_a_release_needs_a_version() {
    let site = Site::enrolled("");
    site.publish("one", "");
    let changes: [fn(&mut Bundle); 3] = [
        |bundle| bundle.manifest.decisions.rules.swap(0, 1),
        |bundle| change_weights(bundle, "gate"),
        |bundle| change_weights(bundle, "classifier"),
    ];
    for change in changes {
        site.write_bundle("changed", |bundle| {
            change(bundle);
            let Bundle { manifest, graphs } = bundle.clone();
            let graphs = graphs.into_iter().map(|(name, it)| (name, it.into_owned().into()));
            let model = Model::new(Bundle { manifest, graphs: graphs.collect() });
            bundle.manifest.known_answer = model.sample_answer().unwrap();
        });
        let refusal = site.host("publish new.bundle").expect_code(1).stderr;
        assert!(refusal.ends_with("measures them again. --force overrides this\n"), "{refusal}");
    }
    site.host("publish new.bundle --force").expect_code(0);

    site.write_bundle("unreleased", |_| {});
    let refusal = site.host("publish new.bundle").expect_code(1);
    assert!(refusal.stderr.contains("give it a real one with --model-version"));
    assert!(refusal.stdout.contains("one (release 1)"), "the forced one is no yardstick");
    site.host("publish new.bundle --model-version 2.0").expect_code(0);
    assert!(site.update("--from repo").expect_code(0).stdout.contains("release 3, model 2.0"));
}

/// The last bit of a byte among its weights.
fn change_weights(bundle: &mut Bundle, graph: &str) {
    let (_, onnx) = bundle.graphs.iter_mut().find(|(name, _)| name == graph).unwrap();
    let is_varied = |bytes: &[u8]| BTreeSet::from_iter(bytes).len() > 140;
    let (block, _) = onnx.chunks(1024).enumerate().filter(|it| is_varied(it.1)).nth(50).unwrap();
    onnx.to_mut()[1024 * block + 512] ^= 1;
}

#[test]
fn a_restored_or_lost_repository_goes_on_from_what_the_keys_last_signed() {
    let site = Site::enrolled("");
    site.copy("repo", "backup");
    site.publish("one", "");
    site.update("--from repo").expect_code(0);
    site.copy("backup", "repo");
    site.publish("two", "");
    assert!(site.update("--from repo").expect_code(0).stdout.contains("release 2, model two"));

    fs::create_dir(site.path("cron")).unwrap();
    site.run(tool("sh -c").arg("cp keys/root.json keys/timestamp-* cron")).expect_code(0);
    site.host("keys rotate targets").expect_code(0);
    site.run(&mut binary("plainfilm-host", "renew --keys cron --repo repo")).expect_code(0);
    fs::remove_dir_all(site.path("repo/metadata")).unwrap();
    assert!(site.host("renew").expect_code(0).stderr.contains("targets/ lacks release-1.bundle"));
    assert_eq!(site.update("--from repo").expect_code(0).stdout, "up to date\n");
    let inside =
        site.run(&mut binary("plainfilm-host", "keys new --keys other/keys --repo cron/../other"));
    assert!(inside.expect_code(1).stderr.contains("would be served"));
}
