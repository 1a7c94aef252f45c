//! Preprocessed images, read on worker threads ahead of the step that needs them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use plainfilm_models::image::{InputImage, Region};

use super::cache::ImageCache;

/// A corpus whose views fit in this stays in memory. A larger one streams from the cache.
const KEPT_BYTES: usize = 2 << 30;
const BATCHES_AHEAD: usize = 4;

type Slot = Arc<OnceLock<Result<InputImage, String>>>;

pub struct ImageLoader<'a> {
    paths: Vec<&'a Path>,
    pub cache: ImageCache,
    slots: RefCell<HashMap<usize, Slot>>,
    first_fault: RefCell<Option<String>>,
}

fn fill<'a>(slot: &'a Slot, path: &Path, cache: &ImageCache) -> &'a Result<InputImage, String> {
    slot.get_or_init(|| cache.read(path).map_err(|error| format!("{error:#}")))
}

impl<'a> ImageLoader<'a> {
    pub fn new(paths: Vec<&'a Path>, cache: ImageCache) -> Self {
        Self { paths, cache, slots: RefCell::default(), first_fault: RefCell::default() }
    }

    /// Begins to read these. Each has to be taken later.
    pub fn expect(&self, rows: &[usize]) {
        for &row in rows {
            self.slots.borrow_mut().entry(row).or_insert_with(|| {
                let (slot, path, cache) =
                    (Slot::default(), self.paths[row].to_owned(), self.cache.clone());
                let shared = slot.clone();
                rayon::spawn_fifo(move || {
                    fill(&shared, &path, &cache);
                });
                slot
            });
        }
    }

    /// An image that does not read is blank here, and an error in the next [`Self::check`].
    pub fn take(&self, rows: &[usize]) -> Vec<InputImage> {
        self.expect(rows);
        let (mut slots, size) = (self.slots.borrow_mut(), self.cache.size);
        let view = |row: &usize| {
            fill(&slots[row], self.paths[*row], &self.cache).clone().unwrap_or_else(|fault| {
                self.first_fault.borrow_mut().get_or_insert(fault);
                InputImage { size, pixels: vec![0; size * size], frame: Region::WHOLE }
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
    ) -> impl Iterator<Item = (&'s [usize], Vec<InputImage>)> {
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
