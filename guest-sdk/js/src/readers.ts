/** Turns the host's columns into the values that a job is given. */

import { abort } from "mrwasm:job/context@0.1.0";
import type { Batch, Column as HostColumn, Packed } from "mrwasm:job/types@0.1.0";
import { type Column, namesOf } from "./columns.ts";
import { fromLatin1 } from "./platform/encoding.ts";

/** The host gives text and bytes in one form. Text is faster as strings, and bytes packed. */
export function wantsStrings(columns: Column[]): boolean {
  return columns.some((column) => column.type.name === "text");
}

/** One value for each row: bare for one column, an object for several, and no rows for none. */
export function readRows(columns: Column[], batch: Batch): unknown[] {
  const lists = columns.map((column, index) => readColumn(column, batch[index]));
  if (lists.length <= 1) {
    return lists[0] ?? [];
  }
  const names = namesOf(columns);
  const objects = [];
  for (let row = 0; row < lists[0].length; row++) {
    const object: Record<string, unknown> = {};
    for (let index = 0; index < names.length; index++) {
      object[names[index]] = lists[index][row];
    }
    objects[row] = object;
  }
  return objects;
}

function readColumn({ name, type }: Column, { values, nulls }: HostColumn): unknown[] {
  let list = values.val as unknown[];
  if (values.tag === "packed") {
    list = unpack(values.val);
  } else if (type.name === "bytes") {
    list = (list as string[]).map(fromLatin1);
  } else if (type.name === "int") {
    list = toNumbers(name, list as bigint[], nulls);
  }
  return nulls.length === 0 ? list : list.map((value, row) => (nulls[row] ? null : value));
}

function unpack({ data, ends }: Packed): Uint8Array[] {
  // Copies, so that a value that is kept does not keep its whole batch.
  return (ends as number[]).map((end, row) => data.slice(row === 0 ? 0 : ends[row - 1], end));
}

function toNumbers(name: string, ints: bigint[], nulls: boolean[]): number[] {
  const numbers = ints.map(Number);
  if (!numbers.every(Number.isSafeInteger)) {
    const rounded = ints.find((_, row) => !nulls[row] && !Number.isSafeInteger(numbers[row]));
    if (rounded !== undefined) {
      // Not thrown: a reducer could catch it, or be blamed for a row of another key.
      abort(`the column ${name} holds ${rounded}, too large for a number. Declare it as bigint.`);
    }
  }
  return numbers;
}
