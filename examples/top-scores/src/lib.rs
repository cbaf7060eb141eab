//! The three best scores in each game, from lines of `game score`.
//!
//! No fold can keep three, so a combiner does: it drops most scores before they are shuffled.

use std::cmp::Reverse;

use mrwasm_sdk::{Emitter, Result, Values, map};

mrwasm_sdk::job!(
    map(parse)
        .combine(keep_best)
        .reduce(keep_best)
        .columns(["game", "score"])
);

const KEPT: usize = 3;

fn parse(line: &str, out: &mut Emitter<String, i64>) -> Result {
    match line.trim_ascii().rsplit_once(' ') {
        Some((game, score)) => out.emit(game, score.parse::<i64>()?),
        None if line.trim_ascii().is_empty() => {}
        None => return Err("expected a game and a score".into()),
    }
    Ok(())
}

fn keep_best(game: &str, scores: &mut Values<i64>, out: &mut Emitter<String, i64>) {
    let mut best = Vec::with_capacity(KEPT + 1);
    for score in scores {
        if best.get(KEPT - 1).is_none_or(|&worst| score > worst) {
            best.push(score);
            best.sort_by_key(|&score| Reverse(score));
            best.truncate(KEPT);
        }
    }
    best.into_iter().for_each(|score| out.emit(game, score));
}

#[test]
fn the_best_come_first() {
    let mut scores = Values::from_iter([4, 9, 1, 9, 7]);
    let rows = Emitter::collect(|out| keep_best("go", &mut scores, out));
    assert_eq!(rows, [9, 9, 7].map(|score| ("go".to_string(), score)));
}
