//! The sections of a MIMIC-CXR report, by the rules of MIT-LCP's section parser. Its corrections
//! for single studies are not applied, and misspelt headings are found by likeness, not by a list.

/// A heading that names the examination introduces its findings, as in `CHEST, TWO VIEWS:`.
const EXAMINATION_WORDS: [&str; 17] = [
    "chest",
    "portable",
    "ribs",
    "bone window",
    "one view",
    "two views",
    "pa view",
    "ap view",
    "frontal view",
    "lateral view",
    "pa and lat",
    "ap and lateral",
    "lateral and pa",
    "lateral and ap",
    "frontal and",
    "frontal upright",
    "frontal semi-upright",
];
const MAX_TYPOS: usize = 2;

#[derive(Debug, Default, PartialEq)]
pub struct Sections {
    pub findings: Option<String>,
    pub impression: Option<String>,
}

/// Of several sections of one kind, the last that has any text counts. A report with neither kind
/// has its findings in the paragraphs that follow the first one of its last section.
pub fn sections(report: &str) -> Sections {
    let mut headed: Vec<(String, Vec<&str>)> = vec![Default::default()];
    for line in report.lines() {
        match heading(line) {
            Some((name, rest)) => headed.push((name, vec![rest])),
            None => headed.last_mut().expect("there is the preamble").1.push(line),
        }
    }
    let mut found = Sections::default();
    for (name, lines) in &headed {
        let is_like =
            |word: &str| name.contains(word) || strsim::osa_distance(name, word) <= MAX_TYPOS;
        let is_other = ["history", "comparison", "addendum"].iter().any(|word| name.contains(word));
        let section = if is_like("impression") || name == "conclusion" {
            &mut found.impression
        } else if is_like("findings")
            || !is_other && EXAMINATION_WORDS.iter().any(|word| name.contains(word))
        {
            &mut found.findings
        } else {
            continue;
        };
        *section = one_line(lines).or(section.take());
    }
    if found == Sections::default() {
        let last = &headed[headed.len() - 1].1;
        let is_blank = |line: &&str| line.trim().is_empty();
        let later = last.iter().copied().skip_while(is_blank).skip_while(|line| !is_blank(line));
        found.findings = one_line(&Vec::from_iter(later));
    }
    found
}

/// In lower case, and the rest of its line.
fn heading(line: &str) -> Option<(String, &str)> {
    let (name, rest) = line.split_once(':')?;
    let is_heading = name.contains(|c: char| c.is_ascii_uppercase())
        && name.trim().chars().all(|c| c.is_ascii_uppercase() || " ()/,-".contains(c));
    is_heading.then(|| (name.trim().to_lowercase(), rest))
}

fn one_line(lines: &[&str]) -> Option<String> {
    let words = Vec::from_iter(lines.iter().flat_map(|line| line.split_whitespace()));
    (!words.is_empty()).then(|| words.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_usual_form_of_report_keeps_its_text() {
        for (report, findings, impression) in [
            (
                " INDICATION:  Cough?\r\n \r\n FINDINGS: \r\n Normal at\r\n 10:30.\r\n \r\n IMPRESSION:\r\n",
                Some("Normal at 10:30."),
                None,
            ),
            (
                " CHEST, TWO VIEWS:  Clear.\n \n CONCLUSION:  Normal.\n",
                Some("Clear."),
                Some("Normal."),
            ),
            (
                " PORTABLE CHEST:  ___\n FINDINS: Edema.\n FINDINGS:\n IMPRESSON: Old.\n IMPRESSION: New.",
                Some("Edema."),
                Some("New."),
            ),
            (" FINDINGS AND IMPRESSION: Clear.\n NOTIFICATION: Paged.", None, Some("Clear.")),
            (
                " HISTORY: Chest pain.\n \n COMPARISON CHEST: None.\n \n No edema.\n \n No effusion.",
                Some("No edema. No effusion."),
                None,
            ),
            (" INDICATION: Pneumonia?\n", None, None),
        ] {
            let found = sections(report);
            assert_eq!(
                (found.findings.as_deref(), found.impression.as_deref()),
                (findings, impression),
                "{report}"
            );
        }
    }
}
