/** What happens before and after a mapper's or reducer's loop. */

import { checkFunction } from "./errors.ts";

export interface Stages<Each, Emit> {
  /** Called for each record or key. */
  each: Each;
  /** Called after the last. */
  finish?(emit: Emit): void;
}

export class Hooks<Each, Emit> {
  readonly independent: boolean;
  readonly start: () => Stages<Each, Emit>;

  constructor(independent: boolean, start: () => Stages<Each, Emit>) {
    this.independent = independent;
    this.start = start;
  }
}

/** A mapper or reducer: a plain function, or the result of `withSetUp` or `withState`. */
export type Handler<Each, Emit> = Each | Hooks<Each, Emit>;

/**
 * A mapper or reducer that needs something slow to build and then only read, such as a lookup
 * table. `setUp` runs once on each thread, and returns the function.
 */
export function withSetUp<Each, Emit>(setUp: () => NoInfer<Each>): Hooks<Each, Emit> {
  checkFunction("the set-up", setUp);
  return new Hooks(true, () => {
    const each = setUp();
    checkFunction("what the set-up returns", each);
    return { each };
  });
}

/**
 * A mapper or reducer with state that changes as it goes. `setUp` runs for each map task, or for
 * each part of a reducer's keys, and returns `{ each, finish }`.
 */
export function withState<Each, Emit>(setUp: () => NoInfer<Stages<Each, Emit>>): Hooks<Each, Emit> {
  checkFunction("the set-up", setUp);
  return new Hooks(false, () => {
    const stages = setUp();
    checkFunction("the `each` that the set-up returns", stages?.each);
    if (stages.finish !== undefined) {
      checkFunction("finish", stages.finish);
    }
    // Bound, so that they may be the methods of a class.
    const each = (stages.each as CallableFunction).bind(stages) as Each;
    return { each, finish: stages.finish?.bind(stages) };
  });
}

export function hooksOf<Each>(subject: string, handler: unknown): Hooks<Each, unknown> {
  if (handler instanceof Hooks) {
    return handler;
  }
  checkFunction(subject, handler);
  return new Hooks(true, () => ({ each: handler as Each }));
}
