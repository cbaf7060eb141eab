//! The jobs that the end-to-end tests need and no example has. `-D job=` chooses one.

mod columns;
mod failing;
mod hostile;
mod model;

use mrwasm_sdk::{Job, Result, parameter};

mrwasm_sdk::job!(choose(&parameter::<String>("job")?)?);

fn choose(name: &str) -> Result<Job> {
    let job = model::job(name).or_else(|| failing::job(name));
    let job = job.or_else(|| columns::job(name));
    Ok(job.unwrap_or_else(|| hostile::job(name)))
}
