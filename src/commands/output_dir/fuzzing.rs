//! What a fuzz target checks of a folder's index.

use std::path::{Component, Path};

use super::index::{FILE_NAME, Index};

/// An index that is accepted names only files inside its folder, and is stored without loss.
pub fn assert_reads(text: &str) {
    let parse = |text: &str| Index::parse(text.as_bytes(), Path::new(FILE_NAME));
    let Ok(index) = parse(text) else { return };
    for file in index.files.iter().chain(index.pending.keys()) {
        assert!(Path::new(file).components().all(|part| matches!(part, Component::Normal(_))), "{file}");
    }
    assert_eq!(parse(&index.text()).unwrap(), index);
}
