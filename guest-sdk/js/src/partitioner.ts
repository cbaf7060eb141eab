/** Runs a job's function on each key, to choose its part file. */

import type * as plan from "mrwasm:job/plan@0.1.0";
import type { Batch } from "mrwasm:job/types@0.1.0";
import { type Column, fieldsOf } from "./columns.ts";
import { checkFunction, mismatch, preview } from "./errors.ts";
import { readRows, wantsStrings } from "./readers.ts";

export type Choose<Key = unknown> = (key: Key, parts: number) => number;

export class Partitioner {
  readonly #takes: Column[];
  readonly #choose: Choose;

  constructor(takes: Column[], choose: Choose) {
    checkFunction("the partitioner", choose);
    this.#takes = takes;
    this.#choose = choose;
  }

  describe(): plan.Step["partitioner"] {
    return { takes: fieldsOf(this.#takes), wantsStrings: wantsStrings(this.#takes) };
  }

  partition(keys: Batch, parts: number): Uint32Array {
    const chosen = readRows(this.#takes, keys).map((key) => {
      const part = this.#choose(key, parts);
      if (!Number.isInteger(part) || part < 0 || part >= parts) {
        throw mismatch(`the part for ${preview(key)}`, `an integer from 0 to ${parts - 1}`, part);
      }
      return part;
    });
    return new Uint32Array(chosen);
  }
}
