//! `mrwasm inspect`.

use mrwasm_model::{Field, Order, Result, Role, Shuffle, Step, signature};

use crate::terminal::{print_json, print_line};

pub(crate) fn print(steps: &[Step], as_json: bool) -> Result<()> {
    match as_json {
        true => print_json(&steps),
        false => print_line(&steps.iter().flat_map(lines).collect::<Vec<_>>().join("\n")),
    }
}

fn lines(step: &Step) -> Vec<String> {
    let mut lines = vec![step.name.clone()];
    let mut add = |label: &str, text: String| lines.push(format!("  {label:<12}{text}"));
    for mapper in &step.mappers {
        let input = mapper
            .input
            .as_ref()
            .map(|name| format!(", reads #{}", name.escape_debug()));
        add("mapper", role(&mapper.role) + &input.unwrap_or_default());
    }
    if let Some(combiner) = &step.combiner {
        add("combiner", role(combiner));
    }
    if let Some(partitioner) = &step.partitioner {
        add("partitioner", signature(&partitioner.takes));
    }
    let emitted = step.mappers.first().map(|mapper| &mapper.role.emits);
    let taken = step
        .reducer
        .as_ref()
        .or(step.combiner.as_ref())
        .map(|role| &role.takes);
    let fields = emitted.or(taken).map_or(&[][..], Vec::as_slice);
    let described = step.shuffle.as_ref().map(|it| shuffle(it, fields));
    add("shuffle", described.unwrap_or("none: map-only".to_string()));
    if let Some(reducer) = &step.reducer {
        add("reducer", role(reducer));
    }
    let last_role = step
        .reducer
        .as_ref()
        .or(step.mappers.first().map(|it| &it.role));
    for output in last_role.iter().flat_map(|role| &role.named_outputs) {
        add(
            "output",
            format!(
                "{} {}",
                output.name.escape_debug(),
                signature(&output.fields)
            ),
        );
    }
    lines
}

fn role(role: &Role) -> String {
    let nature = if role.independent {
        "independent"
    } else {
        "stateful"
    };
    format!(
        "{} → {}, {nature}",
        signature(&role.takes),
        signature(&role.emits)
    )
}

fn shuffle(shuffle: &Shuffle, fields: &[Field]) -> String {
    let name = |index: usize| match fields.get(index) {
        Some(field) => field.name.escape_debug().to_string(),
        None => format!("column {}", index + 1),
    };
    let key = |(index, order): (usize, &Order)| match order {
        Order::Ascending => name(index),
        Order::Descending => name(index) + " descending",
    };
    let keys: Vec<_> = shuffle.keys.iter().enumerate().map(key).collect();
    let mut clauses = vec![format!("sort by {}", keys.join(", "))];
    if shuffle.group_by < keys.len() {
        let group: Vec<_> = (0..shuffle.group_by).map(name).collect();
        clauses.push(format!("group by {}", group.join(", ")));
    }
    match shuffle.folds.as_deref() {
        None => {}
        Some([]) => clauses.push("keep each key once".to_string()),
        Some(folds) => {
            let folds = folds.iter().zip(keys.len()..);
            clauses.extend(folds.map(|(fold, index)| format!("{fold} of {}", name(index))));
        }
    }
    clauses.join("; ")
}
