//! Radiologists' shorthand and templates, put as the prose that the labeller knows.

use super::sentences;

/// Whole words, tried in this order. What is left of "not seen on the prior study" says that it is there now.
const REWRITES: &str = "ptx=pneumothorax|pna=pneumonia|ett=endotracheal tube|ngt=nasogastric tube\
    |cvc=central venous catheter|lt=left|rt=right|l=left|r=right|bilat=bilateral|lul=left upper lobe\
    |lll=left lower lobe|rul=right upper lobe|rml=right middle lobe|rll=right lower lobe|lingular=left\
    |lingula=left lung|neg=negative|nil=no|isn't=is not|aren't=are not|nearly resolved=|almost resolved=\
    |partially resolved=|partly resolved=|not seen on the prior=|not seen on prior=|not seen previously=\
    |not seen on the previous=|not previously seen=|not ruled out=not excluded|be ruled out=be excluded\
    |is ruled out=is absent|ruled out=is absent|lungs and pleural spaces are clear=lungs are clear , no effusion or pneumothorax";
const DENIALS: [&str; 7] = ["none", "absent", "no", "negative", "nil", "none seen", "not seen"];

pub(super) fn plain_sentences(text: &str) -> Vec<Vec<String>> {
    // A template's answer may stand on the line below its question.
    let lines = text
        .lines()
        .map(|line| line.trim_end().to_owned() + "\n")
        .collect::<String>()
        .replace(":\n", ": ");
    let parts: Vec<String> = lines.split_inclusive(['\n', '.', ';']).map(answered).collect();
    sentences(&parts.concat()).iter().map(|words| rewritten(words)).collect()
}

/// "Effusion: none." becomes "No effusion.", and "Bones: normal." one sentence.
fn answered(part: &str) -> String {
    let Some((question, answer)) = part.rsplit_once(':') else { return part.to_owned() };
    let is_section =
        ["findings", "impression", "conclusion"].contains(&&*question.trim().to_lowercase());
    match &*answer.trim_matches(|letter: char| !letter.is_alphanumeric()).to_lowercase() {
        _ if is_section => part.to_owned(),
        answer if DENIALS.contains(&answer) => format!("\nNo {}.\n", question.trim()),
        answer @ ("normal" | "unremarkable" | "clear") => {
            format!("\n{} is {answer}.\n", question.trim())
        }
        _ => part.to_owned(),
    }
}

fn rewritten(words: &[String]) -> Vec<String> {
    let rules = REWRITES.split('|').filter_map(|rule| rule.split_once('='));
    let text = rules.fold(format!(" {} ", words.join(" ")), |text, (short, long)| {
        text.replace(&format!(" {short} "), &format!(" {long} "))
    });
    text.split_whitespace().map(Into::into).collect()
}
