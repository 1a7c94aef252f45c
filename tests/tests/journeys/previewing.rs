//! "The rest is normal" on the command line, and what `draft` and `describe` print of it.

use plainfilm_tests::node::Site;
use plainfilm_tests::{binary, draft, run, run_with_input};
use serde_json::json;

const SETTINGS: &str =
    "normal_report = { findings = 'Both lungs are clear.', impression = 'Normal chest.' }";

#[test]
fn a_preview_says_that_it_is_one_and_leaves_no_question() {
    let [plain, preview] =
        ["", "--rest-normal"].map(|option| draft(&format!("--sample {option}"), [""; 0]).remove(0));
    assert!(
        plain["not_assessed"] != json!([])
            && !plain["notice"].as_str().unwrap().contains("preview")
    );
    assert_eq!([&preview["undecided"], &preview["not_assessed"]], [&json!([]); 2]);
    assert!(
        preview["notice"].as_str().unwrap().contains("Nobody has done so")
            && preview["rest_normal"] == true
    );
    assert_eq!(draft("--sample --set rest=normal", [""; 0]), [preview]);

    let site = Site::new(SETTINGS);
    let describe = |input| {
        let mut command = binary("plainfilm", "describe --json --rest-normal --config node.toml");
        run_with_input(command.current_dir(&site.folder), input)
    };
    let answers = describe("\npleural_effusion=present:right:severe+present:left:mild\n")
        .expect_code(0)
        .json();
    assert_eq!(
        [&answers[0]["report"], &answers[0]["impression"]],
        ["Both lungs are clear.", "Normal chest."]
    );
    let effusion = &answers[1]["findings"]["pleural_effusion"];
    assert_eq!(
        (&effusion["modifiers"], &effusion["occurrences"][1]["modifiers"]),
        (&json!(["bilateral", "severe"]), &json!(["left", "mild"]))
    );
    assert_ne!(answers[1]["impression"], "Normal chest.");
    site.configure(&SETTINGS.replace("Normal chest", "Left pneumothorax"));
    assert!(describe("\n").expect_code(1).stderr.contains("normal_report: "));
}

#[test]
fn describe_goes_on_after_a_long_line_and_refuses_a_sentence_that_contradicts_its_finding() {
    let input = format!("{}\nedema=present\n", "x".repeat(200_000));
    let finished =
        run_with_input(&mut binary("plainfilm", "describe --json"), &input).expect_code(1);
    assert_eq!(finished.stderr, "plainfilm: line 1: longer than 64 KiB\n");
    assert_eq!(
        finished.json().iter().map(|it| &it["status"]).collect::<Vec<_>>(),
        ["failed", "drafted"]
    );

    let refused =
        run(binary("plainfilm", "describe").arg("pneumothorax=absent:{There is a pneumothorax.}"));
    assert!(refused.expect_code(2).stderr.contains("contradicts pneumothorax=absent"));
}

#[test]
#[ignore = "needs the DICOM peers"]
fn a_signer_declares_the_rest_normal_in_the_sites_words_and_a_new_image_takes_that_back() {
    let site = Site::new(SETTINGS);
    let view = |width: u32| json!({"StudyInstanceUID": "1.2.3", "size": [width, 256]});
    site.make(json!({"a": view(256), "b": view(280)}));
    let _node = site.serve("");
    let declare = || {
        let study = site.settled(1).remove(0);
        let open = study["findings"]
            .as_object()
            .unwrap()
            .iter()
            .filter(|(_, it)| it["state"] == "present" || it["state"] == "undecided");
        let answers: String = open.map(|(id, _)| format!("{id}=absent ")).collect();
        site.plainfilm(&format!(
            "amend 1 {answers} --rest-normal --name Reader --config node.toml"
        ))
        .expect_code(0);
        site.studies().remove(0)
    };
    site.send("a");
    assert_eq!(declare()["impression"], "Normal chest.");
    site.send("b");
    let revised = site.settled(1).remove(0);
    assert!(
        revised["rest_normal"] == false
            && revised["impression"] != "Normal chest."
            && revised["not_assessed"] != json!([])
    );
    site.plainfilm(&format!("sign 1 --revision {} --name Reader", declare()["revision"]))
        .expect_code(0);
    assert_eq!(site.studies()[0]["report"], "Both lungs are clear.");
}
