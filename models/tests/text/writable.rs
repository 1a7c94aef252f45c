use super::*;

#[test]
fn sentences_that_say_only_their_labels_are_writable() {
    for sentence in [
        "There is no pneumothorax, edema, or pleural effusion.",
        "Minimal scarring in the right lung.",
        "Left lower lobe pneumonia.",
        "Bibasilar atelectasis.",
        "Stable cardiomegaly.",
        "The lungs appear clear.",
    ] {
        assert!(LANGUAGE.is_writable(&words(sentence)), "{sentence}");
    }
}

#[test]
fn anything_that_the_findings_do_not_carry_is_refused() {
    for sentence in [
        "",
        "XXXX cardiomegaly",
        "<unk> cardiomegaly",
        "Stable cardiomegaly, unchanged",
        "Recommend CT for pneumonia",
        "History of pneumonia",
        "No effusion on the lateral view",
        "No acute disease",
        "Comminuted left rib fracture",
        "Left cardiomegaly",
        "No left pneumothorax",
        "No large effusion",
        "Pleural effusions",
        "There is a bilateral pleural effusions",
        "Left atelectasis and edema",
        "No edema, cardiomegaly",
        "Edema without edema",
        "No effusion or effusion",
        "There is is no the pneumothorax",
    ] {
        assert!(!LANGUAGE.is_writable(&words(sentence)), "{sentence}");
    }
}

#[test]
fn training_text_is_rescued_only_where_the_labels_survive() {
    for (text, expected) in [
        ("Persistent mild left basilar atelectasis.", &["mild left basilar atelectasis"][..]),
        ("No acute disease. No edema. No edema.", &["no edema"]),
        ("Moderate cardiomegaly with a tented diaphragm.", &["moderate cardiomegaly"]),
        // The clause alone would assert what the sentence denies or doubts.
        ("No gas, pneumothorax.", &[]),
        ("Possibly a skin fold or pneumothorax.", &[]),
        // The clause alone would lose its side.
        ("Atelectasis, on the left and on the right.", &[]),
    ] {
        let kept = LANGUAGE.training_sentences(text);
        assert_eq!(kept.iter().map(|(words, _)| words.join(" ")).collect::<Vec<_>>(), expected);
    }
}
