//! Remembers what a guest was not let do with a file, as it may be why the guest then fails.

use crate::SideFiles;
use crate::failure::one_line;
use crate::store::State;

pub(crate) enum Refusal {
    Read(String),
    Write(String),
}

impl State {
    pub(crate) fn note_refused_read(&mut self, path: &str) {
        // Interpreters try the likes of `<stdin>` when they show a traceback.
        if !path.starts_with('<') {
            self.refusal = Some(Refusal::Read(one_line(path)));
        }
    }

    pub(crate) fn note_refused_write(&mut self, path: &str) {
        self.refusal = Some(Refusal::Write(one_line(path)));
    }
}

impl Refusal {
    pub(crate) fn hint(&self, side_files: &SideFiles) -> String {
        let path = match self {
            Refusal::Read(path) => path,
            Refusal::Write(path) => {
                return format!(
                    "It had tried to open {path:?} for writing, but a job can only read files. \
                     Its results are the rows that it emits."
                );
            }
        };
        let mut names = path.rsplit('/');
        let name = names
            .find(|it| !matches!(*it, "" | "." | ".."))
            .unwrap_or("ALIAS");
        let then = if name == path {
            ""
        } else {
            ", and open it by that name alone"
        };
        let given = match side_files.aliases().take(10).collect::<Vec<_>>() {
            none if none.is_empty() => String::new(),
            given => format!(" It was given {given:?}."),
        };
        format!(
            "It had looked for {path:?}, which is outside the sandbox: a job sees only its side \
             files. Pass it with --file PATH#{name}{then}.{given}"
        )
    }
}
