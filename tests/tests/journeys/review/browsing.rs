use plainfilm_tests::browser::{Browser, ENTER, ESCAPE};
use plainfilm_tests::node::{Archive, wait_for};
use plainfilm_tests::{draft, in_data};
use serde_json::{Value, json};

use super::{text, ward};
use crate::node::sending::{TEXT, one, results};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

fn row(id: &str, word: &str) -> String {
    format!("[data-id={id}] [value={word}]")
}

/// The colour in the middle of the first image.
fn middle(browser: &Browser) -> Value {
    browser.evaluate(
        "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => {
            const canvas = document.querySelector('canvas');
            done([...canvas.getContext('2d').getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data]);
        })))",
    )
}

fn drag(browser: &Browser, button: u8, down: i32) {
    let steps = json!([
        {"type": "pointerMove", "x": 300, "y": 400}, {"type": "pointerDown", "button": button},
        {"type": "pointerMove", "x": 300, "y": 400 + down}, {"type": "pointerUp", "button": button},
    ]);
    browser.command(
        "/actions",
        json!({"actions": [{"type": "pointer", "id": "mouse", "actions": steps}]}),
    );
}

fn sign(browser: &Browser) {
    browser.press("s");
    browser.wait("document.querySelector('#signing').open");
    browser.press(ENTER);
}

#[test]
#[ignore = "needs Chromium and the DICOM peers"]
fn a_study_goes_from_the_unit_through_the_page_to_the_archive() {
    let files = json!({"chest": {"PatientName": MARKUP, "size": [1000, 1200]}, "normal": {"StudyInstanceUID": "1.2.3"}});
    let (site, node) = ward("", files);
    drop(node);
    let archive = Archive::new(&site);
    let (_orthanc, _node) = (archive.start(&site), site.serve(&archive.forward()));
    let browser = Browser::start(&site);
    browser.log_in("ada", "/");
    browser.wait_for_text(
        "#first-steps",
        &format!("PLAINFILM at 127.0.0.1, port {}", site.dicom_port),
    );
    site.send("chest");
    browser.wait_for_text("#rows", "undecided");
    assert_eq!(browser.text("#rows a"), MARKUP.replace('=', " · "));
    browser.click("#rows tr td:last-child");

    browser.wait_for_text(".pane", "1000 × 1200");
    let plain = middle(&browser);
    browser.press("i");
    assert!((255 - middle(&browser)[0].as_i64().unwrap()).abs_diff(plain[0].as_i64().unwrap()) < 3);
    for act in [&(|| drag(&browser, 2, 100)) as &dyn Fn(), &|| drag(&browser, 0, -200)] {
        browser.press("0");
        assert_eq!(middle(&browser), plain);
        act();
        assert_ne!(middle(&browser), plain);
    }
    browser.press("0");
    browser.click("#actual-size");
    browser.wait_for_text(".pane", "zoom 100%");
    browser.click("[data-id=cardiomegaly] .name");
    browser.press("h");
    browser.wait_for_text(".pane", "where the model looked for cardiomegaly");
    let tinted = middle(&browser);
    assert!(tinted[0].as_u64() > tinted[2].as_u64(), "{tinted}");

    assert!(browser.evaluate("document.querySelector('.finding').matches('.undecided')") == true);
    browser.press("s");
    browser.wait_for_text("#banners", "Still undecided");
    browser.click(&row("pleural_effusion", "present"));
    browser.press("l1");
    browser.wait("/small left pleural effusion/i.test(document.querySelector('#drafted-impression ins')?.innerText)");
    assert!(browser.text("#removed-impression").contains("Left pleural effusion"));

    // Typed text outlasts a reload, even before it is saved, and every redraft.
    browser.press(&format!("tNo pleural effusion. {MARKUP}"));
    browser.command("/refresh", json!({}));
    browser.wait_for_text("#contradictions", "But pleural effusion is present, left, mild");
    browser.press("n");
    browser.wait("document.querySelector('#rest-absent').disabled");
    browser.press("s");
    browser.wait_for_text("#signing", "seems to contradict");
    browser.press(ENTER);
    assert_eq!(site.studies()[0]["status"], "drafted");
    browser.press(ESCAPE);
    browser.click("#contradictions button");
    browser.wait("!document.querySelector('#contradictions').innerText");
    sign(&browser);
    browser.wait_for_text("#signatures", "Delivered to");
    let on_screen = browser.text("#drafted-findings");
    assert!(on_screen.ends_with(MARKUP) && browser.evaluate("document.images.length") == 0);
    let report = results(&site, &archive, 3);
    let report = one(&report, TEXT, "flags", "FINAL COMPLETE VERIFIED");
    assert_eq!(report["signers"], json!(["Müller^Ada"]));
    assert!(text(&report["text"]).contains(&on_screen.replace('\n', "\r\n")), "{report}");

    browser.type_in("#addendum", "A rib is broken.");
    browser.click("#sign-addendum");
    browser.click("#confirm");
    browser.wait_for_text("#signatures", "A rib is broken.");
    let all = results(&site, &archive, 5);
    let addendum = all.iter().find(|it| it["replaces"] == json!([report["uid"]])).unwrap();
    assert!(text(&addendum["text"]).contains("A rib is broken.") && all.contains(report));

    site.send("normal");
    site.settled(2);
    browser.click("#next-study");
    browser.wait_for_text("#undecided", " undecided");
    let untouched = site.studies().remove(1);
    browser.press("pneumonia as seen ");
    browser.wait_for_text("#banners", "You typed outside the text box");
    assert_eq!(site.studies()[1]["findings"], untouched["findings"]);
    browser.click("#banners button");

    // Three keys.
    browser.press("n");
    sign(&browser);
    browser.wait_for_text("#standing", "Signed");
    browser.open("/status");
    browser.wait_for_text("#agreement", "Low lung volumes\t0 of 2 (0%)");
    browser.assert_no_errors();
    browser.click("#log-out");
    browser.wait("location.pathname == '/login'");
}

#[test]
#[ignore = "needs Chromium and the DICOM peers"]
fn a_second_tab_or_a_late_image_gives_a_conflict_and_loses_nothing() {
    let view = json!({"StudyInstanceUID": "1.2"});
    let (site, _node) = ward("", json!({"first": view, "late": view}));
    site.send("first");
    site.settled(1);
    let browser = Browser::start(&site);
    browser.log_in("ada", "/studies/1");
    browser.wait_for_text("#undecided", " undecided");
    browser.press("n");
    browser.wait_for_text("#saved", "Revision 2");
    browser.press("s");
    browser.wait("document.querySelector('#signing').open");

    let first = browser.new_tab();
    browser.open("/studies/1");
    browser.click(&row("pneumothorax", "present"));
    browser.wait_for_text("#saved", "Revision 3");
    browser.press("s");
    browser.wait("document.querySelector('#signing').open");
    browser.press(" ");
    browser.wait_for_text("#banners", "You typed outside the text box");
    let second = browser.command("/window", Value::Null);
    browser.switch_to(&first);
    browser.press(ENTER);
    browser.wait_for_text("#banners", "Not signed. Müller, Ada has changed this study");
    assert!(browser.text("#drafted-impression").contains("Pneumothorax"));

    browser.type_in("#typed-findings", "From the first.");
    browser.wait_for_text("#saved", "Revision 4");
    browser.switch_to(&second);
    browser.type_in("#typed-findings", "From the second.");
    browser.wait_for_text("#clash", "From the first.");
    browser.click("#clash button");
    browser.wait_for_text("#saved", "Revision 5");

    browser.click("#sign");
    browser.wait("document.querySelector('#signing').open");
    site.send("late");
    site.settled(1);
    browser.press(ENTER);
    browser.wait_for_text("#banners", "Not signed. The model has drafted this study again");
    browser.click("#sign");
    browser.click("#confirm");
    browser.wait_for_text("#standing", "Signed");
    let signed = site.studies().remove(0);
    assert!(text(&signed["report"]).ends_with("\nFrom the first.\nFrom the second."), "{signed}");
    assert_eq!(signed["findings"]["pneumothorax"]["state"], "present");

    browser.switch_to(&first);
    browser.type_in("#typed-impression", "Too late.");
    browser.wait("document.querySelector('#addendum').value == 'Too late.'");
    assert_eq!(site.studies().remove(0), signed);
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs Chromium and the DICOM peers"]
fn dropped_files_make_studies_and_one_that_was_not_analysed_is_reported_by_hand() {
    let (site, _node) = ward("", json!({"child": {"PatientAge": "005Y"}}));
    site.write("notes.txt", "not an image");
    let browser = Browser::start(&site);
    browser.log_in("ada", "/");
    browser.wait_for_text("#first-steps", "Drop");
    browser.drop_files(&site, &["child", "notes.txt"]);
    browser.wait_for_text("#uploads", "Not stored: notes.txt");
    browser.wait_for_text("tr.attention", "Not analysed");
    browser.drop_files(&site, &["chest.png"]);
    browser.type_in("#whose-name", &format!("Øster, Zoë{ENTER}"));
    browser.wait_for_text("#rows", "undecided");
    browser.type_in("#search", "zoe OSTER");
    browser.wait("document.querySelectorAll('#rows tr').length == 1");
    assert_eq!(browser.text("#rows a"), "Øster, Zoë");

    browser.open("/studies/1");
    browser.wait_for_text("#banners", "This is not a normal result");
    browser.press("s");
    browser.wait_for_text("#banners", "type its report first");
    browser.press(&format!("Clear lungs.{ESCAPE}"));
    sign(&browser);
    browser.wait_for_text("#signatures", "no destination");
    assert_eq!(site.studies()[0]["report"], "Clear lungs.");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs Chromium and the real data"]
fn real_data_a_suggestion_of_timers_is_added_with_a_click() {
    let image = in_data("iu-xray/images/CXR2035_IM-0680-1001.jpg");
    let expected = draft("--suggestions", [&image]).remove(0)["suggestions"][0].clone();
    let (site, _node) = ward("", json!({}));
    let client = site.log_in("ada");
    client
        .send("POST", "/api/images?batch=1", "image/jpeg", &std::fs::read(image).unwrap())
        .json(200);
    let browser = Browser::start(&site);
    browser.log_in("ada", "/studies/1");
    browser.click("#suggestions button");
    wait_for("the text", || {
        (client.study(1)["typed"]["findings"] == text(&expected)).then_some(())
    });
}
