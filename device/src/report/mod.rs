//! A revision as other systems take it. The same revision always gives the same identifiers.

mod body;
mod canvas;
mod capture;
mod codes;
mod content;
pub mod fhir;
mod fonts;
pub mod hl7;
mod layout;
mod names;
pub mod objects;
mod outgoing;
mod pdf;
mod references;
mod sections;
mod sr;
mod statements;

pub use self::body::{Body, communication, drafted_impression};
pub use self::content::Report;
pub use self::fonts::Fonts;
pub use self::outgoing::OutgoingReport;
pub use self::pdf::render as pdf;
