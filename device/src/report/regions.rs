//! Where the model saw what a draft raises. The overlay and the SR have these same outlines.

use dicom_dictionary_std::tags;
use plainfilm_models::anatomy::{Landmarks, Outline, Point, Structure};
use plainfilm_models::draft::{Draft, Entry};
use plainfilm_models::findings::{FindingId, Side};
use plainfilm_models::graphs::HeatMap;
use plainfilm_models::radiograph;
use plainfilm_models::reading::ChestView;

use super::codes;
use crate::overlay;
use crate::store::evidence::Evidence;
use crate::store::images::Instance;
use crate::store::{ImageId, Store};

/// A heat map is traced on a grid this fine, so that its outline is round.
const GRID: u32 = 48;
/// An outline runs where the evidence has fallen to this share of its peak.
const LEVEL: f32 = 0.3;

pub struct Region {
    pub finding: FindingId,
    pub image: ImageId,
    pub instance: Instance,
    /// On the upright image.
    pub outline: Outline,
    /// Column and row in the file's own pixels. Empty if the file has been lost.
    pub pixels: Vec<[f32; 2]>,
}

/// Most pressing first. What a person has set is their word and not the model's, so it has none.
pub fn of(store: &Store, draft: &Draft, images: &[Evidence]) -> Vec<Region> {
    let views = images.iter().filter_map(|image| Some((image, image.chest.as_ref()?)));
    let frontals: Vec<_> = views.filter(|(_, chest)| !chest.lateral).collect();
    let mut raised = draft.with_heat_maps();
    raised.retain(|(entry, _)| {
        entry.state().is_raised() && !entry.edited && codes::is_localised(entry.id)
    });
    raised.sort_by_key(|(entry, _)| !entry.urgent);
    let mut regions = Vec::new();
    for (entry, observation) in raised {
        let row = observation.row();
        let scored = frontals.iter().filter_map(|&(image, chest)| {
            Some((image, chest, chest.scores.heat.get(row)?, *chest.scores.raised.get(row)?))
        });
        let strongest =
            scored.max_by(|a, b| b.1.is_copy.cmp(&a.1.is_copy).then(a.3.total_cmp(&b.3)));
        let Some((image, chest, heat, _)) = strongest else { continue };
        let size = size_of_file(store, image.id);
        regions.extend(outlines(entry, chest, heat).into_iter().map(|outline| {
            let in_pixels = |point| {
                let (Point { x, y }, [columns, rows]) = (chest.in_file(point), size?);
                Some([x.clamp(0.0, 1.0) * columns, y.clamp(0.0, 1.0) * rows])
            };
            let pixels = outline.points().filter_map(in_pixels).collect();
            let instance = image.instance.clone();
            Region { finding: entry.id, image: image.id, instance, outline, pixels }
        }));
    }
    regions
}

fn size_of_file(store: &Store, image: ImageId) -> Option<[f32; 2]> {
    let header = radiograph::read_header(&store.image_file(image)).ok()??;
    Some([header.word(tags::COLUMNS)?, header.word(tags::ROWS)?].map(f32::from))
}

/// One for each side that the model gave, so that none lies across from what the words say.
fn outlines(entry: &Entry, chest: &ChestView, heat: &HeatMap) -> Vec<Outline> {
    let mut outlines = match (&chest.anatomy, entry.proposed.side()) {
        (Some(anatomy), _) if codes::is_of_heart(entry.id) => {
            vec![anatomy.outline(Structure::Heart).clone()]
        }
        (_, Some(Side::Bilateral)) => {
            [Side::Right, Side::Left].map(|side| around_evidence(chest, heat, Some(side))).into()
        }
        (_, side) => vec![around_evidence(chest, heat, side)],
    };
    outlines.retain(|outline| outline.area() > 0.0);
    outlines
}

fn around_evidence(chest: &ChestView, heat: &HeatMap, side: Option<Side>) -> Outline {
    let landmarks = Landmarks::of(chest.anatomy.as_ref().map(|it| &it.outlines), chest.frame);
    let strength = |(cell, strength): (u32, u16)| {
        let [x, y] = [cell % GRID, cell / GRID].map(|at| (at as f32 + 0.5) / GRID as f32);
        let own = landmarks.place(Point { x, y }.out_of(chest.frame)).side;
        if side.is_none_or(|side| side == own) { f32::from(strength) } else { 0.0 }
    };
    let map: Vec<f32> = (0..).zip(overlay::strengths(heat, [GRID; 2])).map(strength).collect();
    let level = LEVEL * map.iter().copied().fold(0.0, f32::max);
    let above: Vec<f32> = map.iter().map(|strength| strength - level).collect();
    Outline::trace(&above).moved(|point| point.out_of(chest.frame))
}

#[cfg(test)]
mod tests {
    use plainfilm_models::findings::{Finding, Scheme, State};
    use plainfilm_models::image;

    use super::*;

    #[test]
    fn each_side_that_is_named_has_an_outline_around_its_own_peak() {
        let frame = image::Region { left: 0.2, top: 0.0, right: 1.0, bottom: 0.8 };
        let mut heat = HeatMap { side: 8, shares: vec![0.0; 64] };
        (heat.shares[8 + 1], heat.shares[6 * 8 + 6]) = (0.9, 0.1);
        let centres = |side| {
            let entry = Entry {
                proposed: Finding::with(State::Present, side, None),
                ..Entry::not_assessed(Scheme::standard().kind("pleural_effusion").unwrap())
            };
            let found = outlines(&entry, &ChestView::new(frame, Default::default()), &heat);
            let centre = |it: image::Region| {
                [it.left + it.right, it.top + it.bottom].map(|sum| (50.0 * sum).round())
            };
            Vec::from_iter(found.iter().map(|outline| centre(outline.bounds().unwrap())))
        };
        let (right, left) = ([35.0, 15.0], [85.0, 65.0]);
        assert_eq!([centres(None), centres(Some(Side::Left))], [[right], [left]]);
        assert_eq!(centres(Some(Side::Bilateral)), [right, left]);
    }
}
