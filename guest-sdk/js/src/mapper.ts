/** Runs a job's function on each record. */

import { nextRecords, recordsOrigin } from "mrwasm:job/input@0.1.0";
import type { Emitter } from "./emitter.ts";
import { readRows } from "./readers.ts";
import { type AnyEmit, Role, refuseLostRows } from "./role.ts";

type Each = (record: unknown, emit: AnyEmit) => unknown;

const NO_RECORD = -1;

/** The current record's position in its batch. */
let position = NO_RECORD;
/** Fetched when first wanted. */
let batchOrigin: ReturnType<typeof recordsOrigin> | undefined;

/** In a mapper, the path of the record's file, and the byte offset at which it starts there. */
export function origin(): { file: string; offset: number } {
  if (position === NO_RECORD) {
    throw new Error("origin() can only be called while a mapper has a record");
  }
  batchOrigin ??= recordsOrigin();
  return { file: batchOrigin.file, offset: Number(batchOrigin.offsets[position]) };
}

export class Mapper extends Role<Each> {
  protected override readAll(each: Each, emitter: Emitter): void {
    const { emit, settle } = emitter;
    for (let batch = nextRecords(); batch; batch = nextRecords()) {
      const records = readRows(this.takes, batch);
      batchOrigin = undefined;
      for (position = 0; position < records.length; position++) {
        try {
          const result = each(records[position], emit);
          if (result !== undefined) {
            refuseLostRows(result);
          }
        } catch (thrown) {
          emitter.reject(position, thrown);
        }
        settle();
      }
    }
    position = NO_RECORD;
  }
}
