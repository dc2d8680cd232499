//! The one owner of what may be shown. Whatever prints a user's value, name or source line asks here first.
//!
//! A value is secret for one of three reasons:
//!
//! - **Where it is**: in a Secret, in a patch of one, or in a Secret inside another object (`fields`).
//! - **Where it came from**: it was substituted or copied from such a place, whatever that made of its text.
//! - **Where it goes**: it is a variable that is read only in such places, by its unit or by those below.
//!
//! [`Secrets`] knows the last two for one unit. A [`View`] shows an object by all three, and a [`Screen`] shows
//! diagnostics and their source lines, for which no tree may exist.

mod derived;
mod fields;
mod generated;
mod screen;
mod secrets;
mod snippets;
pub mod token;
mod tokenize;
mod varying;
mod view;

pub use derived::Derived;
pub use generated::Generated;
pub use screen::Screen;
pub use secrets::{Inherited, Secrets};
pub use tokenize::Tokenizer;
pub use view::View;
