//! The notation for phrases and sentences in the language file: `(a|b c)` is a choice, `[a]` is
//! optional, `{a}` repeats or is left out, and `$name` stands for a named rule.

use std::collections::BTreeMap;

/// Places between words are the bits of a `u64`.
const MAX_WORDS: usize = 63;
/// Limits that stop a circular or runaway rule.
const MAX_DEPTH: usize = 32;
const MAX_PARTS: usize = 200_000;
const MAX_PHRASES: usize = 5_000;

pub(super) type Rules = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub(super) enum Pattern {
    Word(String),
    Sequence(Vec<Pattern>),
    Choice(Vec<Pattern>),
    Repeat(Box<Pattern>),
}

impl Pattern {
    pub fn parse(text: &str, rules: &Rules) -> Result<Self, String> {
        Parser { rules, parts: 0 }.choice(&mut &*text, None, 0)
    }

    pub fn matches(&self, words: &[String]) -> bool {
        words.len() <= MAX_WORDS && (self.ends(words, 1) >> words.len()) & 1 == 1
    }

    /// The places where a match can end, given those where it can start.
    fn ends(&self, words: &[String], starts: u64) -> u64 {
        if starts == 0 {
            return 0;
        }
        match self {
            Self::Word(word) => {
                let places = starts.trailing_zeros() as usize..=starts.ilog2() as usize;
                places
                    .filter(|&at| (starts >> at) & 1 == 1 && words.get(at) == Some(word))
                    .fold(0, |ends, at| ends | (2 << at))
            }
            Self::Sequence(parts) => parts.iter().fold(starts, |at, part| part.ends(words, at)),
            Self::Choice(options) => {
                options.iter().fold(0, |ends, option| ends | option.ends(words, starts))
            }
            Self::Repeat(part) => {
                let (mut ends, mut fresh) = (starts, starts);
                while fresh != 0 {
                    fresh = part.ends(words, fresh) & !ends;
                    ends |= fresh;
                }
                ends
            }
        }
    }

    /// One phrase that matches. `choose` is given the number of options at each choice, and the
    /// first option of all leaves out what is optional.
    pub fn phrase(&self, choose: &mut impl FnMut(usize) -> usize) -> Vec<String> {
        match self {
            Self::Word(word) => vec![word.clone()],
            Self::Sequence(parts) => parts.iter().flat_map(|part| part.phrase(choose)).collect(),
            Self::Choice(options) if options.len() == 1 => options[0].phrase(choose),
            Self::Choice(options) => options[choose(options.len())].phrase(choose),
            Self::Repeat(_) => Vec::new(),
        }
    }

    /// Every phrase that matches.
    pub fn phrases(&self) -> Result<Vec<Vec<String>>, String> {
        match self {
            Self::Word(word) => Ok(vec![vec![word.clone()]]),
            Self::Choice(options) => {
                Ok(options.iter().map(Self::phrases).collect::<Result<Vec<_>, _>>()?.concat())
            }
            Self::Sequence(parts) => parts.iter().try_fold(vec![Vec::new()], |heads, part| {
                let tails = part.phrases()?;
                if heads.len() * tails.len() > MAX_PHRASES {
                    return Err(format!("stands for more than {MAX_PHRASES} phrases"));
                }
                let mut joined = Vec::new();
                for head in &heads {
                    joined.extend(tails.iter().map(|tail| [&head[..], &tail[..]].concat()));
                }
                Ok(joined)
            }),
            Self::Repeat(_) => Err("a phrase cannot repeat".into()),
        }
    }
}

struct Parser<'a> {
    rules: &'a Rules,
    parts: usize,
}

impl Parser<'_> {
    /// Reads alternatives up to `close`, or to the end of the text.
    fn choice(
        &mut self,
        text: &mut &str,
        close: Option<&str>,
        depth: usize,
    ) -> Result<Pattern, String> {
        let (mut options, mut parts) = (Vec::new(), Vec::new());
        loop {
            self.parts += 1;
            if depth > MAX_DEPTH || self.parts > MAX_PARTS {
                return Err("is circular or too large".into());
            }
            let part = match next_symbol(text) {
                symbol if symbol == close => break,
                None => return Err("has an unclosed bracket".into()),
                Some(")" | "]" | "}") => return Err("has a stray bracket".into()),
                Some("|") => {
                    options.push(Pattern::Sequence(std::mem::take(&mut parts)));
                    continue;
                }
                Some("(") => self.choice(text, Some(")"), depth + 1)?,
                Some("[") => {
                    let inner = self.choice(text, Some("]"), depth + 1)?;
                    Pattern::Choice(vec![Pattern::Sequence(Vec::new()), inner])
                }
                Some("{") => Pattern::Repeat(self.choice(text, Some("}"), depth + 1)?.into()),
                Some(word) => match word.strip_prefix('$') {
                    Some(name) => {
                        let rule = self.rules.get(name).ok_or(format!("has no rule {word}"))?;
                        self.choice(&mut rule.as_str(), None, depth + 1)?
                    }
                    None => Pattern::Word(word.into()),
                },
            };
            parts.push(part);
        }
        options.push(Pattern::Sequence(parts));
        Ok(Pattern::Choice(options))
    }
}

fn next_symbol<'a>(text: &mut &'a str) -> Option<&'a str> {
    let trimmed = text.trim_start();
    let ends_word = |letter: char| letter.is_whitespace() || "()[]{}|,".contains(letter);
    let length = trimmed.find(ends_word).unwrap_or(trimmed.len()).max(1);
    let (symbol, rest) = trimmed.split_at_checked(length)?;
    *text = rest;
    Some(symbol)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Pattern, String> {
        let rules = [("item", "a|b c"), ("loop", "a $loop")];
        Pattern::parse(text, &rules.map(|(name, rule)| (name.into(), rule.into())).into())
    }

    #[test]
    fn a_pattern_matches_whole_sentences_only() {
        let pattern = parse("no $item {, $item} [seen]").unwrap();
        let matches =
            |text: &str| pattern.matches(&text.split(' ').map(Into::into).collect::<Vec<_>>());
        assert!(matches("no a") && matches("no b c , a , a seen"));
        assert!(!matches("no") && !matches("no b") && !matches("no a seen a") && !matches("a"));
        assert!(!matches(&format!("no a{}", " , a".repeat(40))));
    }

    #[test]
    fn a_pattern_lists_its_phrases() {
        let phrases = parse("[x] $item").unwrap().phrases().unwrap();
        let phrases: Vec<_> = phrases.iter().map(|words| words.join(" ")).collect();
        assert_eq!(phrases, ["a", "b c", "x a", "x b c"]);
    }

    #[test]
    fn broken_patterns_are_refused() {
        for (text, cause) in
            [("(a", "unclosed"), ("(a]", "stray"), ("$other", "no rule"), ("$loop", "circular")]
        {
            assert!(parse(text).unwrap_err().contains(cause), "{text}");
        }
        assert!(parse("{a}").unwrap().phrases().is_err());
        assert!(parse(&"$item ".repeat(20)).unwrap().phrases().is_err());
    }
}
