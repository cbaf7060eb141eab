//! The bindings generated from `wit/`, and the parameters that come through them.

use std::fmt::Display;
use std::str::FromStr;

use crate::Result;

#[allow(unreachable_pub, clippy::all, clippy::undocumented_unsafe_blocks)]
pub(crate) mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "job" });
}

pub use bindings::mrwasm::job::plan::Fold;
pub(crate) use bindings::mrwasm::job::{context, input, output, plan, types};

/// False in a native unit test, where there is no host to call.
pub(crate) const IS_PRESENT: bool = cfg!(target_family = "wasm");

/// The value of `-D name=value`, or an error that tells the user to give it.
pub fn parameter<T: FromStr<Err: Display>>(name: &str) -> Result<T> {
    let missing = || format!("the parameter {name} is missing. Pass it as -D {name}=VALUE.");
    Ok(parse_parameter(name)?.ok_or_else(missing)?)
}

/// The value of `-D name=value`, or `default` if it was not given.
pub fn parameter_or<T: FromStr<Err: Display>>(name: &str, default: T) -> Result<T> {
    Ok(parse_parameter(name)?.unwrap_or(default))
}

fn parse_parameter<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>> {
    let Some(text) = IS_PRESENT.then(|| context::parameter(name)).flatten() else {
        return Ok(None);
    };
    let invalid = |error| format!("the parameter -D {name}={text} is not valid: {error}");
    Ok(Some(text.parse().map_err(invalid)?))
}
