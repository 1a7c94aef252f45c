use crate::{LANGUAGE, words};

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
