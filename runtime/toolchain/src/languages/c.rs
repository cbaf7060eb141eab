//! C and C++ with clang, and Zig with its own compiler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use include_dir::{Dir, include_dir};
use mrwasm_model::{Error, IoContext, Result};

use crate::files::FileSet;
use crate::project::read_made;
use crate::{tool, wit};

static SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../guest-sdk/c");
const WORK: &str = ".mrwasm/build";
const MODULE: &str = ".mrwasm/build/module.wasm";
/// It has a symbol that the bindings refer to.
const TYPE_OBJECT: &str = ".mrwasm/c/generated/bindings_component_type.o";
const STACK_BYTES: &str = "4194304";

const SDK_FLAGS: [&str; 3] = [
    "-I.mrwasm/c/include",
    "-I.mrwasm/c/generated",
    // The host leaves this folder out of backtraces.
    "-ffile-prefix-map=.mrwasm/c=/mrwasm-sdk",
];
const CLANG_FLAGS: [&str; 6] = [
    "-O2",
    "-flto",
    "-msimd128",
    "-mbulk-memory",
    "-gline-tables-only",
    "-fdebug-compilation-dir=.",
];
/// For the job's own code. The SDK has the handlers, which end the guest with a backtrace.
const CHECKS: [&str; 4] = [
    "-Wall",
    "-fsanitize=signed-integer-overflow,float-cast-overflow,array-bounds,null",
    "-fsanitize-minimal-runtime",
    "-fno-sanitize-recover=all",
];
const CPP_FLAGS: [&str; 3] = ["--driver-mode=g++", "-std=c++20", "-fno-exceptions"];

pub(super) fn sdk() -> FileSet {
    let mut files = FileSet::default();
    files.add_embedded("", &SDK);
    let options = wit_bindgen_c::Opts {
        rename_world: Some("bindings".into()),
        ..Default::default()
    };
    for (name, content) in wit::bindings(options.build()) {
        files.add(format!("generated/{name}"), content);
    }
    files
}

pub(super) fn build(project: &Path) -> Result<Vec<u8>> {
    fs::create_dir_all(project.join(WORK)).cannot(|| format!("create {WORK}"))?;
    match project.join("job.zig").exists() {
        true => build_with_zig(project)?,
        false => build_with_clang(project)?,
    }
    wit::componentize(read_made(&project.join(MODULE))?)
}

fn build_with_clang(project: &Path) -> Result<()> {
    let (c_files, cpp_files) = (sources(project, ".", "c")?, sources(project, ".", "cpp")?);
    let clang = Clang::find(project, !cpp_files.is_empty())?;
    let units = [
        (sdk_sources(project)?, vec![]),
        (c_files, CHECKS.to_vec()),
        (cpp_files, [&CHECKS[..], &CPP_FLAGS].concat()),
    ];
    let mut objects = vec![TYPE_OBJECT.to_string()];
    for (files, flags) in &units {
        for file in files {
            let object = objects.push_mut(format!("{WORK}/{}.o", objects.len()));
            let mut compile = clang.command();
            compile.args(flags).args(CLANG_FLAGS).args(SDK_FLAGS);
            tool::run(compile.arg("-c").arg(file).args(["-o", object]))?;
        }
    }
    // With no -O, since that runs any wasm-opt on the PATH, which drops the source lines. A stack
    // that comes first overflows into a trap rather than into data.
    let mut link = clang.command();
    link.arg(format!("-Wl,--stack-first,-z,stack-size={STACK_BYTES}"));
    link.args(["-mexec-model=reactor", "-o", MODULE])
        .args(objects);
    tool::run(link.args(clang.libraries))
}

fn build_with_zig(project: &Path) -> Result<()> {
    let zig = |command| {
        let mut zig = tool::find("zig", "Install Zig 0.17 from https://ziglang.org/download")?;
        zig.args([
            command,
            "-target",
            "wasm32-wasi",
            "-mcpu",
            "generic+simd128+bulk_memory",
        ]);
        zig.args(["-lc", "--cache-dir", WORK]).current_dir(project);
        Ok::<_, Error>(zig)
    };
    let header = format!("{WORK}/mrwasm.zig");
    let translated = tool::read(zig("translate-c")?.arg(".mrwasm/c/include/mrwasm.h"))?;
    fs::write(project.join(&header), translated).cannot(|| format!("write {header}"))?;

    let mut build = zig("build-exe")?;
    build.args([
        "-O",
        "ReleaseSafe",
        "-flto",
        "-mexec-model=reactor",
        "-fno-entry",
    ]);
    build.args(["--stack", STACK_BYTES, "-cflags", "-fno-sanitize=undefined"]);
    build
        .args(SDK_FLAGS)
        .arg("--")
        .args(sdk_sources(project)?)
        .arg(TYPE_OBJECT);
    build.args([
        "--dep",
        "mrwasm",
        "-Mroot=job.zig",
        &format!("-Mmrwasm={header}"),
    ]);
    tool::run(build.arg(format!("-femit-bin={MODULE}")))
}

fn sdk_sources(project: &Path) -> Result<Vec<PathBuf>> {
    let own = sources(project, ".mrwasm/c/src", "c")?;
    Ok([own, sources(project, ".mrwasm/c/generated", "c")?].concat())
}

/// Relative to the project, in order.
fn sources(project: &Path, folder: &str, suffix: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(project.join(folder)).cannot(|| format!("list {folder}"))?;
    let paths = entries
        .flatten()
        .map(|it| Path::new(folder).join(it.file_name()));
    let mut paths: Vec<_> = paths
        .filter(|it| it.extension() == Some(suffix.as_ref()))
        .collect();
    paths.sort();
    Ok(paths)
}

/// A clang that has a linker and libraries for WASI.
struct Clang<'a> {
    program: PathBuf,
    target: &'static str,
    libraries: &'static [&'static str],
    project: &'a Path,
}

impl<'a> Clang<'a> {
    fn find(project: &'a Path, needs_cpp: bool) -> Result<Self> {
        let probe = project.join(WORK).join("probe.c");
        fs::write(
            &probe,
            "#include <stdio.h>\nint main(void) { return puts(\"\"); }\n",
        )
        .cannot(|| format!("write in {WORK}"))?;
        let wasi_sdk = std::env::var_os("WASI_SDK_PATH").map(|it| Path::new(&it).join("bin/clang"));
        let numbered = (16..=30)
            .rev()
            .map(|version| format!("clang-{version}").into());
        let names = wasi_sdk.into_iter().chain(["clang".into()]).chain(numbered);
        for program in names.flat_map(which::which) {
            // Older libraries are installed under the target's older name.
            for target in ["--target=wasm32-wasip1", "--target=wasm32-wasi"] {
                let clang = Self {
                    program: program.clone(),
                    target,
                    libraries: if needs_cpp {
                        &["-lc++", "-lc++abi"]
                    } else {
                        &[]
                    },
                    project,
                };
                let mut link = clang.command();
                if tool::ask(link.arg(&probe).args(clang.libraries).args(["-o", MODULE])).is_some()
                {
                    return Ok(clang);
                }
            }
        }
        let for_cpp = if needs_cpp {
            " libc++-19-dev-wasm32 libc++abi-19-dev-wasm32"
        } else {
            ""
        };
        Err(Error::usage(format!(
            "a clang that can build for WASI is needed. On Debian or Ubuntu:\n  sudo apt install \
             clang-19 lld-19 wasi-libc libclang-rt-19-dev-wasm32{for_cpp}\nElsewhere, unpack \
             https://github.com/WebAssembly/wasi-sdk/releases and set WASI_SDK_PATH to its folder."
        )))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.arg(self.target).current_dir(self.project);
        command
    }
}
