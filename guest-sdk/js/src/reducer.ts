/** Runs a job's function on each key, as a reducer or a combiner. */

import { nextGroups } from "mrwasm:job/input@0.1.0";
import type { Column } from "./columns.ts";
import type { Emitter, Layout } from "./emitter.ts";
import type { Hooks } from "./hooks.ts";
import { readRows } from "./readers.ts";
import { type AnyEmit, Role, refuseLostRows } from "./role.ts";

/**
 * The values of one key: sorted by the rest of the key after `groupBy`, and otherwise in input
 * order. They are fetched as they are read, so there can be more than fit in memory, and they can
 * be read once.
 */
export type Values<Value> = IteratorObject<Value, undefined>;

type Each = (key: unknown, values: Values<unknown>, emit: AnyEmit) => unknown;

/** The columns that make a group, and the others. */
export interface Grouping {
  key: Column[];
  value: Column[];
}

export class Reducer extends Role<Each> {
  readonly #grouping: Grouping;

  constructor(grouping: Grouping, layout: Layout, hooks: Hooks<Each, AnyEmit>) {
    super([...grouping.key, ...grouping.value], layout, hooks);
    this.#grouping = grouping;
  }

  protected override readAll(each: Each, emitter: Emitter): void {
    const { emit, settle } = emitter;
    const groups = new Groups(this.#grouping);
    while (groups.advance()) {
      const spanning = groups.goesOn ? new SpanningValues(groups) : undefined;
      try {
        const result = each(groups.key, spanning ?? groups.values, emit);
        if (result !== undefined) {
          refuseLostRows(result);
        }
        spanning?.skipRest();
      } catch (thrown) {
        spanning?.skipRest();
        emitter.reject(groups.position, thrown);
      }
      settle();
    }
  }
}

/** Walks through the host's groups. A key whose rows span batches is a group in each. */
class Groups {
  /** The current group's position in its batch. */
  position = -1;
  key: unknown;
  values: Values<unknown> = [].values();
  /** Whether the next group has more rows of the same key. */
  goesOn = false;

  readonly #grouping: Grouping;
  #keys: unknown[] = [];
  #rows: unknown[] = [];
  #ends: number[] = [];
  #continues = false;

  constructor(grouping: Grouping) {
    this.#grouping = grouping;
  }

  /** Moves to the next group. Returns false if there is none. */
  advance(): boolean {
    if (++this.position === this.#ends.length && !this.#fetch()) {
      return false;
    }
    const { position } = this;
    const ends = this.#ends;
    this.key = this.#keys[position];
    // An array's own iterator is several times as fast as one written in JavaScript.
    this.values = this.#rows
      .slice(position === 0 ? 0 : ends[position - 1], ends[position])
      .values();
    this.goesOn = this.#continues && position === ends.length - 1;
    return true;
  }

  #fetch(): boolean {
    const groups = nextGroups();
    if (!groups) {
      return false;
    }
    this.#keys = readRows(this.#grouping.key, groups.keys);
    this.#rows = readRows(this.#grouping.value, groups.values);
    // Rows that are all key have no columns here, and each one's value is undefined.
    this.#rows.length = groups.ends[groups.ends.length - 1];
    this.#ends = groups.ends;
    this.#continues = groups.continues;
    this.position = 0;
    return true;
  }
}

/**
 * The values of a key that spans batches. It is not a generator, which `break` would close: like
 * an array's iterator, it goes on from where it was left.
 */
class SpanningValues extends Iterator<unknown, undefined> {
  #groups?: Groups;

  constructor(groups: Groups) {
    super();
    this.#groups = groups;
  }

  override next(): IteratorResult<unknown, undefined> {
    const groups = this.#groups;
    if (!groups) {
      throw new Error("a key's values cannot be read after its reducer has returned");
    }
    const result = groups.values.next();
    return result.done && groups.goesOn && groups.advance() ? groups.values.next() : result;
  }

  skipRest(): void {
    while (this.#groups?.goesOn) {
      this.#groups.advance();
    }
    this.#groups = undefined;
  }
}
