//! What radiologists saw for the RSNA Pneumonia Detection Challenge (Shih et al. 2019), by NIH's
//! names for the images.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use plainfilm_models::image::Region;
use serde::Deserialize;

use super::table::{Row, Table, plain, read_text};
use super::{image_index, nih};

/// The publisher's three files.
const MAPPING: &str = "pneumonia-challenge-dataset-mappings_2018.json";
const CLASSES: &str = "stage_2_detailed_class_info.csv";
const BOXES: &str = "stage_2_train_labels.csv";
/// Those joined into one table, with a row for each box.
const JOINED: &str = "rsna_labels.csv";
const BOX: [&str; 4] = ["x", "y", "width", "height"];

#[derive(Debug, PartialEq)]
pub enum Reading {
    Normal,
    Opacities(Vec<Region>),
    OtherwiseAbnormal,
}

#[derive(Deserialize)]
struct Names {
    /// NIH's.
    img_id: String,
    /// The challenge's tables call it `patientId`.
    subset_img_id: String,
}

pub fn read(folder: &Path) -> Result<HashMap<String, Reading>> {
    if folder.join(JOINED).exists() {
        let table = folder.join(JOINED);
        return joined([&table; 2], "Image Index", Some);
    }
    let file = folder.join(MAPPING);
    let names = read_text(&file).and_then(|text| Ok(serde_json::from_str::<Vec<Names>>(&text)?));
    let names = names.with_context(|| {
        format!("{} needs RSNA's {MAPPING}, {CLASSES} and {BOXES}", folder.display())
    })?;
    let names =
        HashMap::<_, _>::from_iter(names.into_iter().map(|it| (it.subset_img_id, it.img_id)));
    joined([&folder.join(CLASSES), &folder.join(BOXES)], "patientId", |id| {
        names.get(&id.to_lowercase()).cloned()
    })
}

fn joined(
    [classes, boxes]: [&Path; 2],
    column: &str,
    name_of: impl Fn(String) -> Option<String>,
) -> Result<HashMap<String, Reading>> {
    let key = |row: &Row| {
        let id = row.required(column)?;
        let name =
            name_of(id.to_owned()).ok_or_else(|| row.fault(format!("{MAPPING} lacks {id}")))?;
        anyhow::Ok(image_index::key(&name))
    };
    let mut readings = HashMap::new();
    for row in Table::read(classes, &[column, "class"])?.rows() {
        let reading = match plain(row.text("class")) {
            class if class == plain("Normal") => Reading::Normal,
            class if class == plain("Lung Opacity") => Reading::Opacities(Vec::new()),
            class if class == plain("No Lung Opacity / Not Normal") => Reading::OtherwiseAbnormal,
            _ => return Err(row.fault(format!("unknown class {:?}", row.text("class")))),
        };
        readings.insert(key(&row)?, reading);
    }
    for row in Table::read(boxes, &[&[column], &BOX[..]].concat())?.rows() {
        if let Some(Reading::Opacities(regions)) = readings.get_mut(&key(&row)?) {
            regions.push(nih::boxed_region(&row, BOX)?);
        }
    }
    Ok(readings)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_publishers_files_read_as_the_joined_table_does() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
        assert!(read(folder.path()).unwrap_err().to_string().contains(CLASSES));
        write(
            MAPPING,
            r#"[{"img_id": "a.png", "subset_img_id": "e1", "subset_group": 1},
                {"img_id": "b.png", "subset_img_id": "f2"}]"#,
        );
        write(CLASSES, "patientId,class\ne1,Normal\nF2,Lung Opacity\nf2,Lung Opacity\n");
        write(
            BOXES,
            "patientId,x,y,width,height,Target\ne1,,,,,0\nf2,0,0,512,256,1\nf2,8,8,9,9,1\n",
        );
        let published = read(folder.path()).unwrap();
        assert!(matches!(&published["b"], Reading::Opacities(boxes) if boxes.len() == 2));

        write(CLASSES, "patientId,class\nc3,Normal\n");
        assert!(format!("{:#}", read(folder.path()).unwrap_err()).contains("lacks c3"));
        write(
            JOINED,
            "Image Index,class,x,y,width,height\na.png,Normal,,,,\n\
             b.png,Lung Opacity,0,0,512,256\nb.png,Lung Opacity,8,8,9,9\n",
        );
        assert_eq!(read(folder.path()).unwrap(), published);
    }
}
