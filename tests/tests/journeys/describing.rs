use plainfilm_models::findings::{Finding, FindingId, Findings, State};
use plainfilm_models::text::Language;
use plainfilm_tests::{binary, default_bundle, run, run_with_input};
use proptest::prelude::{Just, Strategy, prop_oneof};
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

#[test]
fn typed_findings_become_prose() {
    let mut command = binary(
        "plainfilm",
        "describe --json pleural_effusion=present:left:mild pneumothorax=absent",
    );
    let [answer] = &run(&mut command).expect_code(0).json()[..] else { panic!("not one answer") };
    let report = answer["report"].as_str().unwrap().to_lowercase();
    assert!(report.contains("small left") && report.contains("no pneumothorax"), "{report}");
    assert_eq!(answer["impression"], "Small left pleural effusion.");
    assert_eq!(answer["findings"]["edema"]["state"], "omitted");
}

#[test]
fn every_line_gets_its_own_answer() {
    let input = "edema=present\r\nedema=present edema=absent\n\nfracture=absent\rEDEMA = Present";
    let finished =
        run_with_input(&mut binary("plainfilm", "describe --json"), input).expect_code(1);
    assert_eq!(finished.stderr, "plainfilm: line 2: edema=present contradicts edema=absent\n");
    let answers = finished.json();
    assert_eq!(answers[1]["status"], "failed");
    assert_eq!(answers[2]["report"], "");
    assert_eq!(answers[0], answers[4]);
}

#[test]
fn random_findings_come_back_from_their_report_and_few_need_repair() {
    const SETS: usize = 1000;
    let manifest = default_bundle().manifest;

    let language = Language::parse(&manifest.language, &manifest.scheme).unwrap();
    let finding = |id: FindingId| {
        let raised: Vec<Finding> = language
            .statements(id)
            .into_iter()
            .filter(|finding| finding.state().is_raised())
            .collect();
        let unstated = select(vec![State::Omitted, State::Undecided, State::NotAssessed])
            .prop_map(Finding::from);
        (Just(id), prop_oneof![1 => select(raised), 4 => Just(State::Absent.into()), 5 => unstated])
    };
    let strategy =
        manifest.scheme.ids().map(finding).collect::<Vec<_>>().prop_map(Findings::from_iter);
    let mut runner = TestRunner::deterministic();
    let sets: Vec<Findings> =
        (0..SETS).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect();

    let line = |set: &Findings| {
        let typed: Vec<_> = set.iter().map(|(id, finding)| format!("{id}={finding}")).collect();
        typed.join(" ") + "\n"
    };
    let input: String = sets.iter().map(line).collect();
    let answers =
        run_with_input(&mut binary("plainfilm", "describe --json"), &input).expect_code(0).json();
    assert_eq!(answers.len(), SETS);
    for (set, answer) in sets.iter().zip(&answers) {
        let report = answer["report"].as_str().unwrap();
        assert!(language.label(report).stated().eq(set.stated()), "{}{report}", line(set));
    }
    let repaired = answers.iter().filter(|answer| answer["repaired"] == true).count();
    println!("{repaired} of {SETS} drafts were repaired");
    assert!(repaired <= SETS / 10);
}
