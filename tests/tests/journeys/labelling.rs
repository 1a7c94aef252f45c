use plainfilm_tests::{binary, run_with_input};
use serde_json::json;

#[test]
fn each_report_gets_a_line_that_describe_can_read() {
    let reports =
        "\u{feff}FINDINGS: 1. SMALL LEFT EFFUSION 2. NO PNEUMOTHORAX\r\n\rHeart is enlarged";
    let typed =
        run_with_input(&mut binary("plainfilm-host", "label"), reports).expect_code(0).stdout;
    assert_eq!(
        typed,
        "pneumothorax=absent pleural_effusion=present:left:mild\n\ncardiomegaly=present\n"
    );

    let described =
        run_with_input(&mut binary("plainfilm", "describe --json"), &typed).expect_code(0).json();
    let drafts: String = described
        .iter()
        .map(|answer| format!("{}\n", answer["report"].as_str().unwrap()))
        .collect();
    let answers = run_with_input(&mut binary("plainfilm-host", "label --json"), &drafts)
        .expect_code(0)
        .json();
    assert_eq!(answers.len(), 3);
    let findings = &answers[0]["findings"];
    assert_eq!(
        [&findings["pleural_effusion"]["state"], &findings["pleural_effusion"]["modifiers"]],
        [&json!("present"), &json!(["left", "mild"])]
    );
    assert_eq!(findings["edema"]["state"], "omitted");
}

#[test]
fn an_endless_line_is_refused_without_its_text() {
    let input = format!("No edema\n{}", "secret ".repeat(200_000));
    let finished = run_with_input(&mut binary("plainfilm-host", "label"), &input).expect_code(1);
    assert_eq!(finished.stdout, "edema=absent\n");
    assert_eq!(finished.stderr, "plainfilm-host: line 2: longer than 1024 KiB\n");
}
