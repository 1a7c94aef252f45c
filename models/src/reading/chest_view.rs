//! One image that the gate has passed. The study store keeps these, so a change needs a migration there.

use serde::{Deserialize, Serialize};

use crate::anatomy::{Anatomy, Evidence, Flaw, Landmarks, LungPlace, Point, RatioLines, Structure};
use crate::graphs::{HeatMap, ViewScores};
use crate::image::Region;
use crate::radiograph::SpecialView;

/// A frontal or lateral view of a chest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChestView {
    pub lateral: bool,
    /// Its tags said that it was mirrored, so reading the file set it right.
    #[serde(default)]
    pub stored_mirrored: bool,
    /// The clockwise quarter turns that then set it upright.
    pub turns: usize,
    /// The part of the upright image that the heat maps cover.
    pub frame: Region,
    /// The upright image without its borders. Where it is not stated, the frame is all of that.
    #[serde(default)]
    pub exposed: Option<Region>,
    pub scores: ViewScores,
    /// Of a frontal view, if the bundle's gate knows anatomy.
    pub anatomy: Option<Box<Anatomy>>,
    /// Its tags say that it was made from another image.
    #[serde(default)]
    pub is_copy: bool,
    #[serde(default)]
    pub special: Option<SpecialView>,
}

impl ChestView {
    /// An upright frontal view of which nothing else is known.
    pub fn new(frame: Region, scores: ViewScores) -> Self {
        Self {
            lateral: false,
            stored_mirrored: false,
            turns: 0,
            frame,
            exposed: None,
            scores,
            anatomy: None,
            is_copy: false,
            special: None,
        }
    }

    pub fn quality(&self) -> &[Flaw] {
        let from_tags: &[Flaw] = if self.special.is_some() { &[Flaw::SpecialView] } else { &[] };
        self.anatomy.as_ref().map_or(from_tags, |anatomy| &anatomy.quality)
    }

    pub fn looks_mirrored(&self) -> bool {
        self.anatomy.as_deref().is_some_and(Anatomy::looks_mirrored)
    }

    pub fn ratio_lines(&self) -> Option<RatioLines> {
        self.anatomy.as_ref()?.ratio
    }

    fn landmarks(&self) -> Landmarks {
        Landmarks::of(self.anatomy.as_ref().map(|anatomy| &anatomy.outlines), self.frame)
    }

    /// Of a point of the upright image. Its side is wrong if the image is mirrored, as with the next.
    pub fn place(&self, point: Point) -> LungPlace {
        self.landmarks().place(point)
    }

    pub fn share_of_evidence(&self, heat: &HeatMap) -> Evidence {
        self.landmarks().evidence(&heat.shares, self.frame)
    }

    /// Where a point of the upright image lies in the file's own pixels.
    pub fn in_file(&self, upright: Point) -> Point {
        let turned_back = |Point { x, y }, _| Point { x: y, y: 1.0 - x };
        let Point { x, y } = (0..self.turns).fold(upright, turned_back);
        Point { x: if self.stored_mirrored { 1.0 - x } else { x }, y }
    }

    /// 255 inside and 0 outside, row by row, in the size and orientation of the file's own pixels.
    pub fn mask(&self, structure: Structure, width: u32, height: u32) -> Option<Vec<u8>> {
        let outline = self.anatomy.as_ref()?.outline(structure);
        Some(outline.moved(|it| self.in_file(it)).mask(width as usize, height as usize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::anatomy::{Outlines, Projection};
    use crate::image::{Image, turned};

    #[test]
    fn a_mask_lies_as_the_file_does() {
        let anatomy = Some(Box::new(Anatomy {
            outlines: Outlines::made_up(),
            quality: Vec::new(),
            projection: Projection::Pa,
            ratio: None,
        }));
        let upright = ChestView { anatomy, ..ChestView::new(Region::WHOLE, ViewScores::default()) };
        for (turns, stored_mirrored) in [(1, false), (2, false), (0, true), (3, true)] {
            let view = ChestView { turns, stored_mirrored, ..upright.clone() };
            let mut mask = view.mask(Structure::Heart, 40, 20).unwrap();
            if stored_mirrored {
                mask.chunks_mut(40).for_each(<[u8]>::reverse);
            }
            let pixels = mask.into_iter().map(u16::from).collect();
            let Image { width, height, pixels } =
                turned(Image { width: 40, height: 20, pixels }, turns);
            let expected = upright.mask(Structure::Heart, width, height).unwrap();
            assert!(pixels.into_iter().eq(expected.into_iter().map(u16::from)), "{turns}");
        }
    }
}
