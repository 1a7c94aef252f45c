//! From the order to the ward: a STAT study with a prior, signed as critical, and then corrected.

use plainfilm_tests::browser::{Browser, ENTER, ESCAPE, Engine, F2};
use plainfilm_tests::node::{Archive, wait_for};
use plainfilm_tests::receivers::TEXT;
use serde_json::json;

use super::{finding, open_signing, text, wait_for_study, ward_asking};
use crate::node::sending::results;

in_both_browsers!(a_stat_study_with_a_prior_is_signed_as_critical_and_then_corrected);

fn a_stat_study_with_a_prior_is_signed_as_critical_and_then_corrected(engine: Engine) {
    let files = json!({
        "prior": {"StudyDate": "20240305"}, "routine": {"PatientID": "2"},
        "stat": {"RequestedProcedurePriority": "STAT", "ReasonForTheRequestedProcedure": "Pleuritic pain"},
    });
    let (site, node) = ward_asking(&[], "", files);
    site.send("prior routine stat");
    site.settled(3);
    let ada = site.log_in("ada");
    ada.edit(1, json!({"set": ["pleural_effusion=present:left:moderate"], "rest_normal": true}));
    ada.sign(1).json(200);
    ada.edit(2, json!({"set": ["edema=present"]}));
    let browser = Browser::start(&site, engine);
    browser.log_in("ada", "/");
    browser.wait_for_text("#rows tr:first-child", "STAT");
    browser.click("#rows a");
    browser.wait_for_text("#prior", "2024-03-05");
    wait_for_study(&browser, 3);
    assert!(browser.text("#order").contains("Pleuritic pain"));
    assert!(browser.text("#prior-report").contains("effusion"));
    browser.click("#actual-size");
    browser.wait("[...document.querySelectorAll('.readout')].filter(it => it.textContent.includes('zoom 100%')).length == 2");

    browser.press_with_alt('2');
    browser.press(&format!("small left ptx{ENTER}{F2}"));
    open_signing(&browser);
    assert_eq!(browser.evaluate("document.querySelector('#critical').checked"), true);
    browser.click("#confirm-and-stay");
    browser.wait_for_text("#warnings", "not yet communicated");
    let signed = ada.study(3);
    assert_eq!(finding(&signed, "pleural_effusion"), "present:left:improved");
    assert_eq!(signed["comparison"]["date"], "2024-03-05");
    assert_eq!(ada.get("/api/studies?show=attention")[0]["study"], 3);
    assert!(site.get("/metrics").1.contains("critical_results_uncommunicated 1"));

    drop(node);
    let archive = Archive::new(&site);
    let (_orthanc, _node) = (archive.start(&site), site.serve(&archive.forward()));
    browser.wait_for_text("#signatures", "Delivered to");
    browser.press(&format!("The side was wrong.{ENTER}{ESCAPE}"));
    browser.click("[data-id=pneumothorax] .name");
    browser.click("#groups [value=right]");
    browser.reload();
    browser.wait_for_text("#corrections", "Pneumothorax present (right, small)");
    assert_eq!(ada.study(3)["revision"], signed["revision"]);
    wait_for_study(&browser, 3);
    open_signing(&browser);
    browser.press(&format!("Dr Lee, by telephone{ENTER}"));
    wait_for_study(&browser, 2);

    let corrected = ada.study(3);
    assert_eq!(finding(&corrected, "pneumothorax"), "present:right:mild");
    let addendum = text(&corrected["signatures"][1]["addendum"]["text"]);
    assert!(
        addendum.starts_with("Correction: pneumothorax is present (right, small)."),
        "{addendum}"
    );
    assert!(
        addendum.contains("\nThe side was wrong.\nCritical result, told to Dr Lee"),
        "{addendum}"
    );
    assert!(site.get("/metrics").1.contains("critical_results_uncommunicated 0"));
    wait_for("the deliveries", || (ada.study(3)["delivery"] == "delivered").then_some(()));
    let sent = results(&site, &archive, archive.list("/instances").len());
    let reports: Vec<_> = sent.iter().filter(|it| it["class"] == TEXT).collect();
    let last = reports.iter().find(|it| text(&it["text"]).contains("Dr Lee")).unwrap();
    assert!(text(&last["text"]).to_lowercase().contains("right pneumothorax"), "{last}");
    assert!(reports.iter().any(|first| last["replaces"] == json!([first["uid"]])));
    browser.assert_no_errors();
}
