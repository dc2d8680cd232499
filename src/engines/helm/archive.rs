//! Reads the files of a packaged chart into memory. Nothing is written to disk.

use std::io::{self, Read};
use std::path::Path;

use super::chart::Allowance;
use super::file::File;
use crate::base::diag::{Diagnostic, Files, Result};
use crate::base::go::path;

/// `path` names the archive in messages.
pub fn read(bytes: &[u8], path: &Path, files: &Files, allowance: &mut Allowance) -> Result<Vec<File>> {
    let refusal =
        |reason: &str| Diagnostic::general(format!("cannot read the chart `{}`: {reason}", files.display(path)));
    let broken = |_: io::Error| refusal("it is not a whole tar archive in gzip, within the limit on a chart's size");
    // The limit also covers what the tar reader reads for itself, such as long names.
    let bound = allowance.bytes_left() as u64;
    let mut archive = tar::Archive::new(flate2::bufread::MultiGzDecoder::new(bytes).take(bound));
    let mut found = Vec::new();
    let mut kept = 0;
    for entry in archive.entries().map_err(broken)? {
        let mut entry = entry.map_err(broken)?;
        let kind = entry.header().entry_type();
        if kind.is_dir() || kind.is_pax_global_extensions() {
            continue;
        }
        let name = name_inside(&String::from_utf8_lossy(&entry.path_bytes())).map_err(refusal)?;
        let size = usize::try_from(entry.size()).unwrap_or(usize::MAX);
        allowance.take(size, &name)?;
        kept += size;
        let mut content = Vec::with_capacity(size);
        if entry.read_to_end(&mut content).map_err(broken)? != size {
            return Err(broken(io::ErrorKind::UnexpectedEof.into()));
        }
        found.push(File::new(name.clone(), path.join(name), content));
    }
    match archive.into_inner().limit() {
        0 => Err(broken(io::ErrorKind::UnexpectedEof.into())),
        left => allowance.take_overhead(((bound - left) as usize).saturating_sub(kept)).map(|()| found),
    }
}

/// The top folder is dropped, whatever it is called.
fn name_inside(name: &str) -> Result<String, &'static str> {
    const LONGEST: usize = 4096;
    let name = name.replace('\\', "/");
    let inside = path::clean(name.split_once('/').ok_or("it has a file that is in no folder")?.1);
    if inside == "." || inside.starts_with("..") || inside.starts_with('/') || inside.get(1..3) == Some(":/") {
        return Err("it has a path that leads outside the chart");
    }
    if inside.len() > LONGEST { Err("it has a path that is too long") } else { Ok(inside) }
}
