//! The three best scores in each game, from lines of `game score`.
//!
//! No fold can keep three, so a combiner does: it drops most scores before they are shuffled.

use mrwasm_sdk::{Emitter, Result, Values, map, words};

mrwasm_sdk::job!(
    map(parse)
        .combine(keep_best)
        .reduce(keep_best)
        .columns(["game", "score"])
);

const KEPT: usize = 3;

fn parse(line: &str, out: &mut Emitter<String, i64>) -> Result {
    let mut fields = words(line);
    match (fields.next(), fields.next(), fields.next()) {
        (Some(game), Some(score), None) => out.emit(game, score.parse::<i64>()?),
        (None, ..) => {}
        _ => return Err("expected a game and a score".into()),
    }
    Ok(())
}

fn keep_best(game: &str, scores: &mut Values<i64>, out: &mut Emitter<String, i64>) {
    let mut best = [None; KEPT];
    for score in scores {
        let mut candidate = Some(score);
        if candidate > best[KEPT - 1] {
            for place in &mut best {
                (*place, candidate) = (candidate.max(*place), candidate.min(*place));
            }
        }
    }
    best.into_iter()
        .flatten()
        .for_each(|score| out.emit(game, score));
}

#[test]
fn the_best_come_first() {
    let mut scores = Values::from_iter([4, 9, 1, 9, 7]);
    let rows = Emitter::collect(|out| keep_best("go", &mut scores, out));
    assert_eq!(rows, [9, 9, 7].map(|score| ("go".to_string(), score)));
}
