//! One training example. Its labels follow from what was done to the image.

use plainfilm_models::anatomy::{Outlines, Sign};
use plainfilm_models::graphs::ImageClass;
use plainfilm_models::image::Region;
use rand::Rng;

use super::appearance;
use super::framing::{Framing, overhangs};
use super::subject::Subject;
use crate::corpus::anatomy::Content;
use crate::networks::anatomy::AnatomyNetwork;

const SIZE: usize = AnatomyNetwork::SIZE;
const CUTS: [Sign; 4] = [Sign::CutLeft, Sign::CutTop, Sign::CutRight, Sign::CutBottom];
/// At each of those sides, the share of the lungs whose loss counts as half a cut. The base has
/// more, since the tip of a costophrenic angle is long and thin.
const HALF_CUTS: [f32; 4] = [0.04, 0.045, 0.04, 0.065];
/// A cut's log-odds rise by one with this share, so the network's also say how deep it is.
const CUT_SOFTNESS: f32 = 0.015;
/// A lung that comes this near to its image's edge may go on beyond it.
const EDGE_MARGIN: f32 = 0.015;

pub struct Example {
    pub pixels: Vec<f32>,
    /// Which of [`ImageClass::ALL`] it may be.
    pub classes: [bool; ImageClass::ALL.len()],
    /// By [`Sign`], where known.
    pub signs: [Option<f32>; Sign::ALL.len()],
    pub outlines: Option<Outlines>,
}

#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    Upright,
    /// It needs this many clockwise quarter turns.
    Turned(usize),
    Negative,
    Piece,
    Pattern,
}

impl Example {
    pub fn of(subject: &Subject, rng: &mut impl Rng) -> Self {
        let is_chest = !matches!(subject.listed.content, Content::Other(_));
        let turn_chance = if subject.is_frontal() { 6 } else { 25 };
        let treatment = match rng.random_range(0..100) {
            0 => Treatment::Pattern,
            1..=3 => Treatment::Negative,
            4..=7 => Treatment::Piece,
            draw if draw < 8 + turn_chance => Treatment::Turned(rng.random_range(1..4)),
            _ => Treatment::Upright,
        };
        let known = subject.outlines.as_ref();
        let framing = match treatment {
            Treatment::Piece => Framing::of_a_piece(known, rng),
            _ => Framing::random(known, rng),
        };
        let mut image = match treatment {
            Treatment::Pattern => appearance::pattern(SIZE, rng),
            _ => framing.image(&subject.input, SIZE, rng),
        };
        let mut outlines = known.map(|outlines| framing.outlines(outlines));
        if let Some(outlines) = &mut outlines {
            let white_chance = if subject.listed.masks.is_some() { 0.35 } else { 0.2 };
            let is_white = rng.random_bool(white_chance);
            if is_white {
                appearance::whiten_lungs(&mut image, outlines, rng);
            }
            let is_black = !is_white && rng.random_bool(0.08);
            if is_black {
                appearance::blacken_lung(&mut image, outlines, rng);
            }
            if rng.random_bool(if is_white || is_black { 0.65 } else { 0.12 }) {
                appearance::shift_mediastinum(&mut image, outlines, rng);
            }
        }
        appearance::retone(&mut image, rng);
        appearance::relabel(&mut image, rng);

        let is_mirrored = rng.random_bool(0.4);
        if is_mirrored {
            image.values.chunks_mut(SIZE).for_each(<[f32]>::reverse);
        }
        let input = match treatment {
            Treatment::Turned(turns) => image.input().turned(4 - turns),
            Treatment::Negative => {
                image.input().inverted().turned(rng.random_range(-6..4_i32).max(0) as usize)
            }
            _ => image.input(),
        };
        let is_class = |class: ImageClass| match (class, treatment) {
            (_, Treatment::Piece | Treatment::Pattern) => class == ImageClass::Other,
            _ if !is_chest => class == ImageClass::Other,
            (_, Treatment::Negative) => class == ImageClass::Negative,
            (ImageClass::Chest { lateral, turns }, _) => {
                let wanted = if turns == 0 { Treatment::Upright } else { Treatment::Turned(turns) };
                let may_be = match lateral {
                    true => !subject.is_frontal(),
                    false => subject.listed.content != Content::Lateral,
                };
                treatment == wanted && may_be
            }
            _ => false,
        };
        let is_read = treatment == Treatment::Upright && subject.is_frontal();
        Self {
            pixels: input.equalised(),
            classes: ImageClass::ALL.map(is_class),
            signs: if is_read { signs(subject, &framing, is_mirrored) } else { Default::default() },
            // Other images teach no empty maps, or a very sick chest would get those too.
            outlines: outlines
                .filter(|_| is_read)
                .map(|it| if is_mirrored { it.mirrored() } else { it }),
        }
    }
}

fn signs(
    subject: &Subject,
    framing: &Framing,
    is_mirrored: bool,
) -> [Option<f32>; Sign::ALL.len()] {
    let mut signs = [None; Sign::ALL.len()];
    signs[Sign::Mirrored as usize] = Some(f32::from(is_mirrored));
    signs[Sign::Child as usize] = subject.childishness();
    signs[Sign::Anteroposterior as usize] = subject.listed.anteroposterior.map(f32::from);
    let tilt = framing.tilt.to_degrees() / Sign::TILT_DEGREES;
    signs[Sign::Tilt as usize] = Some(if is_mirrored { -tilt } else { tilt });
    let boxes = subject.outlines.as_ref().and_then(|it| it.lung_bounds().zip(framing.lungs(it)));
    if let Some((before, after)) = boxes {
        let (own, made) = (overhangs(before, Region::WHOLE), overhangs(after, framing.exposed));
        for (side, sign) in CUTS.into_iter().enumerate() {
            let odds = ((made[side] - HALF_CUTS[side]) / CUT_SOFTNESS).min(20.0).exp();
            let is_known = own[side] < -EDGE_MARGIN || made[side] > 2.0 * HALF_CUTS[side];
            signs[sign as usize] = is_known.then_some(odds / (1.0 + odds));
        }
    }
    if is_mirrored {
        signs.swap(Sign::CutLeft as usize, Sign::CutRight as usize);
    }
    signs
}
