//! What Plainfilm's host and device must agree on. No libtorch, no sockets, no clock.
//!
//! [`Model`] turns images and a person's edits into a draft:
//!
//! ```
//! # use plainfilm_models::{Model, findings::Edits};
//! # let bundle = concat!(env!("CARGO_MANIFEST_DIR"), "/default.bundle");
//! # let folder = tempfile::tempdir()?;
//! # let chest = folder.path().join("chest.png");
//! # let sample = Model::open(bundle)?.manifest().known_answer.clone();
//! # let side = sample.pixels.len().isqrt() as u32;
//! # image::save_buffer(&chest, &sample.pixels, side, side, image::ColorType::L8)?;
//! let model = Model::open(bundle)?;
//! let record = model.draft_files(&[chest], &Edits::default())?;
//! match record.outcome.draft() {
//!     Ok(draft) => println!("{}", draft.report),
//!     Err(reason) => println!("No draft: {reason}"),
//! }
//! # assert_eq!(record.model, model.version());
//! # assert!(!matches!(record.outcome, plainfilm_models::draft::Outcome::Failed(_)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod anatomy;
pub mod batch;
pub mod bundle;
pub mod comparison;
pub mod decoding;
pub mod draft;
pub mod findings;
pub mod graphs;
pub mod image;
pub mod lines;
pub mod metrics;
mod model;
pub mod notice;
pub mod overlay;
pub mod radiograph;
pub mod reading;
pub mod release;
pub mod rules;
pub mod statistics;
pub mod table;
pub mod text;

pub use self::model::{Model, ModelError, Parts};
