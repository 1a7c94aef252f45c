use super::*;

#[test]
fn sentences_that_say_only_their_labels_are_writable() {
    for sentence in [
        "There is no pneumothorax, edema, or pleural effusion.",
        "Moderate cardiomegaly with small bilateral effusions.",
        "Minimal scarring in the right lung.",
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
        "Stable cardiomegaly",
        "New left pneumothorax",
        "Edema has resolved",
        "3 cm lung nodule or mass",
        "Recommend CT for pneumonia",
        "History of pneumonia",
        "No effusion on the lateral view",
        "No acute disease",
        "Bony structures are intact",
        "Left lower lobe pneumonia",
        "Bibasilar atelectasis",
        "Left fifth rib fracture",
        "Right jugular catheter",
        "Chronic scarring",
        "Left cardiomegaly",
        "No left pneumothorax",
        "No large effusion",
        "Pleural effusions",
        "No pneumothorax or adenopathy",
        "Heart size and pulmonary vessels are normal",
        "Left atelectasis and edema",
        "Mild cardiomegaly and edema",
        "Atelectasis and scarring in the left lung",
        "No edema, cardiomegaly",
        "The heart is not enlarged and the aorta is tortuous",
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
        ("Stable mild left basilar atelectasis.", &["mild left atelectasis"][..]),
        ("No acute disease. No edema. No edema.", &["no edema"]),
        ("Moderate cardiomegaly with a tented diaphragm.", &["moderate cardiomegaly"]),
        ("No edema, adenopathy or effusion.", &["no edema or effusion"]),
        ("Old scarring at the left apex.", &["scarring in the left lung"]),
        // The clause alone would assert what the sentence denies or doubts.
        ("No gas, pneumothorax.", &[]),
        ("Possibly a skin fold or pneumothorax.", &[]),
        // The clause alone would lose its side.
        ("Atelectasis, on the left and on the right.", &[]),
    ] {
        let kept = LANGUAGE.training_sentences(text);
        assert_eq!(kept.iter().map(|(words, _)| words.join(" ")).collect::<Vec<_>>(), expected);
        for (words, labels) in kept {
            assert_eq!(LANGUAGE.label_sentence(&words), labels);
        }
    }
}
