//! The one owner of what may be shown. Whatever prints a user's value, name or source line asks here first.
//!
//! A value is secret for one of three reasons:
//!
//! - **Where it is**: in a Secret, in a patch of one, or in a Secret inside another object (`fields`).
//! - **Where it came from**: it was substituted or copied from such a place, or a template made it from such a
//!   value. The template engine follows values by their marks.
//! - **Where it goes**: it is a variable or a release's value that ends up only in such places. Where that
//!   is not known, the value is judged by its name and its shape (`credentials`).
//!
//! [`Secrets`] knows the last two for one unit. A [`View`] shows an object by all three, and a [`Screen`] shows
//! diagnostics and their source lines, for which no tree may exist. A [`Redactor`] masks known values in free text.

mod credentials;
mod fields;
mod marks;
mod screen;
mod secrets;
mod snippets;
pub mod token;
mod tokenize;
mod view;

pub use crate::base::redactor::Redactor;
pub use credentials::{has_password_inside, likely_credentials, may_be_password};
pub use fields::{Visibility, add_secret, for_each_field, may_print_secret};
pub use marks::{find_marks, mask_unknown};
pub use screen::Screen;
pub use secrets::{Inherited, Secrets};
pub use tokenize::Tokenizer;
pub use view::{Sensitivity, View};
