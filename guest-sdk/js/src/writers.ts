/** Checks emitted values, and gathers them into the host's columns. */

import type { Batch, Values } from "mrwasm:job/types@0.1.0";
import { type Column, namesOf, type TypeName } from "./columns.ts";
import { mismatch, preview } from "./errors.ts";

// These are closures, not classes, because QuickJS reads a variable faster than a property.

export interface Writer {
  /**
   * Stores a value, and returns the length of its text or bytes. The caller counts the rows, so
   * one that is half written or taken back is simply written over.
   */
  put(row: number, value: unknown): number;
  /** Hands over this many rows, and starts again. */
  take(rows: number): Batch;
}

const { isSafeInteger } = Number;

/** A writer for a key or a value, of up to `capacity` rows. */
export function rowWriter(columns: Column[], capacity: number): Writer {
  const writers = columns.map((column) => columnWriter(column, capacity));
  if (writers.length === 0) {
    return noValue;
  }
  return writers.length === 1 ? writers[0] : objectWriter(namesOf(columns), writers);
}

const noValue: Writer = {
  put(_row, value) {
    if (value !== undefined) {
      throw new TypeError(`no value was declared, but emit was given ${preview(value)} as one`);
    }
    return 0;
  },
  take: () => [],
};

function objectWriter(names: string[], writers: Writer[]): Writer {
  const puts = writers.map((writer) => writer.put);
  return {
    put(row, value) {
      if (typeof value !== "object" || value === null || Array.isArray(value)) {
        throw mismatch(
          "a key or value of several columns",
          `an object { ${names.join(", ")} }`,
          value,
        );
      }
      let length = 0;
      for (let index = 0; index < puts.length; index++) {
        length += puts[index](row, (value as Record<string, unknown>)[names[index]]);
      }
      return length;
    },
    take: (rows) => writers.flatMap((writer) => writer.take(rows)),
  };
}

interface Format {
  create(subject: string, capacity: number): Writer;
  /** Holds the place of a null. */
  blank: unknown;
}

const FORMATS: Record<TypeName, Format> = {
  text: { create: textWriter, blank: "" },
  bytes: { create: bytesWriter, blank: new Uint8Array() },
  int: { create: intWriter, blank: 0 },
  bigint: { create: intWriter, blank: 0 },
  float: { create: floatWriter, blank: 0 },
  boolean: { create: booleanWriter, blank: false },
};

function columnWriter({ name, type }: Column, capacity: number): Writer {
  const { create, blank } = FORMATS[type.name];
  const writer = create(`the column ${name}`, capacity);
  return type.isNullable ? nullableWriter(writer, blank) : writer;
}

function nullableWriter({ put, take }: Writer, blank: unknown): Writer {
  const nulls: boolean[] = [];
  return {
    put(row, value) {
      nulls[row] = value === null;
      return put(row, value === null ? blank : value);
    },
    take: (rows) => [{ values: take(rows)[0].values, nulls: drain(nulls, rows) }],
  };
}

function textWriter(subject: string): Writer {
  const strings: string[] = [];
  return {
    put(row, value) {
      if (typeof value !== "string") {
        throw mismatch(subject, "a string", value);
      }
      if (!value.isWellFormed()) {
        throw mismatch(subject, "text with no lone surrogate", value);
      }
      strings[row] = value;
      return value.length;
    },
    take: (rows) => batchOf(packStrings(drain(strings, rows))),
  };
}

/** One string crosses to the host much faster than a list of them. */
function packStrings(strings: string[]): Values {
  const joined = strings.join("\0");
  const separators = joined.length - joined.replaceAll("\0", "").length;
  return separators === strings.length - 1
    ? { tag: "joined", val: joined }
    : { tag: "strings", val: strings };
}

function bytesWriter(subject: string, capacity: number): Writer {
  const ends = new Uint32Array(capacity);
  let data = new Uint8Array();
  return {
    put(row, value) {
      if (!(value instanceof Uint8Array)) {
        throw mismatch(subject, "a Uint8Array", value);
      }
      const { length } = value;
      const start = row === 0 ? 0 : ends[row - 1];
      if (start + length > data.length) {
        data = new Uint8Array(data.buffer.transfer(2 * start + length));
      }
      data.set(value, start);
      ends[row] = start + length;
      return length;
    },
    take: (rows) =>
      batchOf({
        tag: "packed",
        val: { data: data.subarray(0, ends[rows - 1]), ends: ends.subarray(0, rows) },
      }),
  };
}

function intWriter(subject: string, capacity: number): Writer {
  const ints = new BigInt64Array(capacity);
  return {
    put(row, value) {
      ints[row] = isSafeInteger(value) ? BigInt(value as number) : checkBigInt(subject, value);
      return 0;
    },
    take: (rows) => batchOf({ tag: "ints", val: ints.subarray(0, rows) }),
  };
}

function checkBigInt(subject: string, value: unknown): bigint {
  if (Number.isInteger(value)) {
    throw new RangeError(`${subject} was given ${value}, which may be rounded. Use a bigint.`);
  }
  if (typeof value !== "bigint") {
    throw mismatch(subject, "an integer", value);
  }
  if (BigInt.asIntN(64, value) !== value) {
    throw new RangeError(`${subject} was given ${preview(value)}, which does not fit in 64 bits`);
  }
  return value;
}

function floatWriter(subject: string, capacity: number): Writer {
  const floats = new Float64Array(capacity);
  return {
    put(row, value) {
      if (typeof value !== "number") {
        throw mismatch(subject, "a number", value);
      }
      floats[row] = value;
      return 0;
    },
    take: (rows) => batchOf({ tag: "floats", val: floats.subarray(0, rows) }),
  };
}

function booleanWriter(subject: string): Writer {
  const booleans: boolean[] = [];
  return {
    put(row, value) {
      if (typeof value !== "boolean") {
        throw mismatch(subject, "true or false", value);
      }
      booleans[row] = value;
      return 0;
    },
    take: (rows) => batchOf({ tag: "booleans", val: drain(booleans, rows) }),
  };
}

function drain<T>(values: T[], rows: number): T[] {
  const kept = values.slice(0, rows);
  values.length = 0;
  return kept;
}

function batchOf(values: Values): Batch {
  return [{ values, nulls: [] }];
}
