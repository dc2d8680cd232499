//! What release 0.1.0 promised: its library API, and that the files it wrote keep working.
//!
//! A failure here is a break for users. Mend the product, not the test.

mod public_api;
mod released;
