// Mistakes that the type checker must see. This file is checked, and never run.

import { bigint, int, map, text, withSetUp, withState } from "mrwasm";

const counts = { key: { word: text }, value: { count: int } };
const visits = { key: { user: text, time: bigint }, value: { page: text.nullable } };
const ignore = () => {};

// @ts-expect-error: the value is missing.
map(counts, (line, emit) => emit(line));

// @ts-expect-error: the column is not nullable.
map(counts, (_line, emit) => emit(null, 1));

// @ts-expect-error: a column of the key is missing.
map(visits, (user, emit) => emit({ user }, null));

// @ts-expect-error: there is no such output.
map({ ...counts, outputs: { odd: { line: text } } }, (line, emit) => emit.to.even(line));

// @ts-expect-error: there is no such column.
map(visits, ignore).groupBy("page");

// @ts-expect-error: there is no such fold.
map(counts, ignore).fold("mean");

map(visits, ignore)
  .groupBy("user")
  .reduce(counts, (user, rows, emit) => {
    for (const { time, page } of rows) {
      emit(user, time);
      // @ts-expect-error: the page may be null.
      emit(page, time);
    }
  })
  // @ts-expect-error: the row's columns are the other way round.
  .map(counts, ({ word, count }, emit) => emit(count, word));

map(
  counts,
  // @ts-expect-error: a line is not an int.
  withSetUp(() => (line, emit) => emit(line, line)),
);

map(
  counts,
  // @ts-expect-error: the key is text.
  withState(() => ({ each: ignore, finish: (emit) => emit(1, 1) })),
);
