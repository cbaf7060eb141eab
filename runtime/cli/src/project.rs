//! `mrwasm new` and `mrwasm build`.

use std::path::PathBuf;
use std::sync::Arc;

use mrwasm_engine::{Engine, Home};
use mrwasm_model::{JobSpec, Result};
use mrwasm_toolchain::{Language, Workshop};

use crate::arguments::{Build, New};
use crate::terminal::{Terminal, say};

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
    if let Some(script) = Workshop::script_of(&flags.source) {
        check_syntax(script)?;
    }
    let workshop = Home::from_environment().workshop(&say);
    let component = workshop.build(&flags.source, flags.output.as_deref())?;
    say(&format!("built {}", component.display()));
    Ok(())
}

/// No compiler will see a script, so its interpreter is asked to read it without running it.
fn check_syntax(script: PathBuf) -> Result<()> {
    let spec = JobSpec {
        job: script,
        parameters: [("mrwasm.check".into(), "syntax".into())].into(),
        ..JobSpec::default()
    };
    Engine::new()?.inspect(&spec, Arc::new(Terminal::new(true)))?;
    Ok(())
}
