use plainfilm_models::text::sentences;

use crate::{LANGUAGE, findings, words};

#[test]
fn a_suggestion_adds_a_sign_and_says_nothing_else_that_the_findings_do_not() {
    let crowding = "Low lung volumes with bronchovascular crowding.";
    for (typed, sentence, expected) in [
        ("", "Atherosclerotic calcifications of the aorta.", true),
        ("low_lung_volumes=present", crowding, true),
        ("low_lung_volumes=absent", crowding, false),
        ("low_lung_volumes=undecided", crowding, false),
        ("low_lung_volumes=not_assessed", crowding, true),
        ("low_lung_volumes=omitted", crowding, false),
        ("cardiomegaly=present", "Mild cardiomegaly with sternotomy.", true),
        ("cardiomegaly=present:severe", "Mild cardiomegaly with sternotomy.", false),
        ("atelectasis=present:left", "Left atelectasis with crowding.", true),
        ("atelectasis=present:right", "Left atelectasis with crowding.", false),
        ("atelectasis=present", "Left atelectasis with crowding.", false),
        ("", "Elevation of the right hemidiaphragm.", false),
        // These add nothing.
        ("cardiomegaly=present", "The heart is enlarged.", false),
        ("", "Thoracic spine.", false),
        // And these rule out what nothing has assessed.
        ("", "No aortic calcification.", false),
        ("", "Sternotomy wires are intact.", false),
        ("", "Atherosclerotic aorta with normal vascularity.", false),
    ] {
        let unseen =
            "bronchovascular_crowding surgical_changes elevated_diaphragm aortic_calcification";
        let given = format!("{typed} {}=not_assessed", unseen.replace(' ', "=not_assessed "));
        let suggestions = LANGUAGE.suggestions(&findings(&given), &sentences(sentence));
        assert_eq!(suggestions == [sentence], expected, "{typed}: {sentence}");
    }
}

#[test]
fn sentences_clash_when_they_contradict_or_repeat_each_other() {
    for (first, second, expected) in [
        ("Cardiomegaly", "The heart is normal in size", true),
        ("The lungs are clear", "Mild scarring", true),
        ("No pneumothorax", "No pleural effusion or pneumothorax", true),
        ("Lungs are clear without pneumothorax or effusion", "No effusion or pneumothorax", true),
        ("The lungs are clear", "No focal airspace disease", false),
        ("Cardiomegaly", "No pneumothorax", false),
    ] {
        let [a, b] = [first, second].map(|sentence| LANGUAGE.claims(&words(sentence)));
        assert_eq!([a.clash_with(&b), b.clash_with(&a)], [expected; 2], "{first}. {second}.");
    }
}
