//! What the page makes of the outlines: an image's quality, its orientation and the heart's ratio.

use image::imageops::crop_imm;
use plainfilm_tests::browser::{Browser, ENTER, Engine, F2, F4};
use plainfilm_tests::composite;
use plainfilm_tests::node::wait_for;
use serde_json::{Value, json};

use super::{finding, open_signing, sign_and_go_on, text, wait_for_study, ward_asking};

in_both_browsers!(the_signer_settles_a_mirror_image_moves_the_ratio_and_sees_what_is_cut_off);

fn the_signer_settles_a_mirror_image_moves_the_ratio_and_sees_what_is_cut_off(engine: Engine) {
    let (site, _node) =
        ward_asking(&[], "", json!({"mirrored": {"flipped": true, "ViewPosition": "PA"}}));
    let (whole, side) = (composite(), composite().width());
    let lower = crop_imm(&whole, 0, side * 22 / 100, side, side).to_image();
    lower.save(site.path("lower.png")).unwrap();
    site.make(json!({"cut": {"image": "lower.png", "PatientID": "2"}}));
    site.send("mirrored cut");
    site.settled(2);
    let (ada, browser) = (site.log_in("ada"), Browser::start(&site, engine));
    let wait_until = |what: &str, holds: &dyn Fn(&Value) -> bool| {
        wait_for(what, || Some(ada.study(1)).filter(holds))
    };
    browser.log_in("ada", "/");
    browser.wait_for_text("[data-study='1']", "Looks mirrored");
    browser.wait_for_text("[data-study='2']", "Apex cut off");
    browser.open("/studies/1");
    wait_for_study(&browser, 1);

    let upper_right = browser.point_in("canvas", [0.33, 0.3]);
    browser.press(&format!("ptx{ENTER}"));
    browser.drag(0, upper_right, upper_right);
    browser.wait_for_text("#notice", "whether the image is mirrored");
    assert_eq!(finding(&ada.study(1), "pneumothorax"), "present");
    browser.press(F4);
    browser.wait_for_text("#notice", "Not signed. An image looks mirrored");
    browser.press_with_alt('y');
    browser.wait_for_text(".caption", "was mirrored");
    browser.click("#point");
    browser.drag(0, upper_right, upper_right);
    let placed = wait_until("the side", &|study| {
        finding(study, "pneumothorax").starts_with("present:right:")
    });

    let width = |study: &Value| {
        let heart = &study["ratio"]["lines"]["heart"];
        heart["right"].as_f64().unwrap() - heart["left"].as_f64().unwrap()
    };
    // The image is shown flipped, so the line's first end is on the right.
    let end = browser.point_in(".ratio circle", [0.5, 0.5]);
    browser.drag(0, end, [end[0] + 40, end[1]]);
    wait_until("a wider heart", &|study| width(study) > width(&placed) + 0.03);
    browser.click("#ratio button + button");
    wait_until("no ratio", &|study| study["ratio"]["dropped"] == true);
    browser.wait("!document.querySelector('.ratio')");
    sign_and_go_on(&browser);

    wait_for_study(&browser, 2);
    assert!(browser.text("#warnings").contains("apex cut off"));
    browser.press(F2);
    open_signing(&browser);
    browser.press(ENTER);
    assert_eq!(ada.study(2)["status"], "drafted");
    browser.press(&format!(" {ENTER}"));
    let signed =
        wait_for("the signature", || Some(ada.study(2)).filter(|it| it["status"] == "signed"));
    assert!(text(&signed["report"]).contains("apices"), "{signed}");
    browser.assert_no_errors();
}
