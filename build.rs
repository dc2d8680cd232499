//! Links gcc's unwinder into the command, as `-static-libgcc` would. Loading it takes a twentieth of a small build.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name| env::var(name).unwrap_or_default();
    let is_native_glibc = setting("TARGET") == setting("HOST") && setting("TARGET").ends_with("-linux-gnu");
    let is_static = setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if !is_native_glibc || is_static || env::var_os("RUSTC_LINKER").is_some() {
        return;
    }
    // A compiler that lacks the archive prints the bare name.
    let Ok(found) = Command::new("cc").arg("-print-file-name=libgcc_eh.a").output() else { return };
    let archive = String::from_utf8_lossy(found.stdout.trim_ascii_end());
    if Path::new(&*archive).is_absolute() {
        for argument in ["-Wl,--whole-archive", &archive, "-Wl,--no-whole-archive"] {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
}
