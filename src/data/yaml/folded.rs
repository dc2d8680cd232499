//! What go-yaml v3 does to a `>` scalar by printing it and reading it back.

/// The lines as go-yaml prints them. Its `yaml_emitter_write_folded` doubles the line break after each unindented line,
/// so that reading folds the two breaks back into one. But go-yaml decides by the first line of the whole text, where
/// it should look at the next line.
pub fn printed(text: &str) -> String {
    let doubles = text.trim_start_matches('\n').starts_with(|c| c != ' ' && c != '\t');
    let mut printed = String::with_capacity(text.len() + 16);
    for line in text.split_inclusive('\n') {
        printed.push_str(line);
        if doubles && line.ends_with('\n') && !line.starts_with(['\n', ' ', '\t']) {
            printed.push('\n');
        }
    }
    printed
}

/// The text that reading back [`printed`] gives.
pub fn after_round_trip(text: &str) -> String {
    let printed = printed(text);
    let body = printed.trim_end_matches('\n');
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    let mut read = String::with_capacity(printed.len());
    let (mut previous, mut blank_lines): (Option<&str>, usize) = (None, 0);
    for line in body.split('\n') {
        if line.is_empty() {
            blank_lines += 1;
            continue;
        }
        match previous {
            Some(previous) if is_indented(previous) || is_indented(line) => read.push('\n'),
            Some(_) if blank_lines == 0 => read.push(' '),
            _ => {}
        }
        read.extend(std::iter::repeat_n('\n', blank_lines));
        read.push_str(line);
        (previous, blank_lines) = (Some(line), 0);
    }
    let keeps_all_breaks = text.ends_with("\n\n") || text == "\n";
    let breaks = if keeps_all_breaks { printed.len() - body.len() } else { usize::from(text.ends_with('\n')) };
    read.extend(std::iter::repeat_n('\n', breaks));
    read
}
