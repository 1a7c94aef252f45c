//! From findings to prose, and back.
