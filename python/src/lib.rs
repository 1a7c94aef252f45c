//! The native half of the Python package. It hands values to `models` and back, and releases the
//! GIL for all work. Answers cross as the command line's own JSON.

mod drafting;
mod errors;
mod pictures;
mod text;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::drafting::{Answer, Model};
    #[pymodule_export]
    use crate::errors::ReadError;
    #[pymodule_export]
    use crate::pictures::{Source, sample};
    #[pymodule_export]
    use crate::text::Labeller;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
