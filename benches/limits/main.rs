//! Times input past each limit and large input below them, all under a 1 GiB cap on memory:
//! `cargo bench --bench limits [-- WORD]`. It fails if a case ends wrongly, never for its time.

mod below;
mod past;
mod runs;
mod tree;

use std::process::ExitCode;

use tree::Tree;

fn main() -> ExitCode {
    let (flags, words): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|argument| argument == "--bench");
    if flags.is_empty() {
        // `cargo test --all-targets` runs this too, without the flag and with an unoptimised binary.
        return ExitCode::SUCCESS;
    }
    let is_wanted = |name: &str| words.iter().all(|word| name.contains(word));
    let mut has_failed = false;
    let mut time = |tree: Tree, is_right: fn(Option<i32>, &str) -> bool| {
        let (seconds, status, message) = tree.run().expect("a scratch folder and a shell");
        if !is_right(status, &message) {
            eprintln!("wrong end, with status {status:?}: {message:.400}");
            has_failed = true;
        }
        seconds
    };
    println!("| Past a limit | Refused in |\n|:--|--:|");
    for (name, tree) in past::CASES.iter().chain(runs::REFUSED).filter(|(name, _)| is_wanted(name)) {
        let is_refusal = |status, message: &str| {
            status == Some(2) && ["limit", "too much", "larger than"].iter().any(|word| message.contains(word))
        };
        println!("| {name} | {:.2} s |", time(tree(), is_refusal));
    }
    println!("\n| Large, and of no use to the run | Finished in |\n|:--|--:|");
    for (name, tree) in runs::FINISHED.iter().filter(|(name, _)| is_wanted(name)) {
        println!("| {name} | {:.2} s |", time(tree(), |status, _| matches!(status, Some(0 | 1))));
    }
    println!("\n| Below the limits | A tenth | All | Ratio |\n|:--|--:|--:|--:|");
    for (name, size, tree) in below::CASES.iter().filter(|(name, ..)| is_wanted(name)) {
        let [small, large] = [size / 10, *size].map(|size| time(tree(size), |status, _| matches!(status, Some(0 | 1))));
        println!("| {name} | {small:.3} s | {large:.3} s | {:.1} |", large / small);
    }
    if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
