//! A real Prometheus, with the files of `device/monitoring`, and three boxes.

use std::collections::BTreeSet;
use std::fs;

use plainfilm_tests::node::{Site, curl, free_port, tool, wait_for};
use plainfilm_tests::{in_repository, run, run_with_input};
use serde_json::{Value, json};

fn shipped(name: &str) -> String {
    fs::read_to_string(in_repository("device/monitoring").join(name)).unwrap()
}

#[test]
#[ignore = "needs Prometheus"]
fn the_alerts_that_take_hours_fire_for_the_ill_box_alone() {
    run(tool("promtool test rules").arg(in_repository("tests/peers/alerts_test.yml")))
        .expect_code(0);
}

#[test]
#[ignore = "needs Prometheus and the DICOM peers"]
fn prometheus_sees_two_boxes_that_it_scrapes_and_one_that_only_sends() {
    let centre = Site::enrolled("");
    centre.publish("one", "");
    let request = "openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=all -keyout all.key -out all.pem \
                   -addext subjectAltName=IP:127.0.0.1,DNS:clinic.example.org";
    centre.run(&mut tool(request)).expect_code(0);
    let [repo, pem, key] =
        ["repo", "all.pem", "all.key"].map(|it| centre.path(it).display().to_string());
    let boxes = [("ward-1", "stable"), ("ward \"2\"", "stable"), ("clinic", "beta")].map(|(name, channel)| {
        let site = Site::new(&format!(
            "name = '{name}'\nupdate.from = '{repo}'\nhttp.tls = {{ certificate = '{pem}', key = '{key}' }}\n\
             destination = [{{ name = 'ris', hl7 = '127.0.0.1:{}' }}]",
            free_port()
        ));
        site.update(&format!("--root {repo}/root.json --channel {channel}")).expect_code(0);
        site
    });
    // The second is then shown a stranger's repository.
    let stranger = Site::enrolled("");
    let settings = fs::read_to_string(boxes[1].path("node.toml")).unwrap();
    boxes[1]
        .write("node.toml", settings.replace(&repo, &stranger.path("repo").display().to_string()));
    let [_first, _second, third] = boxes.each_ref().map(|site| site.serve(""));
    boxes[0].make(json!({"a": {}}));
    boxes[0].send("a");
    boxes[0].settled(1);

    let (port, address) = (free_port(), |at: usize| format!("127.0.0.1:{}", boxes[at].http_port));
    for name in ["prometheus.yml", "agent.yml", "web.yml", "alerts.yml"] {
        let own = shipped(name)
            .replace("60s", "1s")
            .replace("127.0.0.1:8080", &address(2))
            .replace("ward-1.example.org:8080", &address(0))
            .replace("ward-2.example.org:8080", &address(1))
            .replace("prometheus.example.org:9090", &format!("127.0.0.1:{port}"));
        centre.write(name, own);
    }
    for name in
        ["hospital.pem", "fleet.pem", "prometheus.pem", "prometheus.key", "agent.pem", "agent.key"]
    {
        centre.copy(&format!("all{}", &name[name.len() - 4..]), name);
    }
    let server = format!(
        "prometheus --config.file=prometheus.yml --web.config.file=web.yml --web.enable-remote-write-receiver --storage.tsdb.path=series --web.listen-address=127.0.0.1:{port}"
    );
    let agent = format!(
        "prometheus --enable-feature=agent --config.file=agent.yml --storage.agent.path=agent --web.listen-address=127.0.0.1:{}",
        free_port()
    );
    let _servers = [server, agent].map(|line| centre.spawn(&mut tool(&line), "prometheus.log"));
    let api = format!("https://127.0.0.1:{port}/api/v1/query");
    let query = |expression: &str| -> Option<Vec<Value>> {
        let form = format!("query={expression}");
        let options = ["--cacert", &pem, "--cert", &pem, "--key", &key, "--data-urlencode", &form];
        serde_json::from_str::<Value>(&curl(&options, &api).1).ok()?["data"]["result"]
            .as_array()
            .cloned()
    };
    let labels = |expression: &str, label: &str, count: usize| {
        let found = wait_for(expression, || query(expression).filter(|it| it.len() == count));
        let found = BTreeSet::from_iter(
            found.iter().map(|it| it["metric"][label].as_str().unwrap().to_owned()),
        );
        Vec::from_iter(found)
    };
    assert_eq!(labels("plainfilm_info", "box", 3), ["clinic", "ward \"2\"", "ward-1"]);
    assert_eq!(
        labels(
            "plainfilm_info{channel='beta'} and on (instance) plainfilm_release == 0",
            "instance",
            1
        ),
        ["clinic.example.org"]
    );
    assert_eq!(labels("plainfilm_trial_studies == 1", "instance", 1), [address(0)]);
    assert_eq!(
        labels("ALERTS{alertname='PlainfilmUpdateRefused', kind='untrusted'}", "instance", 1),
        [address(1)]
    );
    assert_eq!(labels("ALERTS{alertstate='firing'}", "alertname", 1), ["PlainfilmUpdateRefused"]);
    assert_ne!(
        curl(&["--cacert", &pem], &format!("{api}?query=up")).0,
        200,
        "without a certificate"
    );

    // Nothing reads a metric that a box does not have, and each panel has something to show.
    let exposed = curl(&["--cacert", &pem], &format!("https://{}/metrics", address(0))).1;
    run_with_input(&mut tool("promtool check metrics"), &exposed).expect_code(0);
    let texts = shipped("alerts.yml") + &shipped("dashboard.json");
    for word in texts
        .split(|it: char| !it.is_alphanumeric() && it != '_')
        .filter(|it| it.starts_with("plainfilm_"))
    {
        assert!(exposed.contains(&format!("# TYPE {word} ")), "{word}");
    }
    let dashboard: Value = serde_json::from_str(&shipped("dashboard.json")).unwrap();
    for target in dashboard["panels"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it["targets"].as_array().unwrap())
    {
        let expression = target["expr"].as_str().unwrap().replace("$instance", ".+");
        let needs_references = expression.contains("agreement") || expression.contains("drifting");
        wait_for(&expression, || {
            query(&expression).filter(|it| needs_references || !it.is_empty())
        });
    }

    drop(third);
    assert_eq!(
        labels("ALERTS{alertname='PlainfilmBoxDown'}", "instance", 1),
        ["clinic.example.org"]
    );
}
