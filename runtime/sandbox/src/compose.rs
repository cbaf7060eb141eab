//! Joins a job with its `--lib` components.

use mrwasm_model::Result;
use wac_graph::types::Package;
use wac_graph::{CompositionGraph, EncodeOptions, PlugError};

use crate::WasmFile;
use crate::failure::one_line;

/// Satisfies what imports it can with the libraries' exports, and then theirs with each other's.
pub(crate) fn with_libs(job: &WasmFile, libs: &[WasmFile]) -> Result<Vec<u8>> {
    let mut composed = job.bytes.clone();
    for _ in libs {
        match plug(job, composed.clone(), libs)? {
            Some(more) => composed = more,
            None => break,
        }
    }
    Ok(composed)
}

/// `None` if no library has anything that `socket` imports.
fn plug(job: &WasmFile, socket: Vec<u8>, libs: &[WasmFile]) -> Result<Option<Vec<u8>>> {
    let mut graph = CompositionGraph::new();
    let mut register = |name: &str, file: &WasmFile, bytes| {
        let package = Package::from_bytes(name, None, bytes, graph.types_mut());
        let package = package.map_err(|error| file.invalid(&error.root_cause().to_string()))?;
        Ok(graph.register_package(package).expect("its name is new"))
    };
    let socket = register("job", job, socket)?;
    let plugs = libs.iter().enumerate();
    let plugs = plugs.map(|(index, lib)| register(&format!("lib{index}"), lib, lib.bytes.clone()));
    let plugs = plugs.collect::<Result<_>>()?;

    let misfit = |error: &dyn std::error::Error| {
        let causes = std::iter::successors(Some(error), |it| it.source());
        let causes: Vec<_> = causes.map(ToString::to_string).collect();
        job.refuse(&format!(
            "cannot be joined with its --lib files: {}. Give one library for each import.",
            one_line(&causes.join(": "))
        ))
    };
    match wac_graph::plug(&mut graph, plugs, socket) {
        Ok(()) => graph
            .encode(EncodeOptions::default())
            .map(Some)
            .map_err(|it| misfit(&it)),
        Err(PlugError::NoPlugHappened) => Ok(None),
        Err(PlugError::GraphError { source }) => Err(misfit(source.as_ref())),
    }
}
