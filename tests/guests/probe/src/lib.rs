//! The jobs that the end-to-end tests need and no example has. `-D job=` chooses one.

mod failing;
mod hostile;
mod model;

use mrwasm_sdk::{Job, Result, parameter};

mrwasm_sdk::job!(choose(&parameter::<String>("job")?)?);

fn choose(name: &str) -> Result<Job> {
    let job = model::job(name).or_else(|| failing::job(name));
    Ok(job.unwrap_or_else(|| hostile::job(name)))
}
