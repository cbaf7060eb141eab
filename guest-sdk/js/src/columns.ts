/** How a job declares its columns, and the types that follow from them. */

import type { Field, Kind } from "mrwasm:job/types@0.1.0";
import { checkName, mismatch } from "./errors.ts";

export type TypeName = Kind | "bigint";

/** What a column holds. A job reads it as `Read`, and may emit it as `Write`. */
export class Type<Read = unknown, Write = Read> {
  /** Only for the type checker. */
  declare readonly "~types": { read: Read; write: Write };
  readonly name: TypeName;
  readonly isNullable: boolean;
  readonly isDescending: boolean;

  constructor(name: TypeName, isNullable = false, isDescending = false) {
    this.name = name;
    this.isNullable = isNullable;
    this.isDescending = isDescending;
  }

  /** Also holds `null`, which sorts before every value. */
  get nullable(): Type<Read | null, Write | null> {
    return new Type(this.name, true, this.isDescending);
  }

  /** In a key, sorts from the greatest to the least. */
  get descending(): Type<Read, Write> {
    return new Type(this.name, this.isNullable, true);
  }
}

/** Sorts by code point. */
export const text = new Type<string>("text");
export const bytes = new Type<Uint8Array>("bytes");
/** A 64-bit integer, read as a number. Reading one that a number would round is an error. */
export const int = new Type<number, number | bigint>("int");
/** The same column as `int`, read as a bigint. */
export const bigint = new Type<bigint, number | bigint>("bigint");
/** NaN sorts last. */
export const float = new Type<number>("float");
export const boolean = new Type<boolean>("boolean");

/** Columns by name, in order: `{ word: text, count: int }`. */
export type Columns = Readonly<Record<string, Type>>;

/** How a job sees some columns: one as its bare value, and several as an object. */
export type Row<C extends Columns, Side extends "read" | "write" = "read"> = Unwrapped<{
  -readonly [Name in keyof C]: C[Name]["~types"][Side];
}>;

type Unwrapped<T> = [keyof T] extends [never]
  ? undefined
  : true extends HasOthers<keyof T>
    ? { [Name in keyof T]: T[Name] }
    : T[keyof T];

type HasOthers<Name, All = Name> = Name extends unknown
  ? [All] extends [Name]
    ? false
    : true
  : never;

export interface Column {
  name: string;
  type: Type;
}

/** Checks a declaration, which the job calls `label`, and lists its columns. */
export function listColumns(label: string, columns: unknown): Column[] {
  const isObject = typeof columns === "object" && columns !== null;
  if (!isObject || columns instanceof Type || Array.isArray(columns)) {
    throw new TypeError(`${label} must be an object of columns, such as { word: text }`);
  }
  const entries = Object.entries(columns);
  if (entries.length === 0) {
    throw new TypeError(`${label} must have a column`);
  }
  return entries.map(([name, type]) => {
    checkName("a column's name", name);
    if (/^\d+$/.test(name)) {
      throw new TypeError(`a column cannot be called ${name}: objects reorder such names`);
    }
    if (!(type instanceof Type)) {
      throw mismatch(`the type of ${name}`, "text, bytes, int, bigint, float or boolean", type);
    }
    return { name, type };
  });
}

export function namesOf(columns: Column[]): string[] {
  return columns.map((column) => column.name);
}

export function fieldsOf(columns: Column[]): Field[] {
  return columns.map(({ name, type }) => ({
    name,
    kind: type.name === "bigint" ? "int" : type.name,
    nullable: type.isNullable,
  }));
}
