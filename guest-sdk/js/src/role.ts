/** What mappers, combiners and reducers have in common. */

import type * as plan from "mrwasm:job/plan@0.1.0";
import { type Column, fieldsOf, listColumns, namesOf } from "./columns.ts";
import { type Emit, Emitter, type Layout } from "./emitter.ts";
import { checkName } from "./errors.ts";
import type { Hooks, Stages } from "./hooks.ts";
import { wantsStrings } from "./readers.ts";
import type { Emits } from "./signatures.ts";

export function layoutOf({ key, value, outputs = {} }: Emits): Layout {
  const layout = {
    key: listColumns("key", key),
    value: value === undefined ? [] : listColumns("value", value),
    outputs: Object.entries(outputs).map(([name, columns]) => {
      checkName("an output's name", name);
      return { name, columns: listColumns(`the output ${name}`, columns) };
    }),
  };
  const shared = namesOf(layout.value).find((name) => Object.hasOwn(key, name));
  if (shared !== undefined) {
    throw new TypeError(`the key and the value both have a column called ${shared}`);
  }
  return layout;
}

export type AnyEmit = Emit<unknown, unknown>;

export abstract class Role<Each = unknown> {
  readonly takes: Column[];
  readonly layout: Layout;
  readonly #hooks: Hooks<Each, AnyEmit>;
  // The host gives a role that is not independent a new instance for each task.
  #stages?: Stages<Each, AnyEmit>;
  #emitter?: Emitter;

  constructor(takes: Column[], layout: Layout, hooks: Hooks<Each, AnyEmit>) {
    this.takes = takes;
    this.layout = layout;
    this.#hooks = hooks;
  }

  describe(): plan.Role {
    const { key, value, outputs } = this.layout;
    return {
      takes: fieldsOf(this.takes),
      emits: fieldsOf([...key, ...value]),
      namedOutputs: outputs.map(({ name, columns }) => ({ name, fields: fieldsOf(columns) })),
      independent: this.#hooks.independent,
      wantsStrings: wantsStrings(this.takes),
    };
  }

  runTask(): void {
    this.#stages ??= this.#hooks.start();
    this.#emitter ??= new Emitter(this.layout);
    this.readAll(this.#stages.each, this.#emitter);
    refuseLostRows(this.#stages.finish?.(this.#emitter.emit));
    this.#emitter.flush();
  }

  protected abstract readAll(each: Each, emitter: Emitter): void;
}

/** Nothing waits for a promise, or reads what a function returns or yields. */
export function refuseLostRows(result: unknown): void {
  if (result instanceof Promise) {
    throw new TypeError("it returned a promise, but a job must be synchronous");
  }
  const isGenerator = /Generator]$/.test(Object.prototype.toString.call(result));
  // `words.map((word) => emit(word, 1))` gives an array too, of nothing.
  if (isGenerator || (Array.isArray(result) && result.some((row) => row !== undefined))) {
    throw new TypeError("it returned or yielded its rows, but must pass each to emit");
  }
}
