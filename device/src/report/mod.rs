//! A revision as other systems take it. The same revision always gives the same identifiers.

mod addressee;
mod body;
mod canvas;
mod capture;
mod codes;
mod content;
pub mod fhir;
pub mod fhir_subject;
mod fonts;
pub mod hl7;
mod layout;
mod names;
mod notice;
pub mod objects;
mod outgoing;
mod pdf;
mod references;
mod regions;
mod sections;
mod sr;
mod statements;
mod triage;

pub use self::addressee::Addressee;
pub use self::body::{Body, communication, drafted_impression};
pub use self::content::Report;
pub use self::fonts::Fonts;
pub use self::notice::Notice;
pub use self::outgoing::OutgoingReport;
pub use self::pdf::{notice as notice_pdf, render as pdf};
