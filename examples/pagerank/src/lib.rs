//! PageRank over lines of `from to`. `pipeline.toml` repeats the `spread` step until it settles.
//!
//! Ranks average 1. A page without links shares its rank with all pages, through a counter.

use std::cmp::Reverse;

use mrwasm_sdk::{Data, Emitter, Job, Json, Result, Values, map, parameter, words};

mrwasm_sdk::job!(link().then(spread()).then(order()));

const DAMPING: f64 = 0.85;
const TOLERANCE: f64 = 1e-7;
/// Counters are integers, so they count rank in these units.
const RANK_UNIT: f64 = 1e-9;

#[derive(Data)]
struct Page {
    name: String,
    rank: f64,
    links: Json<Vec<String>>,
}

/// A page's own rank and links or, without links, some rank that it is given.
type Message = (f64, Option<Json<Vec<String>>>);

fn link() -> Job {
    map(parse).reduce(gather_links).named("link")
}

fn spread() -> Job {
    map(give_rank)
        .reduce_with(base_rank, receive_rank)
        .named("spread")
}

fn order() -> Job {
    map(by_rank).sort().named("order").columns(["rank", "page"])
}

fn parse(line: &str, out: &mut Emitter<String, Option<String>>) -> Result {
    match words(line).collect::<Vec<_>>()[..] {
        [] => {}
        [from, to] => {
            out.emit(from, Some(to));
            out.emit(to, None::<&str>);
        }
        _ => return Err("expected two pages".into()),
    }
    Ok(())
}

fn gather_links(name: &str, links: &mut Values<Option<String>>, out: &mut Emitter<Page>) {
    emit_page(name, 1.0, links.flatten().collect(), out);
}

fn emit_page(name: &str, rank: f64, links: Vec<String>, out: &mut Emitter<Page>) {
    out.count("pages", 1);
    let unlinked = if links.is_empty() { rank } else { 0.0 };
    out.count("unlinked rank", (unlinked / RANK_UNIT).round() as i64);
    let (name, links) = (name.to_string(), Json(links));
    out.emit_row(Page { name, rank, links });
}

fn give_rank(page: &Page, out: &mut Emitter<String, Message>) {
    out.emit(&page.name, (page.rank, Some(&page.links)));
    let Json(links) = &page.links;
    for target in links {
        out.emit(target, &(page.rank / links.len() as f64, None));
    }
}

/// What every page gets, whoever links to it.
fn base_rank() -> Result<f64> {
    let unlinked = parameter::<f64>("unlinked")? * RANK_UNIT;
    Ok(1.0 - DAMPING + DAMPING * unlinked / parameter::<f64>("pages")?)
}

fn receive_rank(base: &f64, name: &str, messages: &mut Values<Message>, out: &mut Emitter<Page>) {
    let (mut rank, mut old_rank, mut links) = (*base, 0.0, Vec::new());
    for message in messages {
        match message {
            (own_rank, Some(Json(own_links))) => (old_rank, links) = (own_rank, own_links),
            (given, None) => rank += DAMPING * given,
        }
    }
    out.count(
        "unsettled",
        ((rank - old_rank).abs() > TOLERANCE * rank).into(),
    );
    emit_page(name, rank, links, out);
}

fn by_rank(page: &Page, out: &mut Emitter<(Reverse<f64>, String)>) {
    let to_four_places = (page.rank * 1e4).round() / 1e4;
    out.emit_row((Reverse(to_four_places), &page.name));
}
