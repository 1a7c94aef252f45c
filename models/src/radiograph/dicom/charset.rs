//! Text in a data set's Specific Character Set (PS3.5 section 6.1, PS3.3 section C.12.1.1.2).

use encoding_rs::{
    EUC_JP, EUC_KR, Encoding, GB18030, ISO_8859_2, ISO_8859_3, ISO_8859_4, ISO_8859_5, ISO_8859_6,
    ISO_8859_7, ISO_8859_8, ISO_8859_15, UTF_8, WINDOWS_874, WINDOWS_1252, WINDOWS_1254,
};

const ESCAPE: u8 = 0x1B;

/// What the bytes of one half of the code table stand for.
#[derive(Clone, Copy)]
enum Set {
    Ascii,
    /// The upper half of this encoding.
    Upper(&'static Encoding),
    Katakana,
    Kanji,
    RareKanji,
}

/// By number in the ISO register, each with the escape sequence that selects it.
static SETS: [(&str, &[u8], Set); 18] = [
    ("6", b"(B", Set::Ascii),
    ("14", b"(J", Set::Ascii),
    ("100", b"-A", Set::Upper(WINDOWS_1252)),
    ("101", b"-B", Set::Upper(ISO_8859_2)),
    ("109", b"-C", Set::Upper(ISO_8859_3)),
    ("110", b"-D", Set::Upper(ISO_8859_4)),
    ("126", b"-F", Set::Upper(ISO_8859_7)),
    ("127", b"-G", Set::Upper(ISO_8859_6)),
    ("138", b"-H", Set::Upper(ISO_8859_8)),
    ("144", b"-L", Set::Upper(ISO_8859_5)),
    ("148", b"-M", Set::Upper(WINDOWS_1254)),
    ("166", b"-T", Set::Upper(WINDOWS_874)),
    ("203", b"-b", Set::Upper(ISO_8859_15)),
    ("13", b")I", Set::Katakana),
    ("87", b"$B", Set::Kanji),
    ("159", b"$(D", Set::RareKanji),
    ("149", b"$)C", Set::Upper(EUC_KR)),
    ("58", b"$)A", Set::Upper(GB18030)),
];

/// `None` if the bytes are no text in the declared sets: a guess could show another name.
pub fn decode(declared: &str, bytes: &[u8], is_name: bool) -> Option<String> {
    // Writers vary in what they put between the words of "ISO_IR 100".
    let first: String =
        declared.split('\\').next()?.chars().filter(char::is_ascii_alphanumeric).collect();
    match first.rsplit("IR").next()? {
        "192" => strictly(UTF_8, bytes),
        "GB18030" | "GBK" => strictly(GB18030, bytes),
        number => {
            let initial = SETS.iter().find(|(own, _, set)| *own == number && set.is_upper());
            let delimiters: &[u8] = if is_name { b"^=\\" } else { b"\\\r\n\t\x0C" };
            switching(initial.map(|&(.., set)| set), bytes, delimiters)
        }
    }
}

/// ISO 2022: one set for bytes below 128 and one for the rest, each changed by escape sequences.
/// After a delimiter the first set is in force again (PS3.5 section 6.1.2.5.3).
fn switching(initial: Option<Set>, mut rest: &[u8], delimiters: &[u8]) -> Option<String> {
    let (mut lower, mut upper, mut text) = (Set::Ascii, initial, String::new());
    while let Some((&first, after)) = rest.split_first() {
        if first == ESCAPE {
            let &(_, sequence, set) = SETS.iter().find(|(_, own, _)| after.starts_with(own))?;
            if set.is_upper() {
                upper = Some(set)
            } else {
                lower = set
            }
            rest = &after[sequence.len()..];
            continue;
        }
        let in_run = |byte: &&u8| **byte != ESCAPE && byte.is_ascii() == first.is_ascii();
        let (run, after) = rest.split_at(rest.iter().take_while(in_run).count());
        text += &if first.is_ascii() { lower } else { upper? }.decode(run)?;
        if matches!(lower, Set::Ascii) && run.iter().any(|byte| delimiters.contains(byte)) {
            upper = initial.or(upper);
        }
        rest = after;
    }
    Some(text)
}

impl Set {
    fn is_upper(self) -> bool {
        matches!(self, Self::Upper(_) | Self::Katakana)
    }

    /// EUC-JP holds all three Japanese sets, in its upper half and two of them behind a prefix.
    fn decode(self, run: &[u8]) -> Option<String> {
        let japanese = |prefix: &[u8], width: usize| {
            let shifted = |code: &[u8]| code.iter().map(|byte| byte | 0x80).collect::<Vec<_>>();
            let codes = run.chunks(width).flat_map(|code| [prefix.to_vec(), shifted(code)]);
            strictly(EUC_JP, &codes.flatten().collect::<Vec<_>>())
        };
        match self {
            Self::Ascii => strictly(UTF_8, run),
            Self::Upper(encoding) => strictly(encoding, run),
            Self::Katakana => japanese(&[0x8E], 1),
            Self::Kanji => japanese(&[], 2),
            Self::RareKanji => japanese(&[0x8F], 2),
        }
    }
}

fn strictly(encoding: &'static Encoding, bytes: &[u8]) -> Option<String> {
    Some(encoding.decode_without_bom_handling_and_without_replacement(bytes)?.into_owned())
}
