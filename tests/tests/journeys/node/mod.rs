//! `serve`, between DCMTK and Orthanc.

mod guards;
mod receiving;
pub mod sending;
mod surviving;
