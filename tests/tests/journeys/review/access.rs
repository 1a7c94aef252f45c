use std::fs;

use plainfilm_tests::api::PASSWORD;
use plainfilm_tests::node::{Site, curl, tool, wait_for};
use plainfilm_tests::{binary, composite, in_repository, run_with_input};
use serde_json::{Value, json};

use super::{text, ward};

/// From the router's own source, so that none can be forgotten here.
fn routes() -> Vec<String> {
    let source = fs::read_to_string(in_repository("device/src/web/review/mod.rs")).unwrap();
    let paths = source.split(".route(").skip(1).filter_map(|rest| rest.split('"').nth(1));
    let guarded = paths
        .filter(|path| !["/login", "/login/{secret}", "/assets/{version}/{*file}"].contains(path));
    guarded
        .map(|path| path.replace("{study}", "1").replace("{image}", "1").replace("{refusal}", "1"))
        .collect()
}

#[test]
#[ignore = "needs the DICOM peers"]
fn every_route_needs_a_login_and_every_change_its_token() {
    let (site, _node) = ward("", json!({"chest": {}}));
    site.send("chest");
    let before = site.settled(1);
    let ada = site.log_in("ada");
    let with = |headers: Vec<(&'static str, String)>| {
        let mut client = site.client();
        client.headers = headers;
        client
    };
    let [cookie, token] = [0, 1].map(|at| ada.headers[at].clone());
    let logged_out = site.log_in("ada");
    logged_out.call("DELETE", "/api/login", Value::Null).json(200);
    let forged = with(vec![("cookie", format!("{}x", cookie.1)), token.clone()]);
    let edit = json!({"revision": 1, "change": {"rest_normal": true}});
    assert!(routes().len() > 12);
    for path in routes().iter().chain([&"/api/other".to_owned()]) {
        for method in ["GET", "POST", "PATCH", "DELETE"] {
            let body = || if method == "GET" { Value::Null } else { edit.clone() };
            for stranger in [&site.client(), &forged, &logged_out] {
                let reply = stranger.call(method, path, body());
                let is_turned_away =
                    reply.status == 401 || reply.header("location").starts_with("/login");
                assert!(
                    is_turned_away && reply.body.len() < 50,
                    "{method} {path}: {}",
                    reply.status
                );
                assert!(reply.header("content-security-policy").starts_with("default-src 'none'"));
            }
            let elsewhere = [("origin", "http://127.0.0.1:1"), ("sec-fetch-site", "same-site")]
                .map(|(name, value)| vec![cookie.clone(), token.clone(), (name, value.to_owned())]);
            let unproven =
                [vec![cookie.clone()], vec![cookie.clone(), logged_out.headers[1].clone()]];
            for headers in unproven.into_iter().chain(elsewhere).filter(|_| method != "GET") {
                assert_eq!(with(headers).call(method, path, body()).status, 403, "{method} {path}");
            }
        }
    }
    assert_eq!(site.studies(), before);
    let elsewhere = with(vec![("origin", "http://127.0.0.1:1".to_owned())]);
    assert_eq!(elsewhere.try_password("ada", PASSWORD).status, 403);

    assert_eq!(ada.get("/api/studies")[0]["patient_name"], "Quillfeather^Marigold");
    let pixels = ada.call("GET", "/api/studies/1/images/1", Value::Null);
    assert_eq!(
        (pixels.body.len(), pixels.header("cache-control")),
        (8 + 2 * composite().len(), "no-store")
    );
    assert_eq!(ada.call("GET", "/api/studies/2/images/1", Value::Null).status, 404);
    ada.settle_and_sign(1);
    let trail = site.plainfilm("audit");
    let by_ada = trail.json().into_iter().filter(|entry| entry["detail"]["user"] == "ada");
    assert_eq!(
        by_ada.map(|entry| text(&entry["event"]).to_owned()).collect::<Vec<_>>().join(", "),
        "user added, logged in, logged in, logged out, viewed worklist, viewed image, viewed, edited, signed"
    );
    assert!(!(trail.stdout + &site.log()).contains("Quill"));
}

#[test]
fn logins_are_earned_limited_and_ended() {
    let site = Site::new("");
    let node = site.serve("");
    let user = |line: &str, input: &str| {
        let mut command = binary("plainfilm", &format!("user {line} --data-dir store/data"));
        run_with_input(command.current_dir(&site.folder), input)
    };
    assert!(site.get("/login").1.contains("plainfilm user add"));
    assert!(user("add ada", "short\n").expect_code(1).stderr.contains("8 to 256"));
    site.add_user("ada", "Ada");
    site.add_user("bo", "Bo");
    assert!(user("add ADA", PASSWORD).expect_code(1).stderr.contains("already"));

    let reply = site.client().try_password("+Ada+", "correct ho\u{308}rse");
    assert!(
        reply.header("set-cookie").ends_with("; HttpOnly; SameSite=Strict"),
        "{}",
        reply.status
    );
    let guesses: Vec<u16> =
        (0..6).map(|_| site.client().try_password("bo", "guesswork").status).collect();
    assert_eq!(guesses, [401, 401, 401, 401, 401, 429]);
    assert_eq!(site.client().try_password("bo", PASSWORD).status, 429);
    assert_eq!(site.client().try_password("my-secret", "").status, 401);

    for ending in ["password ADA", "remove ada"] {
        let ada = site.log_in("ada");
        user(ending, PASSWORD).expect_code(0);
        assert_eq!(ada.call("GET", "/api/studies", Value::Null).status, 401);
    }
    drop(node);
    site.configure("limits.login_idle_seconds = 3");
    let _node = site.serve("");
    let mut polling = site.log_in("bo");
    polling.headers.push(("x-background", "1".to_owned()));
    wait_for("the login to end", || {
        (polling.call("GET", "/api/studies", Value::Null).status == 401).then_some(())
    });

    let files = ["sqlite", "sqlite-wal"]
        .map(|ending| fs::read(site.path(&format!("store/data/studies.{ending}"))).unwrap());
    let stored = String::from_utf8_lossy(&files.concat()).into_owned();
    assert!(
        stored.contains("$argon2id$")
            && !stored.contains(PASSWORD)
            && !stored.contains("my-secret")
    );
}

#[test]
#[ignore = "needs openssl"]
fn over_tls_the_cookie_is_secure() {
    let site = Site::new("http.tls = { certificate = 'node.pem', key = 'node.key' }");
    site.run(&mut tool(
        "openssl req -x509 -newkey ed25519 -nodes -keyout node.key -out node.pem -subj /CN=node -addext subjectAltName=IP:127.0.0.1",
    ))
    .expect_code(0);
    site.add_user("ada", "Ada");
    let _node = site.serve("");
    let (ca, password) =
        (site.path("node.pem").display().to_string(), format!("password={PASSWORD}"));
    let options = ["-i", "--cacert", &ca, "-d", "name=ada", "--data-urlencode", &password];
    let (status, head) =
        curl(&options, &format!("https://127.0.0.1:{}/login?next=//example.org", site.http_port));
    assert!(status == 303 && head.contains("__Host-") && head.contains("; Secure"), "{head}");
    assert!(head.contains("location: /\r\n"), "{head}");
}
