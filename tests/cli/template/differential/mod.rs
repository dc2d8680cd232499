//! Renders generated charts with helm and with unitize, and compares the bytes.
//!
//! | Variable | Meaning | Default |
//! |---|---|---|
//! | `DIFFERENTIAL_CHARTS` | How many charts | 30 |
//! | `DIFFERENTIAL_SEED` | The first chart's seed | 0 |
//! | `DIFFERENTIAL_BINARY` | The unitize to test, by its absolute path | the one built with the tests |

mod charts;
mod templates;

use fastrand::Rng;

use super::Program;
use crate::support::{Outcome, Scratch};

/// In each chart.
const TEMPLATES: usize = 40;

#[test]
#[ignore = "needs helm"]
fn generated_charts_render_as_in_helm() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().expect(name));
    let (first, count) = (number("DIFFERENTIAL_SEED", 0), number("DIFFERENTIAL_CHARTS", 30));
    let (mut rendered, mut reports) = (0, Vec::new());
    for seed in first..first + count {
        match Trial::new(seed).judge() {
            Ok(templates) => rendered += templates,
            Err(report) => reports.push(format!("=== seed {seed}: {report}")),
        }
    }
    println!("{count} charts: {rendered} templates rendered alike");
    assert!(reports.is_empty(), "{}", reports.join("\n"));
    assert!(count < 20 || rendered * 2 > count as usize * TEMPLATES, "most templates should render");
}

struct Trial {
    scratch: Scratch,
    arguments: Vec<String>,
    templates: Vec<String>,
}

fn path_of(index: usize) -> String {
    format!("web/templates/case{index}.yaml")
}

impl Trial {
    fn new(seed: u64) -> Self {
        let (mut random, scratch) = (Rng::with_seed(seed), Scratch::new(&[]));
        let arguments = charts::write(&scratch, &mut random);
        let trial =
            Self { scratch, arguments, templates: (0..TEMPLATES).map(|_| templates::any(&mut random)).collect() };
        (0..TEMPLATES).for_each(|index| trial.write(index));
        trial
    }

    /// The result is quoted in ASCII, so that any text makes valid YAML.
    fn write(&self, index: usize) {
        let definition = format!("{{{{ define `case{index}` }}}}{}{{{{ end }}}}", self.templates[index]);
        self.scratch
            .write(&path_of(index), format!("{definition}out: {{{{ include `case{index}` . | printf `%+q` }}}}\n"));
    }

    /// helm stops at the first error. So the templates that unitize refuses are taken out, and only one is tried alone.
    fn judge(&self) -> Result<usize, String> {
        let mut refused = Vec::new();
        let ours = loop {
            let ours = Program::Unitize.template(&self.scratch, &self.arguments);
            let Some(index) = (0..TEMPLATES).find(|index| ours.stderr.contains(&path_of(*index))) else { break ours };
            if refused.is_empty() {
                self.compare(&ours)?;
            }
            assert!(!refused.contains(&index), "{}", ours.stderr);
            self.scratch.write(&path_of(index), "");
            refused.push(index);
        };
        self.compare(&ours).map(|()| if ours.status == 0 { TEMPLATES - refused.len() } else { 0 })
    }

    fn compare(&self, ours: &Outcome) -> Result<(), String> {
        let helm = Program::Helm.template(&self.scratch, &self.arguments);
        let blamed = |text: &str| (0..TEMPLATES).find(|index| text.contains(&path_of(*index)));
        let is_alike = match (helm.status, ours.status) {
            (0, 0) => helm.stdout == ours.stdout,
            (1, 2) => blamed(&helm.stderr) == blamed(&ours.stderr),
            _ => false,
        };
        if is_alike {
            return Ok(());
        }
        let difference = similar::TextDiff::from_lines(&helm.stdout, &ours.stdout);
        let difference = difference.unified_diff().context_radius(1).header("helm", "unitize").to_string();
        let report = if helm.status == ours.status { difference } else { format!("{}{}", helm.stderr, ours.stderr) };
        let involved = (0..TEMPLATES).filter(|index| report.contains(&path_of(*index)));
        let sources: String = involved.map(|index| format!("case{index}: {}\n", self.templates[index])).collect();
        Err(format!("{:?}\n{report}{sources}", self.arguments))
    }
}
