//! `serve`, between DCMTK and Orthanc.

mod guards;
mod keeping;
mod receiving;
mod resending;
pub mod sending;
mod surviving;
