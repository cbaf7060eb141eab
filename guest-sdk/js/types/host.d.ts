// What the SDK uses of wit/, in the form that componentize-qjs gives it.

declare module "mrwasm:job/types@0.1.0" {
  export type Kind = "text" | "bytes" | "int" | "float" | "boolean";

  export interface Field {
    name: string;
    kind: Kind;
    nullable: boolean;
  }

  /** Lists arrive as arrays. They may leave as typed arrays, which are copied whole. */
  export type Values =
    | { tag: "packed"; val: Packed }
    | { tag: "joined"; val: string }
    | { tag: "strings" | "ints" | "floats" | "booleans"; val: ArrayLike<unknown> };

  export interface Packed {
    data: Uint8Array;
    ends: number[] | Uint32Array;
  }

  export interface Column {
    values: Values;
    nulls: boolean[];
  }

  export type Batch = Column[];

  export interface Groups {
    keys: Batch;
    values: Batch;
    ends: number[];
    continues: boolean;
  }
}

declare module "mrwasm:job/plan@0.1.0" {
  import type { Field } from "mrwasm:job/types@0.1.0";

  export interface Step {
    name: string;
    mappers: { input?: string; role: Role }[];
    shuffle?: Shuffle;
    combiner?: Role;
    reducer?: Role;
    partitioner?: { takes: Field[]; wantsStrings: boolean };
  }

  export interface Role {
    takes: Field[];
    emits: Field[];
    namedOutputs: { name: string; fields: Field[] }[];
    independent: boolean;
    wantsStrings: boolean;
  }

  export interface Shuffle {
    keys: ("ascending" | "descending")[];
    groupBy: number;
    folds?: ("sum" | "min" | "max" | "first")[];
  }
}

declare module "mrwasm:job/input@0.1.0" {
  import type { Batch, Groups } from "mrwasm:job/types@0.1.0";

  export function nextRecords(): Batch | null;
  export function nextGroups(): Groups | null;
  export function recordsOrigin(): { file: string; offsets: bigint[] };
  export function reject(position: number, message: string): void;
}

declare module "mrwasm:job/output@0.1.0" {
  import type { Batch } from "mrwasm:job/types@0.1.0";

  export function emit(rows: Batch): void;
  export function emitTo(output: number, rows: Batch): void;
}

declare module "mrwasm:job/context@0.1.0" {
  export function parameter(key: string): string | null;
  export function count(name: string, amount: bigint): void;
  export function abort(message: string): never;
}
