//! Errors as Python's ordinary exceptions.

use std::io;

use plainfilm_models::bundle::BundleError;
use plainfilm_models::findings::EditError;
use plainfilm_models::radiograph;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::{PyErr, PyResult, Python};

pyo3::create_exception!(plainfilm, ReadError, PyValueError, "An image could not be read.");

pub fn exception(error: anyhow::Error) -> PyErr {
    let error = match error.downcast::<PyErr>() {
        Ok(own) => return own,
        Err(error) => error,
    };
    let message = format!("{error:#}");
    match error.downcast_ref() {
        Some(BundleError::Io(cause)) => io::Error::new(cause.kind(), message).into(),
        Some(_) => PyValueError::new_err(message),
        None if error.is::<EditError>() => PyValueError::new_err(message),
        None if error.is::<radiograph::ReadError>() => ReadError::new_err(message),
        None => PyRuntimeError::new_err(message),
    }
}

/// Other Python threads run meanwhile.
pub fn released<T: Send>(
    python: Python,
    work: impl FnOnce() -> anyhow::Result<T> + Send,
) -> PyResult<T> {
    python.detach(work).map_err(exception)
}

/// Lets Ctrl-C end a long call.
pub fn check_signals() -> anyhow::Result<()> {
    Ok(Python::attach(|python| python.check_signals())?)
}
