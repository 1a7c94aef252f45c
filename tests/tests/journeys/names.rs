use plainfilm_tests::{binary, draft, in_data, peer, run};

#[test]
#[ignore = "needs the Python peers"]
fn names_read_as_in_pydicom_and_are_shown_only_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let listed = run(peer("names.py").arg(folder.path())).expect_code(0).stdout;
    let (files, names): (Vec<_>, Vec<_>) =
        listed.lines().map(|line| line.split_once('\t').unwrap()).unzip();
    assert_eq!(files.len(), 19);
    let answers = draft("--identify", &files);
    assert_eq!(answers.iter().map(|answer| &answer["patient_name"]).collect::<Vec<_>>(), names);

    for (command, shown) in [("draft", false), ("draft --json", false), ("draft --identify", true)]
    {
        let printed = run(binary("plainfilm", command).arg(files[0])).expect_code(0);
        assert_eq!(printed.stdout.contains(names[0]), shown, "{command}");
        assert!(!printed.stderr.contains(names[0]));
    }
}

#[test]
#[ignore = "needs the real data"]
fn a_study_of_two_patients_is_given_no_name() {
    let files = ["dicom/wg04/RG1_J2KI.dcm", "dicom/fo-dicom/CR-MONO1-10-chest.dcm"].map(in_data);
    assert!(draft("--identify", &files)[0]["patient_name"].is_string());
    assert!(draft("--identify --one-study", &files)[0]["patient_name"].is_null());
}
