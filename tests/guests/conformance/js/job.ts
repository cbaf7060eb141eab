// The jobs of ../src/lib.rs, which says what each does. `-D job=` chooses one.

import { readdirSync, readFileSync } from "node:fs";
import {
  bigint,
  boolean,
  bytes,
  count,
  type Emit,
  float,
  int,
  type Job,
  map,
  numberParameter,
  origin,
  parameter,
  text,
  type Values,
  withSetUp,
  withState,
  words,
} from "mrwasm";
import { parseNumber, twoWords } from "./parse.ts";

const lines = { key: { line: text } };
const numbers = { key: { number: int } };
const wordCounts = { key: { word: text }, value: { count: int } };

const jobs: Record<string, () => Job> = {
  kinds,
  folds,
  distinct: () => map(lines, copy).distinct(),
  "secondary-sort": () => secondarySort(numberParameter("most", Infinity)),
  "every-role": everyRole,
  steps,
  hooks,
  context: () => context(parameter("prefix")),
  join,
  "side-files": sideFiles,
  errors,
  columns,
  "fan-out": () => map(numbers, fanOut),
  "copy-text": () => map(lines, copy),
  "copy-bytes": () => map({ takes: { line: bytes }, key: { line: bytes } }, copy),
  random: () => map(numbers, (_line, emit) => emit(Math.floor(Math.random() * 2 ** 53))),
  crash: () => map(lines, crash),
  // @ts-expect-error: the type checker sees this mistake too.
  "wrong-type": () => map(numbers, (line, emit) => emit(line)),
  "too-big": () => map(numbers, (_line, emit) => emit(2n ** 63n)),
};

const name = parameter("job");
if (!Object.hasOwn(jobs, name)) {
  throw new Error(`there is no job called ${name}`);
}
export default jobs[name]();

function kinds() {
  const columns = {
    key: { int: bigint.nullable, text: text.nullable.descending },
    value: { bytes, float: float.nullable, bool: boolean },
  };
  const orNull = <T>(field: string, parse: (field: string) => T) =>
    field === "-" ? null : parse(field);
  return map(columns, (line, emit) => {
    const fields = line.split("|");
    emit(
      { int: orNull(fields[0], BigInt), text: orNull(fields[1], String) },
      {
        bytes: Uint8Array.of(...new TextEncoder().encode(fields[2]), 0x00, 0xff),
        float: orNull(fields[3], parseNumber),
        bool: fields[4] === "true",
      },
    );
  }).reduce(columns, (key, values, emit) => {
    for (const value of values) {
      emit(key, value);
    }
  });
}

function folds() {
  const value = { sum: int, min: int, max: float, first: text };
  return map({ key: { key: text }, value }, (line, emit) => {
    const [key, digits] = twoWords(line);
    const number = BigInt(digits);
    emit(key, { sum: number, min: number, max: Number(number) / 2, first: digits });
  }).fold({ sum: "sum", min: "min", max: "max", first: "first" });
}

function secondarySort(most: number) {
  const ranked = { key: { key: text, number: bigint.descending }, value: { line: text } };
  return map(ranked, (line, emit) => {
    const [key, digits] = twoWords(line);
    emit({ key, number: BigInt(digits) }, line);
  })
    .groupBy("key")
    .reduce({ key: { key: text }, value: { number: int, line: text } }, (key, rows, emit) => {
      for (const row of rows.take(most)) {
        emit(key, row);
      }
    });
}

function everyRole() {
  return map(wordCounts, eachWord)
    .combine(add)
    .partition((word, parts) => (/^[a-m]/.test(word) ? parts - 1 : 0))
    .reduce(wordCounts, add);
}

function steps() {
  return map(wordCounts, eachWord)
    .fold("sum")
    .named("count")
    .map({ key: { count: int.descending }, value: { word: text } }, ({ word, count }, emit) => {
      emit(count, word);
    })
    .reduce({ key: { count: int }, value: { words: int } }, (count, words, emit) => {
      emit(count, sum(words.map(() => 1)));
    })
    .named("tally");
}

function hooks() {
  return map(
    wordCounts,
    withState(() => {
      let lines = 0;
      return {
        each(line, emit) {
          lines++;
          eachWord(line, emit);
        },
        finish: (emit) => emit("(lines)", lines),
      };
    }),
  ).reduce(
    { key: { word: text }, value: { total: int } },
    withState(() => {
      let total = 0;
      return {
        each(word, counts, emit) {
          total += sum(counts);
          emit(word, total);
        },
        finish: (emit) => emit("(total)", total),
      };
    }),
  );
}

function context(prefix: string) {
  return map({ key: { file: text, offset: int }, value: { line: text } }, (line, emit) => {
    console.log("saw", line);
    count("lines");
    emit(origin(), prefix + line);
  });
}

function join() {
  const side = (input: "left" | "right") =>
    map({ input, key: { key: text }, value: { isRight: boolean, value: text } }, (line, emit) => {
      const [key, value] = twoWords(line);
      emit(key, { isRight: input === "right", value });
    });
  const pairs = {
    key: { key: text },
    value: { left: text, right: text },
    outputs: { unmatched: { key: text } },
  };
  return side("left")
    .and(side("right"))
    .reduce(pairs, (key, rows, emit) => {
      const sides = Object.groupBy(rows, (row) => (row.isRight ? "right" : "left"));
      if (!sides.left || !sides.right) {
        emit.to.unmatched(key);
        return;
      }
      for (const left of sides.left) {
        for (const right of sides.right) {
          emit(key, { left: left.value, right: right.value });
        }
      }
    });
}

function sideFiles() {
  return map(
    { key: { names: text }, value: { text } },
    withSetUp(() => {
      const names = readdirSync("/cache").join(" ");
      return (path, emit) => emit(names, readFileSync(path, "utf8"));
    }),
  );
}

function errors() {
  const columns = { key: { line: text }, value: { count: int } };
  return map(columns, (line, emit) => {
    emit(line, 1);
    if (line === "bad") {
      throw new Error("a bad line");
    }
  }).reduce(columns, (key, counts, emit) => {
    add(key, counts, emit);
    if (key === "worse") {
      throw new Error("a bad key");
    }
  });
}

function columns() {
  const stock = { units_sold: int.nullable, other_columns: text };
  return map({ takes: stock, key: stock }, ({ units_sold, other_columns }, emit) => {
    emit({ units_sold: units_sold === null ? null : 2 * units_sold, other_columns });
  });
}

function fanOut(line: string, emit: Emit<number>) {
  const end = parseNumber(line);
  for (let number = 0; number < end; number++) {
    emit(number);
  }
}

function copy<Line>(line: Line, emit: Emit<Line>) {
  emit(line);
}

/** On `boom`, it reads a property of undefined. */
function crash(line: string, emit: Emit<string>) {
  const kept = line === "boom" ? [] : [line];
  emit(kept[0].toString());
}

function eachWord(line: string, emit: Emit<string, number>) {
  for (const word of words(line)) {
    emit(word, 1);
  }
}

function add(key: string, counts: Values<number>, emit: Emit<string, number>) {
  emit(key, sum(counts));
}

function sum(numbers: Values<number>) {
  return numbers.reduce((total, number) => total + number, 0);
}
