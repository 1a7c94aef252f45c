//! `serve`, between DCMTK and Orthanc.

mod delivering;
mod guards;
mod keeping;
mod receiving;
mod resending;
pub mod sending;
mod surviving;
