//! A topic as the writer's input: TS-MRGen's labels, each with the words of its name.

use super::Vocabulary;
use crate::findings::{Scheme, State};
use crate::text::{Language, Topic};

/// The states that prose can give a finding.
const STATED: usize = 3;
const NAME_WORDS: usize = 3;
/// Added to the attention score of a slot that holds no label.
const MASKED: f32 = -1e4;

/// The sizes of the encoder's inputs.
#[derive(Clone, Copy, Debug)]
pub struct PromptShape {
    pub slots: usize,
    pub label_words: usize,
    /// How many labels there are to tell apart.
    pub labels: usize,
}

/// The slots are in no order, since the decoder attends to them as a set.
#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    /// `[slots]`
    pub labels: Vec<i64>,
    /// `[slots, label_words]`
    pub words: Vec<i64>,
    /// `[slots]`
    pub mask: Vec<f32>,
}

impl PromptShape {
    pub fn of(language: &Language) -> Self {
        let scheme = language.scheme();
        let findings = scheme.kinds().len();
        let groups = |id| scheme.groups_of(id).filter(|group| group.is_written()).count();
        let modifiers = scheme.ids().map(groups).max().unwrap_or(0);
        let (slots, label_words) = match language.has_modifier_labels() {
            true => (Topic::MAX_DENIALS.max(1 + modifiers), NAME_WORDS + 1),
            false => (findings, NAME_WORDS + 1 + modifiers),
        };
        // The last slot and the last two labels are for the paper's "No Finding".
        Self { slots: slots + 1, label_words, labels: findings * STATED + 2 }
    }
}

impl Prompt {
    pub fn new(
        language: &Language,
        shape: PromptShape,
        vocabulary: &Vocabulary,
        topic: &Topic,
    ) -> Self {
        let scheme = language.scheme();
        let mut slots: Vec<(usize, Vec<&str>)> = Vec::new();
        let completed = topic.statements.iter().map(|(id, one)| (id, scheme.completed(*id, one)));
        let completed: Vec<_> = completed.collect();
        for (id, occurrence) in &completed {
            let label = label(scheme, id, occurrence.state);
            let mut name: Vec<_> =
                id.split('_').take(NAME_WORDS).chain([occurrence.state.word()]).collect();
            let modifiers = occurrence.modifiers.iter().map(|word| Topic::masked(word));
            if language.has_modifier_labels() {
                slots.extend(modifiers.map(|word| (label, vec![word])));
            } else {
                name.extend(modifiers);
            }
            slots.push((label, name));
        }
        let is_raised = topic.statements.iter().any(|(_, one)| one.state.is_raised());
        slots.truncate(shape.slots - 1);
        slots.push((shape.labels - 2 + usize::from(is_raised || topic.may_sweep), Vec::new()));

        let mut prompt = Self {
            labels: vec![0; shape.slots],
            words: vec![Vocabulary::PAD as i64; shape.slots * shape.label_words],
            mask: vec![MASKED; shape.slots],
        };
        for (slot, (label, words)) in slots.into_iter().enumerate() {
            (prompt.labels[slot], prompt.mask[slot]) = (label as i64, 0.0);
            let own = &mut prompt.words[slot * shape.label_words..][..shape.label_words];
            for (own, word) in own.iter_mut().zip(words) {
                *own = vocabulary.id(word).unwrap_or(Vocabulary::PAD) as i64;
            }
        }
        prompt
    }
}

fn label(scheme: &Scheme, id: &str, state: State) -> usize {
    scheme.position(id).unwrap_or(0) * STATED + state as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::findings::Edit;
    use crate::text::STANDARD_LANGUAGE;

    #[test]
    fn a_prompt_spells_out_its_topic_and_hides_the_size() {
        let scheme = Scheme::standard();
        let language = Language::parse(STANDARD_LANGUAGE, &scheme).unwrap();
        let (shape, vocabulary) = (PromptShape::of(&language), Vocabulary::new(&scheme, []));
        let Edit { id, finding } = Edit::parse(&scheme, "lung_lesion=present:left:45mm").unwrap();
        let topic = Topic::of(id, finding.occurrences()[0].clone());
        let prompt = Prompt::new(&language, shape, &vocabulary, &topic);
        let ids: Vec<_> =
            prompt.words.iter().map(|&id| id as usize).filter(|&id| id != 0).collect();
        assert_eq!(vocabulary.decode(&ids)[0].join(" "), "left <size> mass lung lesion present");
        assert_eq!(prompt.mask.iter().filter(|&&mask| mask == 0.0).count(), 5);
    }
}
