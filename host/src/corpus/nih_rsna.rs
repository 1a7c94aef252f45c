//! ChestX-ray14, with what radiologists saw in some of its images put before the text-mined labels:
//! RSNA's classes and boxes (Shih et al. 2019), and a panel's four findings (Majkowska et al. 2020).

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use plainfilm_models::findings::FindingId;
use rayon::prelude::{IntoParallelRefMutIterator, ParallelIterator};

use super::rsna::{self, Reading};
use super::table::{Row, Table};
use super::{ReaderContext, Split, StateSet, Study, image_index, nih};

const IMAGE: &str = "Image Index";
const PANEL: [(&str, &str); 4] = [
    ("Fracture", "fracture"),
    ("Pneumothorax", "pneumothorax"),
    ("Airspace opacity", "lung_opacity"),
    ("Nodule or mass", "lung_lesion"),
];
/// What RSNA's readers meant by an opacity.
const PNEUMONIC: [&str; 2] = ["consolidation", "pneumonia"];
/// Public copies of the set come in several sizes, and one below this is a thumbnail.
const MIN_FULL_SIDE: u32 = 256;

pub fn read(folder: &Path, context: &ReaderContext) -> Result<Vec<Study>> {
    let mut studies = nih::read(folder, context)?;
    studies.par_iter_mut().try_for_each(note_size)?;
    // The size of a public copy can give its label away, which would flatter validation.
    studies.retain(|study| study.split == Split::Train || study.images[0].thumbnail_side.is_none());

    let readings = rsna::read(folder)?;
    for study in &mut studies {
        if let Some(reading) = readings.get(&study.id) {
            apply_class(reading, study);
        }
    }
    let panel = folder.join("four_findings_expert_labels.csv");
    if panel.exists() {
        relabel(&mut studies, &panel, &PANEL.map(|(column, _)| column), apply_panel)?;
    }
    Ok(studies)
}

/// Applies each row of a table to the study whose image it names.
pub(super) fn relabel(
    studies: &mut [Study],
    table: &Path,
    columns: &[&str],
    apply: fn(&Row, &mut Study) -> Result<()>,
) -> Result<()> {
    let mut by_id: HashMap<String, &mut Study> =
        studies.iter_mut().map(|study| (study.id.clone(), study)).collect();
    Table::read(table, &[&[IMAGE], columns].concat())?.rows().try_for_each(|row| {
        let study = by_id.get_mut(&image_index::key(row.required(IMAGE)?));
        study.map_or(Ok(()), |study| apply(&row, study))
    })
}

fn note_size(study: &mut Study) -> Result<()> {
    let file = &mut study.images[0];
    let (width, height) =
        image::image_dimensions(&file.path).with_context(|| file.path.display().to_string())?;
    file.thumbnail_side = Some(width.max(height)).filter(|&side| side < MIN_FULL_SIDE);
    Ok(())
}

/// Changes a finding's label, if it has one. `change` is told whether that is raised.
fn revise(study: &mut Study, change: impl Fn(&str, bool) -> Option<StateSet>) {
    for (id, label) in Vec::from_iter(study.labels.iter()) {
        if let Some(states) = label.target.is_raised().and_then(|raised| change(&id, raised)) {
            set(study, id, states);
        }
    }
}

fn set(study: &mut Study, id: FindingId, states: StateSet) {
    study.labels[id] = states.into();
    if states != StateSet::RAISED {
        study.images[0].boxes.retain(|&(boxed, _)| boxed != id);
    }
}

fn apply_class(reading: &Reading, study: &mut Study) {
    match reading {
        // One reader can overlook a nodule that the report names.
        Reading::Normal => revise(study, |id, raised| match raised && id == "lung_lesion" {
            true => Some(StateSet::UNKNOWN),
            false => Some(StateSet::NOT_RAISED),
        }),
        Reading::Opacities(regions) => {
            revise(study, |id, raised| {
                (!raised && PNEUMONIC.contains(&id)).then_some(StateSet::UNKNOWN)
            });
            if let Some(opacity) = study.labels.find("lung_opacity") {
                set(study, opacity, StateSet::RAISED);
                study.images[0].boxes.extend(regions.iter().map(|&region| (opacity, region)));
            }
        }
        Reading::OtherwiseAbnormal => {
            revise(study, |id, raised| {
                (raised && PNEUMONIC.contains(&id)).then_some(StateSet::UNKNOWN)
            });
        }
    }
    study.labels.set_any_finding(StateSet::raised_if(*reading != Reading::Normal));
}

fn apply_panel(row: &Row, study: &mut Study) -> Result<()> {
    for (column, name) in PANEL {
        let is_seen = row.yes_or_no(column)?;
        if let Some(id) = study.labels.find(name) {
            set(study, id, StateSet::raised_if(is_seen));
        }
        if is_seen {
            study.labels.set_any_finding(StateSet::RAISED);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use image::GrayImage;
    use plainfilm_models::findings::Scheme;
    use plainfilm_models::text::{Language, STANDARD_LANGUAGE};

    use super::*;
    use crate::corpus::{self, HELD_OUT, LabelRules};

    #[test]
    fn radiologists_outrank_the_text_and_no_thumbnail_is_validated_on() {
        let data = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| fs::write(data.path().join(name), text).unwrap();
        let patient =
            |split| (1..).find(|n| Split::by_hash(&format!("nih-{n}"), HELD_OUT) == split);
        let [trained, held] = [Split::Train, Split::Val].map(|split| patient(split).unwrap());
        for (name, side) in [("a", 256), ("b", 128), ("c", 256), ("d", 128)] {
            GrayImage::new(side, side).save(data.path().join(format!("{name}.png"))).unwrap();
        }
        write(
            "Data_Entry_2017_v2020.csv",
            &format!(
                "Image Index,Finding Labels,Patient ID\na.png,Effusion|Nodule,{trained}\n\
                 b.png,No Finding,{trained}\nc.png,Pneumonia,{held}\nd.png,Mass,{held}\n"
            ),
        );
        write(
            "BBox_List_2017.csv",
            "Image Index,Finding Label,Bbox [x,y,w,h]\na.png,Effusion,1,1,9,9\n",
        );
        write(
            "rsna_labels.csv",
            "Image Index;class;x;y;width;height\na.png;NORMAL;;;;\nb.png;Lung Opacity;0;0;512;256\n\
             b.png;Lung Opacity;512;0;256;256\nc.png;No Lung Opacity / Not Normal;;;;\n",
        );
        write(
            "four_findings_expert_labels.csv",
            "Image Index,Fracture,Pneumothorax,Airspace opacity,Nodule or mass\nc.png,YES,NO,NO,NO\n",
        );
        let scheme = Scheme::standard();
        let language = Language::parse(STANDARD_LANGUAGE, &scheme).unwrap();
        let source = "nih=nih-rsna:.".parse().unwrap();
        let studies =
            corpus::read(data.path(), &[source], &LabelRules::new(&scheme, &language)).unwrap();

        let found = |study: &Study| {
            let ids = ["pleural_effusion", "lung_lesion", "lung_opacity", "pneumonia", "fracture"];
            let labels = ids.map(|id| study.labels[FindingId::of(id)]).into_iter();
            let marks = labels.chain([study.labels.any_finding()]).map(|label| {
                match label.target.is_raised() {
                    Some(true) => '+',
                    Some(false) => '-',
                    None => '?',
                }
            });
            (String::from_iter(marks), study.images[0].boxes.len(), study.images[0].thumbnail_side)
        };
        let expected = [("-?--?-", 0, None), ("--+??+", 2, Some(128)), ("---?++", 0, None)];
        assert_eq!(
            Vec::from_iter(studies.iter().map(found)),
            expected.map(|(marks, boxes, side)| (marks.to_owned(), boxes, side))
        );
    }
}
