//! An occurrence's side and zone from a click on the image, and its size from the ruler. What is
//! drawn on the image is part of the occurrence, so the two cannot differ.

use anyhow::{Context, Result, bail};
use plainfilm_models::anatomy::{Flaw, Point};
use plainfilm_models::findings::{Modifier, Orientation, Side};
use plainfilm_models::reading::ChestView;
use plainfilm_models::rules::turned;

use super::step::Making;
use super::{invalid, pixels, unless};
use crate::store::ImageId;
use crate::store::images::{self, StoredImage};
use crate::store::work::{Act, Held, Mark};

/// The patient's side at a point of a frontal view, if that is settled.
pub fn side_at(chest: &ChestView, at: Point, answer: Option<Orientation>) -> Option<Side> {
    turned(chest.place(at).side, chest.looks_mirrored(), answer.filter(|_| chest.looks_mirrored()))
}

impl Making<'_> {
    fn image(&self, id: ImageId, points: &[Point]) -> Result<StoredImage> {
        let is_on_it = |it: &Point| [it.x, it.y].iter().all(|at| (0.0..=1.0).contains(at));
        unless(points.iter().all(is_on_it), "that is off the image")?;
        let all = self.store.read(|db| images::of_study(db, self.study.id))?;
        let image = all.into_iter().find(|image| image.id == id);
        image.with_context(|| invalid("that image is not of this study"))
    }

    pub fn place(&mut self, occurrence: &str, image: ImageId, at: Point) -> Result<()> {
        let ((id, held), image) = (self.find(occurrence)?, self.image(image, &[at])?);
        let chest = image.chest().filter(|chest| !chest.lateral);
        let chest = chest.with_context(|| invalid("a place comes from a frontal view"))?;
        let side = side_at(chest, at, self.work.image.orientation);
        let side = side.with_context(|| invalid("say first whether the image is mirrored"))?;
        let mut words = vec![side.into(), Modifier::of(chest.place(at).zone.word())];
        words.retain(|&word| self.scheme.takes(id, word));
        unless(!words.is_empty(), "this finding has no side and no zone")?;

        let mut held = self.described(id, held, &words)?;
        held.side_as_shown = chest.looks_mirrored().then(|| chest.place(at).side);
        held.marks.retain(|mark| mark.to.is_some());
        held.marks.push(Mark { image: image.id, from: at, to: None, words });
        self.put(id, held)
    }

    pub fn measure(
        &mut self,
        occurrence: &str,
        image: ImageId,
        [from, to]: [Point; 2],
        millimetres: f32,
    ) -> Result<()> {
        let ((id, held), stored) = (self.find(occurrence)?, self.image(image, &[from, to])?);
        let size = Modifier::measured(&format!("{millimetres}mm"));
        let group = size.and_then(|size| self.scheme.group_holding(id, size));
        let (size, group) = size.zip(group).with_context(|| invalid("it cannot have that size"))?;
        let spacing = pixels::spacing(&self.store.image_file(image), 0)?;
        let spacing = spacing.with_context(|| invalid("this image has no pixel spacing"))?;

        // A distance, as from a tube's tip to the carina, says nothing of where the tube is.
        let chest = stored.chest().filter(|chest| !chest.lateral && group.needs.is_none());
        let side = |at| side_at(chest?, at, self.work.image.orientation);
        let side = side(from).filter(|&it| side(to) == Some(it) && self.scheme.takes(id, it));
        let is_models = held.side_as_shown.is_some() && held.marks.is_empty();
        match (side, held.occurrence.side()) {
            (Some(side), Some(own)) if own.and(side) == own => {}
            (Some(side), Some(own)) if !is_models => {
                bail!(invalid(format!("the ruler is on the {side}, and this finding on the {own}")))
            }
            (Some(_), _) => {
                let middle = Point { x: (from.x + to.x) / 2.0, y: (from.y + to.y) / 2.0 };
                self.place(occurrence, image, middle)?;
            }
            (None, _) => {}
        }
        let mut held = self.described(id, self.find(occurrence)?.1, &[size])?;
        let own_side = side.and(held.occurrence.side()).map(Modifier::from);
        held.at_detector = Some(size).filter(|_| !spacing.calibrated);
        held.marks.retain(|mark| mark.to.is_none());
        let words = own_side.into_iter().chain([size]).collect();
        held.marks.push(Mark { image, from, to: Some(to), words });
        self.put(id, held)
    }

    /// The sides that came from the image turn with it. Those that a person named are the patient's.
    pub fn turn_sides(&mut self, orientation: Orientation) -> Result<()> {
        let looks_mirrored = self.draft()?.quality.contains(&Flaw::Mirrored);
        let all = self.work.findings.iter();
        let all = all.flat_map(|(&id, all)| all.iter().map(move |held| (id, held.clone())));
        for (id, mut held) in all.collect::<Vec<_>>() {
            let side =
                held.side_as_shown.and_then(|it| turned(it, looks_mirrored, Some(orientation)));
            let Some(side) = side else { continue };
            let Held { occurrence, dormant, marks, .. } = &mut held;
            for one in [Some(occurrence), dormant.as_mut()].into_iter().flatten() {
                if one.state.is_in_question() || one.is_resolved() {
                    let modifiers = self.scheme.with_words(id, one, &[side.into()]).modifiers;
                    one.modifiers = modifiers;
                }
            }
            let words = marks.iter_mut().flat_map(|mark| &mut mark.words);
            words
                .filter(|word| Side::from_word(word).is_some())
                .for_each(|word| *word = side.into());
            self.act(Act::Put(id, held.into()));
        }
        Ok(())
    }
}
