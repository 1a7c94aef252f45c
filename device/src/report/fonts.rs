//! The fonts that documents are set in: the built-in one, then the site's.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use ttf_parser::Face;

const UNPRINTABLE_WORD: &str = "[see the text report]";
const BOLD: usize = 1;

pub struct Fonts(Vec<Font>);

pub struct Font {
    bytes: Arc<Vec<u8>>,
    pub embedded: krilla::text::Font,
}

/// Text that one font has, in one direction.
pub struct Run<'a> {
    pub font: &'a Font,
    pub text: String,
    /// At size 1.
    pub width: f32,
}

/// Fonts that are ready to measure with, in the order in which they are tried.
pub struct Typesetter<'a>(Vec<(&'a Font, Face<'a>)>);

impl Font {
    fn new(bytes: Vec<u8>) -> Option<Self> {
        let bytes = Arc::new(bytes);
        Face::parse(&bytes, 0).ok()?;
        Some(Self { embedded: krilla::text::Font::new(bytes.clone().into(), 0)?, bytes })
    }

    pub fn face(&self) -> Face<'_> {
        Face::parse(&self.bytes, 0).expect("it was parsed before")
    }
}

impl Fonts {
    pub fn load(files: &[PathBuf]) -> Result<Self> {
        let built_in = [dejavu::sans::regular(), dejavu::sans::bold()];
        let mut fonts =
            Vec::from(built_in.map(|bytes| Font::new(bytes.to_vec()).expect("it is a font")));
        for file in files {
            let bytes =
                fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
            fonts.push(Font::new(bytes).with_context(|| format!("{} is no font", file.display()))?);
        }
        Ok(Self(fonts))
    }

    pub fn typesetter(&self, is_bold: bool) -> Typesetter<'_> {
        let bold = self.0.get(BOLD).filter(|_| is_bold);
        Typesetter(bold.into_iter().chain(&self.0).map(|font| (font, font.face())).collect())
    }

    pub fn can_print(&self, text: &str) -> bool {
        let typesetter = self.typesetter(false);
        words(text).all(|word| word.chars().all(|letter| typesetter.measure(letter).is_some()))
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| letter.is_whitespace() || letter.is_control())
        .filter(|word| !word.is_empty())
}

/// Hebrew, Arabic and the scripts between them.
pub fn is_right_to_left(text: &str) -> bool {
    text.contains(|letter| matches!(letter, '\u{590}'..='\u{8FF}' | '\u{FB1D}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}'))
}

impl<'a> Typesetter<'a> {
    fn measure(&self, letter: char) -> Option<(&'a Font, f32)> {
        self.0.iter().find_map(|(font, face)| {
            let advance = face.glyph_hor_advance(face.glyph_index(letter)?)?;
            Some((*font, f32::from(advance) / f32::from(face.units_per_em())))
        })
    }

    /// A paragraph in lines of at most `width`, at size 1. Only a word that is longer than a line is broken.
    pub fn lines(&self, text: &str, width: f32) -> Vec<Vec<Run<'a>>> {
        let measured = |word: &str| -> Option<Vec<_>> {
            word.chars().map(|letter| Some((letter, self.measure(letter)?))).collect()
        };
        let space = measured(" ").unwrap_or_default();
        let (mut lines, mut used): (Vec<Vec<Run>>, f32) = (vec![Vec::new()], 0.0);
        for word in words(text) {
            let letters = measured(word).or_else(|| measured(UNPRINTABLE_WORD)).unwrap_or_default();
            let length: f32 = letters.iter().map(|(_, (_, advance))| advance).sum();
            let is_reversed = is_right_to_left(word);
            for (at, &(letter, (font, advance))) in letters.iter().chain(&space).enumerate() {
                let needed = if at == 0 && length <= width { length } else { advance };
                if used > 0.0 && used + needed > width && at < letters.len() {
                    lines.push(Vec::new());
                    used = 0.0;
                }
                let line = lines.last_mut().expect("there is a line");
                let goes_on = |run: &&mut Run| {
                    std::ptr::eq(run.font, font)
                        && (at > 0 || is_right_to_left(&run.text) == is_reversed)
                };
                match line.last_mut().filter(goes_on) {
                    Some(run) => {
                        run.text.push(letter);
                        run.width += advance;
                    }
                    None => line.push(Run { font, text: letter.into(), width: advance }),
                }
                used += advance;
            }
        }
        lines
    }
}
