//! Reading all that the store holds, to find what is damaged.

use std::fs;

use anyhow::Result;
use rusqlite::Connection;

use super::deployment::Deployment;
use super::disk::{self, UNFILED};
use super::integrity::{self, Depth};
use super::{ImageId, Store, StudyId, images, studies};

#[derive(Default)]
pub struct Verification {
    pub studies: usize,
    pub images: usize,
    /// In words, without patient data, like the next.
    pub faults: Vec<String>,
    /// What is odd, but has lost nothing.
    pub remarks: Vec<String>,
}

impl Store {
    pub fn verify(&self) -> Result<Verification> {
        let mut found =
            Verification { faults: self.read(database_faults)?, ..Verification::default() };
        if !found.faults.is_empty() {
            // Flagging an image would write to it.
            return Ok(found);
        }
        for study in self.read(|db| studies::ids_after(db, StudyId::default(), u32::MAX))? {
            found.studies += 1;
            if let Err(error) = self.read(|db| read_whole(db, study)) {
                found.faults.push(format!("study {study}: its records cannot be read: {error}"));
            }
        }
        let mut last = ImageId::default();
        while let batch @ [.., end] = &self.read(|db| integrity::records_after(db, last))?[..] {
            for record in self.check(batch, Depth::Every)?.iter().filter(|it| it.damaged) {
                let file = self.image_file(record.image);
                let state = if file.exists() { "is not the file that came" } else { "is missing" };
                found.faults.push(format!("study {}: {} {state}", record.study, file.display()));
            }
            (last, found.images) = (end.image, found.images + batch.len());
        }
        for installed in self.read(Deployment::read)?.installed {
            let hash = disk::digest(&self.bundle_file(&installed.sha256));
            if !hash.is_ok_and(|hash| disk::hex(&hash) == installed.sha256) {
                found.faults.push(format!(
                    "the bundle of release {} is damaged; `plainfilm update` fetches it again",
                    installed.release
                ));
            }
        }
        self.find_strays(last, &mut found)?;
        Ok(found)
    }

    /// Files above `last` came while this ran, or were never acknowledged.
    fn find_strays(&self, last: ImageId, found: &mut Verification) -> Result<()> {
        for image in disk::images_on_disk(&self.folder)? {
            let (image, listed) = (image?, "SELECT count(*) FROM images WHERE id = ?");
            let is_listed: bool = self.read(|db| {
                Ok(db.prepare_cached(listed)?.query_row([image], |row| row.get(0))?)
            })?;
            let file = self.image_file(image);
            if image <= last && !is_listed && file.exists() {
                found.faults.push(format!("{} belongs to no study", file.display()));
            }
        }
        let unfiled = self.folder.join(UNFILED);
        if let Ok(count @ 1..) = fs::read_dir(&unfiled).map(Iterator::count) {
            found.remarks.push(format!("{} holds {count} images whose storing was cut short. Their senders were not told of success", unfiled.display()));
        }
        Ok(())
    }
}

fn database_faults(db: &Connection) -> Result<Vec<String>> {
    let mut query = db.prepare(
        "SELECT 'the database is damaged: ' || integrity_check FROM pragma_integrity_check(10) WHERE integrity_check != 'ok'
         UNION ALL SELECT DISTINCT 'the database lacks rows of ' || parent FROM pragma_foreign_key_check",
    )?;
    Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

fn read_whole(db: &Connection, study: StudyId) -> Result<()> {
    let latest = match studies::get(db, study) {
        // Retention has removed it since it was listed.
        Err(error) if error.is::<studies::Refused>() => return Ok(()),
        found => found?.revision_number(),
    };
    images::of_study(db, study)?;
    (1..=latest).try_for_each(|number| studies::revision(db, study, number).map(drop))
}
