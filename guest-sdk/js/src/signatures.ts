/**
 * Works out the types of a job's functions from its options.
 *
 * The options are one type parameter, not one each: TypeScript takes a parameter for an option
 * that was left out to be `never` while it checks a nested call, such as `withSetUp(…)`.
 */

import type { Columns, Row, text } from "./columns.ts";
import type { Emit } from "./emitter.ts";
import type { Handler } from "./hooks.ts";
import type { Values } from "./reducer.ts";

/** The columns that a role emits. */
export interface Emits {
  /** What rows are sorted and grouped by. */
  key: Columns;
  /** The rest of the row, if there is more. */
  value?: Columns;
  /** Further outputs by name, written through `emit.to`. Only for a job's last role. */
  outputs?: Record<string, Columns>;
}

export interface MapOptions extends Emits {
  /** Reads only the inputs named so, as in `--input PATH#name`. */
  input?: string;
  /** The columns of a record. By default it is `{ line: text }`. */
  takes?: Columns;
}

export type ValueOf<O> = O extends { value: infer V extends Columns } ? V : Record<never, never>;

export type TakesOf<O> = O extends { takes: infer T extends Columns } ? T : { line: typeof text };

type NamedEmits<O> = O extends { outputs: infer Named extends Record<string, Columns> }
  ? { to: { [Name in keyof Named]: Emit<Row<Named[Name], "write">> } }
  : unknown;

type EmitOf<O extends Emits> = NamedEmits<O> &
  ([keyof ValueOf<O>] extends [never]
    ? Emit<Row<O["key"], "write">>
    : Emit<Row<O["key"], "write">, Row<ValueOf<O>, "write">>);

export type Maps<Takes extends Columns, O extends Emits> = Handler<
  (record: Row<Takes>, emit: EmitOf<O>) => void,
  EmitOf<O>
>;

export type Reduces<K extends Columns, V extends Columns, O extends Emits> = Handler<
  (key: Row<K>, values: Values<Row<V>>, emit: EmitOf<O>) => void,
  EmitOf<O>
>;
