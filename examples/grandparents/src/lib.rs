//! Finds grandparents from lines of `child parent`: a join of one table with itself.

use mrwasm_sdk::{Data, Emitter, Result, Values, map, words};

mrwasm_sdk::job!(
    map(relate)
        .reduce(skip_a_generation)
        .columns(["child", "grandparent"])
);

/// Someone's parent or child.
#[derive(Data)]
struct Relative {
    is_parent: bool,
    name: String,
}

fn relate(line: &str, out: &mut Emitter<String, Relative>) -> Result {
    let relative = |is_parent, name: &str| Relative {
        is_parent,
        name: name.to_string(),
    };
    match words(line).collect::<Vec<_>>()[..] {
        [] | ["child", "parent"] => {}
        [child, parent] => {
            out.emit(child, relative(true, parent));
            out.emit(parent, relative(false, child));
        }
        _ => return Err("expected a child and a parent".into()),
    }
    Ok(())
}

fn skip_a_generation(_: &str, relatives: &mut Values<Relative>, out: &mut Emitter<String, String>) {
    let (parents, children): (Vec<_>, Vec<_>) = relatives.partition(|it| it.is_parent);
    for child in &children {
        for parent in &parents {
            out.emit(&child.name, &parent.name);
        }
    }
}
