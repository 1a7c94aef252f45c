//! Drafts one study: `cargo run --release --example draft BUNDLE FILE...`

use plainfilm_models::findings::Edits;
use plainfilm_models::{Model, ModelError};

fn main() -> Result<(), ModelError> {
    let mut arguments = std::env::args_os().skip(1);
    let model = Model::open(arguments.next().expect("give a bundle, then the study's files"))?;
    let record = model.draft_files(&arguments.collect::<Vec<_>>(), &Edits::default())?;
    match record.outcome.draft() {
        Ok(draft) => println!("{}\n\n{}", draft.report, draft.impression),
        Err(reason) => println!("No draft: {reason}"),
    }
    Ok(())
}
