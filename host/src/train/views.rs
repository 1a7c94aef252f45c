//! Preprocessed images, read on worker threads ahead of the step that needs them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail, ensure};
use plainfilm_models::view::{Region, View};
use rayon::prelude::{IntoParallelRefIterator, ParallelIterator};

use crate::corpus;

/// A corpus whose views fit in this is read only once. A larger one streams.
const KEPT_BYTES: usize = 2 << 30;
const BATCHES_AHEAD: usize = 4;

type Slot = Arc<OnceLock<Result<View, String>>>;

pub struct Views<'a> {
    paths: Vec<&'a Path>,
    size: usize,
    slots: RefCell<HashMap<usize, Slot>>,
    first_fault: RefCell<Option<String>>,
}

fn fill<'a>(slot: &'a Slot, path: &Path, size: usize) -> &'a Result<View, String> {
    slot.get_or_init(|| corpus::read_view(path, size).map_err(|error| format!("{error:#}")))
}

impl<'a> Views<'a> {
    pub fn new(paths: Vec<&'a Path>, size: usize) -> Result<Self> {
        let missing: Vec<_> = paths.par_iter().filter(|path| !path.is_file()).collect();
        ensure!(
            missing.is_empty(),
            "{} images are missing, such as {}; `check` lists them",
            missing.len(),
            missing[0].display()
        );
        Ok(Self { paths, size, slots: RefCell::default(), first_fault: RefCell::default() })
    }

    /// Begins to read these. Each has to be taken later.
    pub fn expect(&self, rows: &[usize]) {
        for &row in rows {
            self.slots.borrow_mut().entry(row).or_insert_with(|| {
                let (slot, path, size) = (Slot::default(), self.paths[row].to_owned(), self.size);
                let shared = slot.clone();
                rayon::spawn_fifo(move || {
                    fill(&shared, &path, size);
                });
                slot
            });
        }
    }

    /// An image that does not read is blank here, and an error in the next [`Self::check`].
    pub fn take(&self, rows: &[usize]) -> Vec<View> {
        self.expect(rows);
        let (mut slots, size) = (self.slots.borrow_mut(), self.size);
        let view = |row: &usize| {
            fill(&slots[row], self.paths[*row], size).clone().unwrap_or_else(|fault| {
                self.first_fault.borrow_mut().get_or_insert(fault);
                View { size, pixels: vec![0; size * size], frame: Region::WHOLE }
            })
        };
        let views = rows.iter().map(view).collect();
        if self.paths.len() * size * size * size_of::<u16>() > KEPT_BYTES {
            rows.iter().for_each(|row| drop(slots.remove(row)));
        }
        views
    }

    /// `rows` in order, with their views.
    pub fn in_batches<'s>(
        &'s self,
        rows: &'s [usize],
        batch: usize,
    ) -> impl Iterator<Item = (&'s [usize], Vec<View>)> {
        rows.chunks(batch).enumerate().map(move |(number, own)| {
            self.expect(&rows[number * batch..rows.len().min((number + BATCHES_AHEAD) * batch)]);
            (own, self.take(own))
        })
    }

    pub fn check(&self) -> Result<()> {
        match self.first_fault.take() {
            Some(fault) => bail!("{fault}; `check` lists all such images"),
            None => Ok(()),
        }
    }
}
