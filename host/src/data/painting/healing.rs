//! Covering a shadow with the other lung. A corpus in which everybody is ill then has well
//! patients too, who differ from the others in nothing but the shadow.

use plainfilm_models::image::Region;

use super::canvas::{Canvas, ramp};

/// Around a box, for what its drawer left out and for the blend.
const MARGIN: f32 = 0.07;
/// Below this the heart would be mirrored too.
const LOWEST: f32 = 0.62;

/// Whether all the boxes lie on one side, and above the heart.
pub fn can_heal(boxes: &[Region]) -> bool {
    let are_all = |test: fn(&Region) -> bool| boxes.iter().all(test);
    !boxes.is_empty()
        && are_all(|it| it.bottom < LOWEST)
        && (are_all(|it| it.right < 0.52) || are_all(|it| it.left > 0.48))
}

/// Mirrors about the middle of the view, which the thorax frame puts between the lungs.
pub fn heal(canvas: &mut Canvas, Region { left, top, right, bottom }: Region) {
    let before = canvas.clone();
    for at in 0..canvas.values.len() {
        let (x, y) = canvas.position(at);
        let outside = (left - x).max(x - right).max(top - y).max(y - bottom);
        let share = 1.0 - ramp(outside, 0.3 * MARGIN, MARGIN);
        canvas.values[at] += share * (before.at((1.0 - x, y)) - before.values[at]);
    }
}
