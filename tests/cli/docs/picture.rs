//! The README's picture, which is drawn from the coloured output of a real diff.

use std::fs;

use crate::support::project;

const PICTURE: &str = "docs/diff.svg";

#[test]
fn the_picture_shows_what_diff_prints() {
    let scratch = crate::shipped::checkout();
    scratch.commit_all();
    scratch.edit("examples/fleet/clusters/prod/shop.yaml", "tag: '1.4'", "tag: '1.5'");
    let mut command = scratch.command(env!("CARGO_BIN_EXE_unitize"));
    command.current_dir(scratch.path("examples/fleet")).args(["diff", "--color", "always"]);
    let outcome = crate::support::run(&mut command, "");
    assert_eq!((outcome.status, outcome.stderr.as_str()), (1, ""));

    let terminal = anstyle_svg::Term::new().palette(palette()).min_width_px(560);
    let picture = terminal.render_svg(&format!("$ unitize diff\n{}", outcome.stdout));
    let path = project().join(PICTURE);
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        fs::write(&path, &picture).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == picture, "{PICTURE} is out of date; run with UPDATE_GOLDEN=1");
}

/// Uses the bright colours in place of the normal ones, since normal red is hard to read on black.
fn palette() -> anstyle_svg::Palette {
    let mut palette = anstyle_svg::VGA;
    palette.0.copy_within(9.., 1);
    palette
}
