//! What users do, through the real binaries.

mod agreement;
mod anatomy;
mod bundles;
mod corpora;
mod demo;
mod describing;
mod drafting;
mod evaluating;
mod graphs;
mod importing;
mod labelling;
mod names;
mod node;
mod other_hospitals;
mod previewing;
mod real_data;
mod released;
mod review;
mod runtimes;
mod second_reader;
mod timer;
mod training;
mod updating;
mod upgrading;
