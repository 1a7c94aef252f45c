//! A made-up corpus in the publishers' layouts.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use image::GrayImage;
use image::imageops::{crop_imm, rotate90};
use plainfilm_tests::composite;
use serde_json::json;

const STUDIES: u32 = 24;
const CHEXBERT_HEADER: &str = "Id,Cardiomegaly,Pneumothorax,Enlarged Cardiomediastinum,Lung Opacity,\
    Lung Lesion,Edema,Consolidation,Pneumonia,Atelectasis,Pleural Effusion,Pleural Other,Fracture,Support Devices";

pub fn write(data: &Path) {
    let chest = composite();
    let film =
        |index: u32| crop_imm(&chest, index % 9, index / 3, 220 - index, 200 + index).to_image();
    write_iu(&data.join("iu-xray"), &film);
    write_nih(&data.join("nih"), &film);
}

fn write_iu(folder: &Path, film: &dyn Fn(u32) -> GrayImage) {
    fs::create_dir_all(folder.join("ecgen-radiology")).unwrap();
    let (mut labels, mut projections) =
        (format!("{CHEXBERT_HEADER}\n"), "uid,filename,projection\n".to_owned());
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

fn write_nih(folder: &Path, film: &dyn Fn(u32) -> GrayImage) {
    fs::create_dir_all(folder.join("images_001/images")).unwrap();
    let mut entries =
        "Image Index,Finding Labels,Patient ID\nnot-downloaded.png,Mass,99\n".to_owned();
    for patient in 1..=STUDIES {
        film(patient).save(folder.join(format!("images_001/images/{patient:08}_000.png"))).unwrap();
        let labels = ["Effusion|Mass", "No Finding"][patient as usize % 2];
        writeln!(entries, "{patient:08}_000.png,{labels},{patient}").unwrap();
    }
    fs::write(folder.join("Data_Entry_2017_v2020.csv"), entries).unwrap();
    let boxes =
        "Image Index,Finding Label,Bbox [x,y,w,h],,,\n00000002_000.png,Mass,200.5,300,100,120\n";
    fs::write(folder.join("BBox_List_2017.csv"), boxes).unwrap();
}
