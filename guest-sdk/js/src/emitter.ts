/** Holds a role's rows until there are enough to send, so that a bad record's can be dropped. */

import { abort } from "mrwasm:job/context@0.1.0";
import { reject } from "mrwasm:job/input@0.1.0";
import * as output from "mrwasm:job/output@0.1.0";
import type { Batch } from "mrwasm:job/types@0.1.0";
import type { Column } from "./columns.ts";
import { explain } from "./errors.ts";
import { rowWriter } from "./writers.ts";

/** Rows are sent between records once there are this many bytes. */
const BATCH_BYTES = 128 << 10;
/** They are sent in the middle of a record only past this, since then they cannot be taken back. */
const MAX_BATCH_BYTES = 768 << 10;
/** What each value counts for, beside its text. */
const VALUE_BYTES = 8;

/** Makes a row. Its key and value are copied at once, so they may be changed and used again. */
export type Emit<Key, Value = void> = (key: Key, value: Value) => void;

/** The columns that a role emits. */
export interface Layout {
  key: Column[];
  value: Column[];
  outputs: { name: string; columns: Column[] }[];
}

interface RowBuffer {
  emit: Emit<unknown, unknown>;
  /** The record is done with, and its rows stay. */
  settle(): void;
  /** Drops the record's rows. Returns false if it is too late for that. */
  takeBack(): boolean;
  flush(): void;
}

export class Emitter {
  /** What the job calls, with the named outputs under `to`. */
  readonly emit: Emit<unknown, unknown>;
  /** Keeps the rows of the record or group that has just been handled. */
  readonly settle: () => void;
  readonly #buffers: RowBuffer[];

  constructor({ key, value, outputs }: Layout) {
    const main = rowBuffer(key, value, output.emit);
    const named = outputs.map(({ columns }, index) =>
      rowBuffer(columns, [], (batch) => output.emitTo(index, batch)),
    );
    const to = Object.fromEntries(outputs.map(({ name }, index) => [name, named[index].emit]));
    this.#buffers = [main, ...named];
    this.emit = Object.assign(main.emit, { to });
    this.settle = named.length === 0 ? main.settle : this.#settleAll.bind(this);
  }

  /** Drops the rows of the record or group at `position`, and reports it as bad. */
  reject(position: number, thrown: unknown): void {
    const message = explain(thrown);
    if (!this.#buffers.every((buffer) => buffer.takeBack())) {
      abort(message);
    }
    reject(position, message);
  }

  flush(): void {
    for (const buffer of this.#buffers) {
      buffer.flush();
    }
  }

  #settleAll(): void {
    for (const buffer of this.#buffers) {
      buffer.settle();
    }
  }
}

function rowBuffer(key: Column[], value: Column[], send: (batch: Batch) => void): RowBuffer {
  const rowBytes = (key.length + value.length) * VALUE_BYTES;
  const capacity = Math.floor(MAX_BATCH_BYTES / rowBytes) + 1;
  const { put: putKey, take: takeKeys } = rowWriter(key, capacity);
  const { put: putValue, take: takeValues } = rowWriter(value, capacity);
  let rows = 0;
  let size = 0;
  let settledRows = 0;
  let settledSize = 0;
  let canTakeBack = true;

  function flush(): void {
    if (rows > 0) {
      send([...takeKeys(rows), ...takeValues(rows)]);
    }
    rows = size = settledRows = settledSize = 0;
  }

  return {
    emit(key, value, extra?: unknown) {
      // Without this, `list.forEach(emit)` would emit each index as a value.
      if (extra !== undefined) {
        throw new TypeError("emit takes a key and a value, and no third argument");
      }
      size += putKey(rows, key) + putValue(rows, value) + rowBytes;
      rows++;
      if (size > MAX_BATCH_BYTES) {
        flush();
        canTakeBack = false;
      }
    },
    settle() {
      if (size >= BATCH_BYTES) {
        flush();
      }
      settledRows = rows;
      settledSize = size;
      canTakeBack = true;
    },
    takeBack() {
      rows = settledRows;
      size = settledSize;
      return canTakeBack;
    },
    flush,
  };
}
