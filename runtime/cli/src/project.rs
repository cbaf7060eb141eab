//! `mrwasm new` and `mrwasm build`.

use mrwasm_engine::Home;
use mrwasm_model::Result;
use mrwasm_toolchain::Language;

use crate::arguments::{Build, New};
use crate::terminal::say;

pub(crate) fn new(flags: &New) -> Result<()> {
    mrwasm_toolchain::create(&flags.folder, flags.language())?;
    let folder = flags.folder.display();
    let name = flags.folder.file_name().unwrap_or_default().display();
    let commands = match flags.language() {
        Language::Python => "mrwasm run job.py --input input".to_string(),
        _ => format!("mrwasm build\n  mrwasm run {name}.wasm --input input"),
    };
    say(&format!(
        "made {folder}, which counts words. To try it:\n  cd {folder}\n  {commands}"
    ));
    Ok(())
}

pub(crate) fn build(flags: &Build) -> Result<()> {
    let workshop = Home::from_environment().workshop(&say);
    let component = workshop.build(&flags.source, flags.output.as_deref())?;
    say(&format!("built {}", component.display()));
    Ok(())
}
