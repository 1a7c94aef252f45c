//! `serve`, between DCMTK and Orthanc.

mod guards;
mod receiving;
mod sending;
mod surviving;
