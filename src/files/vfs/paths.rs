//! Path arithmetic that does not touch a disk.

use std::path::{Component, Path, PathBuf};

/// Joins and then cancels each `..` against the part before it, as Go's `filepath.Join` does.
pub fn join(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut joined = PathBuf::with_capacity(base.as_os_str().len() + path.as_ref().as_os_str().len() + 1);
    joined.push(base);
    for part in path.as_ref().components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => match joined.components().next_back() {
                Some(Component::Normal(_)) => drop(joined.pop()),
                Some(Component::RootDir) => {}
                _ => joined.push(".."),
            },
            part => joined.push(part),
        }
    }
    joined
}

/// Joins so that the result cannot leave `root`: `/app` and `../../app` both mean `app`.
pub fn join_clamped(root: &Path, path: &str) -> PathBuf {
    let inside = join(Path::new("/"), path);
    join(root, inside.components().filter(|part| matches!(part, Component::Normal(_))).collect::<PathBuf>())
}

/// The relative path from the folder `from` to `to`, with forward slashes. Both arguments are absolute.
pub fn relative(from: &Path, to: &Path) -> String {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way = with_slashes(&up.chain(to.components().skip(shared)).collect::<PathBuf>());
    if way.is_empty() { ".".into() } else { way }
}

/// `path`, with `label` in place of `root`.
pub fn labelled(label: &str, root: &Path, path: &Path) -> PathBuf {
    if path == root { label.into() } else { format!("{label}/{}", relative(root, path)).into() }
}

pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub fn is_yaml(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes();
    name.ends_with(b".yaml") || name.ends_with(b".yml")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_and_relates() {
        assert_eq!(join(Path::new("a"), "../../b/./c"), Path::new("../b/c"));
        assert_eq!(join_clamped(Path::new("/root"), "../../app"), Path::new("/root/app"));
        assert_eq!(relative(Path::new("/a/b"), Path::new("/a/c/d")), "../c/d");
    }
}
