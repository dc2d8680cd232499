//! Remote bases and files.
