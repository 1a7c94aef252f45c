//! Reading image files, on inputs that the tests make themselves and on public ones.

mod builder;
mod encoders;
mod encodings;
mod fuzz;
mod greyscale;
mod header;
mod peers;
mod plain;
mod presentation;
mod real_data;
mod refusals;
mod sloppy;
