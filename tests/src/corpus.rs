//! A made-up corpus in the publishers' layouts.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use image::imageops::{crop_imm, rotate90};
use image::{GrayImage, Luma};
use serde_json::json;

use crate::composite;

const STUDIES: u32 = 24;
pub const CHEXPERT_LABELS: &str = "Cardiomegaly,Pneumothorax,Enlarged Cardiomediastinum,Lung Opacity,\
    Lung Lesion,Edema,Consolidation,Pneumonia,Atelectasis,Pleural Effusion,Pleural Other,Fracture,Support Devices";

pub fn write(data: &Path) {
    let chest = composite();
    write_iu(&data.join("iu-xray"), &|index| film(&chest, index));
    write_nih(&data.join("nih"), &|index| film(&chest, index), STUDIES);
}

/// A different crop for each index up to 1,000 or so.
pub fn film(chest: &GrayImage, index: u32) -> GrayImage {
    let (shape, round) = (index % 25, index / 25);
    crop_imm(chest, shape % 9 + round % 7, shape / 3 + round / 7, 220 - shape, 200 + shape)
        .to_image()
}

/// The sources of [`crate::training::ANATOMY`].
pub fn write_anatomy(data: &Path) {
    let chest = composite();
    let save = |name: String, image: &GrayImage| {
        let path = data.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        image.save(path).unwrap();
    };
    for index in 0..6 {
        let image = film(&chest, index);
        for name in ["outlined/png/1.2.", "young/person", "others/hand_", "others/knee_"] {
            save(format!("{name}{index}.png"), &image);
        }
        for (name, columns) in [("right_lung", 30..90), ("heart", 90..150), ("left_lung", 150..200)]
        {
            let inside = |x, y| Luma([u8::from(columns.contains(&x) && (40..170).contains(&y))]);
            let mask = GrayImage::from_fn(image.width(), image.height(), inside);
            save(format!("outlined/mask/{name}/1.2.{index}.png"), &mask);
        }
    }
}

fn write_iu(folder: &Path, film: &dyn Fn(u32) -> GrayImage) {
    fs::create_dir_all(folder.join("ecgen-radiology")).unwrap();
    let (mut labels, mut projections) =
        (format!("Id,{CHEXPERT_LABELS}\n"), "uid,filename,projection\n".to_owned());
    let mut splits = json!({"train": [], "val": [], "test": []});
    for uid in 1..=STUDIES {
        let (text, mesh, label) = match uid % 2 {
            0 => ("Mild cardiomegaly.", "Cardiomegaly/mild", "1.0"),
            _ => ("The heart is normal in size.", "normal", "0.0"),
        };
        let mut images = String::new();
        for (view, image) in [("Frontal", film(uid)), ("Lateral", rotate90(&film(uid)))] {
            image.save(folder.join(format!("CXR{uid}_IM-{view}.png"))).unwrap();
            write!(images, r#"<parentImage id="CXR{uid}_IM-{view}"/>"#).unwrap();
            writeln!(projections, "{uid},{uid}_IM-{view}.dcm.png,{view}").unwrap();
        }
        let findings =
            format!(r#"<AbstractText Label="FINDINGS">{text} No pneumothorax.</AbstractText>"#);
        let report =
            format!("<eCitation>{findings}<MeSH><major>{mesh}</major></MeSH>{images}</eCitation>");
        fs::write(folder.join(format!("ecgen-radiology/{uid}.xml")), report).unwrap();
        writeln!(labels, "CXR{uid}_IM,{label},0.0,,,,,,,,,,,").unwrap();
        let split = ["val", "val", "test", "test"].get(uid as usize - 1).unwrap_or(&"train");
        splits[split].as_array_mut().unwrap().push(json!({"id": format!("CXR{uid}_IM")}));
    }
    fs::write(folder.join("chexbert_labels.csv"), labels).unwrap();
    fs::write(folder.join("indiana_projections.csv"), projections).unwrap();
    fs::write(folder.join("annotation.json"), splits.to_string()).unwrap();
}

pub fn write_nih(folder: &Path, film: &dyn Fn(u32) -> GrayImage, patients: u32) {
    fs::create_dir_all(folder.join("images_001/images")).unwrap();
    let mut entries =
        "Image Index,Finding Labels,Patient ID\nnot-downloaded.png,Mass,9999\n".to_owned();
    for patient in 1..=patients {
        film(patient).save(folder.join(format!("images_001/images/{patient:08}_000.png"))).unwrap();
        let labels = ["Effusion|Mass", "No Finding"][patient as usize % 2];
        writeln!(entries, "{patient:08}_000.png,{labels},{patient}").unwrap();
    }
    fs::write(folder.join("Data_Entry_2017_v2020.csv"), entries).unwrap();
    let boxes =
        "Image Index,Finding Label,Bbox [x,y,w,h],,,\n00000002_000.png,Mass,200.5,300,100,120\n";
    fs::write(folder.join("BBox_List_2017.csv"), boxes).unwrap();
}

const SENTENCES: [&str; 12] = [
    "The lungs are clear.",
    "There is no focal consolidation, pleural effusion or pneumothorax.",
    "The mediastinal contours are normal.",
    "There is a small left pleural effusion.",
    "Mild bibasilar atelectasis.",
    "No acute fracture is seen.",
    "There is mild pulmonary edema.",
    "An endotracheal tube is in place.",
    "Degenerative changes of the thoracic spine are noted.",
    "The upper abdomen is unremarkable.",
    "There is no pneumothorax.",
    "The aorta is tortuous.",
];

/// Hard links to `films`, in MIMIC-CXR-JPG's layout and proportions: 5 images to 3 studies, and 7
/// studies to 2 patients. Even studies have cardiomegaly. Of each `period` patients, the first is for
/// validation and the second for test.
pub fn write_mimic(folder: &Path, films: &[PathBuf], images: usize, period: usize) {
    let mut split = "dicom_id,study_id,subject_id,split\n".to_owned();
    let mut metadata = "dicom_id,subject_id,study_id,ViewPosition,Rows\n".to_owned();
    let (mut labels, mut last) = (format!("subject_id,study_id,{CHEXPERT_LABELS}\n"), None);
    for image in 0..images {
        let number = image * 3 / 5;
        let (patient, study) = (number * 2 / 7, 50_000_000 + number);
        let subject = 10_000_000 + patient * 131;
        let own = folder.join(format!("files/p{}/p{subject}/s{study}", subject / 1_000_000));
        let is_first = last.replace(number) != Some(number);
        if is_first {
            fs::create_dir_all(&own).unwrap();
            fs::write(own.with_extension("txt"), mimic_report(number)).unwrap();
            writeln!(labels, "{subject},{study},{}.0,0.0,,,,,,,,,,,", 1 - number % 2).unwrap();
        }
        let id = format!("{image:08x}-0a1b2c3d-4e5f6a7b-8c9d0e1f-2a3b4c5d");
        fs::hard_link(&films[image % films.len()], own.join(format!("{id}.jpg"))).unwrap();
        let name = ["validate", "test"].get(patient % period).unwrap_or(&"train");
        writeln!(split, "{id},{study},{subject},{name}").unwrap();
        let view = if is_first { "PA" } else { "LATERAL" };
        writeln!(metadata, "{id},{subject},{study},{view},3056").unwrap();
    }
    for (name, table) in [("split", split), ("metadata", metadata), ("chexpert", labels)] {
        fs::write(folder.join(format!("mimic-cxr-2.0.0-{name}.csv")), table).unwrap();
    }
}

/// About 50 words, like MIMIC's, and one of 4,000 rare ones.
fn mimic_report(number: usize) -> String {
    let heart = ["Moderate cardiomegaly.", "The heart is normal in size."][number % 2];
    let chosen = number.wrapping_mul(2_654_435_761) >> 7;
    let sentences = SENTENCES.iter().enumerate().filter(|(place, _)| (chosen >> place) & 1 == 1);
    let sentences: Vec<_> = sentences.map(|(_, sentence)| *sentence).collect();
    let rare: String = [1, 16, 256]
        .map(|unit| char::from(b'a' + (number / unit % 16) as u8))
        .into_iter()
        .collect();
    format!(
        " FINAL REPORT\n INDICATION:  ___ with cough, question pneumonia.\n \n FINDINGS: \n \n {heart}\n {}\n \
         The q{rare} is seen.\n \n IMPRESSION: \n \n {heart}\n",
        sentences.join("\n ")
    )
}
