//! Comparing an image with the stored ones that have its UID. Units resend an image after correcting
//! it, and some reuse a UID for another picture.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use plainfilm_models::image::Image;
use plainfilm_models::radiograph;

use crate::child;
use crate::node::Node;
use crate::panics::locked;
use crate::store::copies::{Comparison, Likeness, Namesake};
use crate::store::filing::Incoming;
use crate::store::identity::Identity;
use crate::store::integrity::Depth;

/// So that a unit that gives every image one UID costs no more for each image than for the last.
const MAX_COMPARED: usize = 4;
/// One comparison at a time, since each holds two full-size images twice.
static COMPARING: Mutex<()> = Mutex::new(());

/// With the latest namesakes, the latest first.
pub fn compare(
    node: &Node,
    incoming: &Incoming,
    namesakes: &[Namesake],
) -> Result<Vec<Comparison>> {
    let compare = |&namesake: &Namesake| {
        let earlier = node.store.image_file(namesake.image);
        let likeness = match node.store.is_damaged(namesake.image, Depth::Every)? {
            true => Likeness::EarlierUnreadable,
            false => likeness_in_child(node, &earlier, &incoming.file)?,
        };
        Ok(Comparison {
            namesake,
            likeness,
            has_new_header: header(&earlier) != header(&incoming.file),
        })
    };
    namesakes.iter().rev().take(MAX_COMPARED).map(compare).collect()
}

/// All of it that the node acts on.
fn header(file: &Path) -> Option<(serde_json::Value, radiograph::Tags)> {
    let header = radiograph::read_header(file).ok()??;
    Some((serde_json::to_value(Identity::of(&header)).ok()?, header.tags()))
}

/// If either image crashes or hangs the decoder, they count as two, so both are shown.
fn likeness_in_child(node: &Node, earlier: &Path, new: &Path) -> Result<Likeness> {
    let _turn = locked(&COMPARING);
    let mut command = child::command("compare")?;
    let output =
        child::output_within(command.args([earlier, new]), node.config.limits.examine_seconds.0)?;
    Ok(output
        .and_then(|output| serde_json::from_slice(&output.stdout).ok())
        .unwrap_or(Likeness::Other))
}

/// The child's side.
pub fn print_likeness(earlier: &Path, new: &Path) -> Result<()> {
    child::forbid_core_files()?;
    Ok(write!(io::stdout(), "{}", serde_json::to_string(&likeness(earlier, new))?)?)
}

/// Only exact copies are alike: taking two pictures for one would drop one from the draft.
fn likeness(earlier: &Path, new: &Path) -> Likeness {
    let Ok(old) = radiograph::read_shown(earlier) else {
        return Likeness::EarlierUnreadable;
    };
    let Ok(image) = radiograph::read_shown(new) else { return Likeness::Other };
    let sizes =
        [&old, &image].map(|&Image { width, height, .. }| [width as usize, height as usize]);
    let stored = |file| radiograph::stored_pixels(&fs::read(file).ok()?).ok();
    let same_stored = || orientation([&stored(earlier)?, &stored(new)?], sizes);
    let is_mirrored =
        |file| radiograph::read_tags(file).ok().flatten().map(|tags| tags.stored_mirrored);
    match orientation([&old.pixels, &image.pixels], sizes) {
        Some(0) => Likeness::Same,
        Some(_) => Likeness::Reoriented,
        None => match same_stored() {
            Some(0) if is_mirrored(earlier) == is_mirrored(new) => Likeness::Rewindowed,
            Some(_) => Likeness::Reoriented,
            None => Likeness::Other,
        },
    }
}

/// Which of the eight flips and turns makes the first grid of the second, 0 being none.
fn orientation<T: PartialEq>(
    [first, second]: [&[T]; 2],
    [[width, height], other]: [[usize; 2]; 2],
) -> Option<u8> {
    (0..8).find(|way| {
        let [flips_x, flips_y, transposes] = [1, 2, 4].map(|bit| way & bit != 0);
        let source = |at: usize| {
            let (x, y) = (at % width, at / width);
            let x = if flips_x { width - 1 - x } else { x };
            let y = if flips_y { height - 1 - y } else { y };
            if transposes { x * height + y } else { y * width + x }
        };
        other == if transposes { [height, width] } else { [width, height] }
            && [first.len(), second.len()] == [width * height; 2]
            && first.iter().enumerate().all(|(at, value)| *value == second[source(at)])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flips_and_turns_are_found_and_one_other_pixel_is_another_picture() {
        let found = |second: &[u8], size| orientation([b"abcdef", second], [[3, 2], size]);
        assert_eq!(found(b"abcdef", [3, 2]), Some(0));
        for (turned, size) in [(b"cbafed", [3, 2]), (b"defabc", [3, 2]), (b"daebfc", [2, 3])] {
            assert!(found(turned, size) > Some(0));
        }
        assert_eq!([found(b"abcdeg", [3, 2]), found(b"abcdef", [2, 3])], [None; 2]);
    }
}
