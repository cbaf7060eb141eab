//! Generated from `wit/`.

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "job",
    imports: { default: trappable },
});

pub(crate) use self::exports::mrwasm::job::{descriptor, mapper, partitioner, reducer};
pub(crate) use self::mrwasm::job::{context, input, output, plan, types};
