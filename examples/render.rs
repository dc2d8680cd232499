//! Prints the name of each Job of the shipped units: `cargo run --example render`

fn main() -> Result<(), unitize::Error> {
    let output = unitize::Renderer::new().file("units/units.yaml").set("RUNASUSER", "2000").render()?;
    for job in output.objects.iter().filter(|object| object.kind == "Job") {
        println!("{}: {}", job.unit.as_deref().unwrap_or_default(), job.name);
    }
    Ok(())
}
