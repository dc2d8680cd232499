//! `unitize template` beside helm.

fn main() {}
