//! Go templates with Helm's functions.
