//! From lines of `person:friend,friend`, lists the friends that each two people share. Two steps.

use mrwasm_sdk::{Emitter, Job, Result, Values, map};

mrwasm_sdk::job!(pair_up_by_friend().then(gather_by_pair()));

fn pair_up_by_friend() -> Job {
    map(by_friend).reduce(pair_up).named("pair-up")
}

fn gather_by_pair() -> Job {
    map(by_pair)
        .reduce(gather)
        .named("gather")
        .columns(["pair", "friends"])
}

fn by_friend(line: &str, out: &mut Emitter<String, String>) -> Result {
    if line.trim().is_empty() {
        return Ok(());
    }
    let (person, friends) = line
        .split_once(':')
        .ok_or("expected `person:friend,friend`")?;
    for friend in friends
        .split(',')
        .map(str::trim)
        .filter(|it| !it.is_empty())
    {
        out.emit(friend, person.trim());
    }
    Ok(())
}

fn pair_up(friend: &str, people: &mut Values<String>, out: &mut Emitter<String, String>) {
    let mut people: Vec<_> = people.collect();
    people.sort();
    people.dedup();
    for (index, one) in people.iter().enumerate() {
        for other in &people[index + 1..] {
            out.emit(format!("{one}-{other}"), friend);
        }
    }
}

fn by_pair((pair, friend): &(String, String), out: &mut Emitter<String, String>) {
    out.emit(pair, friend);
}

/// The friends are already sorted: the first step emitted them in order, and values keep theirs.
fn gather(pair: &str, friends: &mut Values<String>, out: &mut Emitter<String, String>) {
    out.emit(pair, friends.collect::<Vec<_>>().join(","));
}

#[test]
fn every_two_people_make_one_pair() {
    let mut people = Values::from_iter(["C", "A", "B", "A"]);
    let pairs = Emitter::collect(|out| pair_up("E", &mut people, out));
    let pairs: Vec<_> = pairs.iter().map(|(pair, _)| pair).collect();
    assert_eq!(pairs, ["A-B", "A-C", "B-C"]);
}
