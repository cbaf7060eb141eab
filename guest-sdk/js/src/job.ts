/** The methods that put a job together. Each returns a new job, and changes nothing. */

import { type Column, type Columns, listColumns, namesOf, type Row, text } from "./columns.ts";
import { checkName, checkOptions, mismatch } from "./errors.ts";
import { hooksOf } from "./hooks.ts";
import { Mapper } from "./mapper.ts";
import { type Choose, Partitioner } from "./partitioner.ts";
import { Reducer } from "./reducer.ts";
import { layoutOf } from "./role.ts";
import type { Emits, MapOptions, Maps, Reduces, TakesOf, ValueOf } from "./signatures.ts";
import { emittedBy, groupingOf, newStep, type StepPlan, shuffled } from "./step.ts";

const FOLDS = ["sum", "min", "max", "first"] as const;
export type Fold = (typeof FOLDS)[number];

/** Starts a job with a function of one record, and the columns that it emits. */
export function map<O extends MapOptions>(
  options: O,
  mapper: NoInfer<Maps<TakesOf<O>, O>>,
): Step<O["key"], ValueOf<O>> {
  checkOptions(options, ["key", "value", "outputs", "input", "takes"]);
  const { input, takes = { line: text } } = options;
  if (input !== undefined) {
    checkName("input", input);
  }
  return new Step([mapStep(listColumns("takes", takes), options, mapper, input)]);
}

/** Starts a file that only lends a role to other jobs, as in `--reducer FILE`. */
export function withoutMapper<O extends Omit<Emits, "outputs">>(
  options: O,
): Step<O["key"], ValueOf<O>> {
  checkOptions(options, ["key", "value"]);
  return new Step([newStep(layoutOf(options), [])]);
}

function mapStep(takes: Column[], emits: Emits, mapper: unknown, input?: string): StepPlan {
  const role = new Mapper(takes, layoutOf(emits), hooksOf("the mapper", mapper));
  return newStep(role.layout, [{ input, role }]);
}

/** One or more steps, the last of which makes rows with the columns `C`. */
export class Job<C extends Columns = Columns> {
  readonly #steps: readonly StepPlan[];

  constructor(steps: readonly StepPlan[]) {
    this.#steps = steps;
  }

  /** The steps of what a job's file exports. */
  static stepsOf(job: unknown): readonly StepPlan[] {
    if (!(job instanceof Job)) {
      throw mismatch("the default export", "a job, such as map(…)", job);
    }
    return job.#steps;
  }

  /** Names the last step, for progress and errors. */
  named(name: string): this {
    checkName("a step's name", name);
    const Same = this.constructor as new (steps: StepPlan[]) => this;
    return new Same(this.withLast({ ...this.last, name }));
  }

  /** Adds a step that maps these rows. */
  map<O extends Emits>(options: O, mapper: NoInfer<Maps<C, O>>): Step<O["key"], ValueOf<O>> {
    checkOptions(options, ["key", "value", "outputs"]);
    return new Step([...this.#steps, mapStep(emittedBy(this.last), options, mapper)]);
  }

  protected get last(): StepPlan {
    return this.#steps[this.#steps.length - 1];
  }

  protected withLast(step: StepPlan): StepPlan[] {
    return this.#steps.with(-1, step);
  }
}

/**
 * A job whose last step has no reducer yet. As it is, that step is map-only, and keeps the input's
 * order. `sort`, `fold`, `reduce` and their like shuffle its rows by key.
 */
export class Step<K extends Columns, V extends Columns> extends Job<K & V> {
  /** Adds the mappers of `other`, for other inputs. Their rows are shuffled together. */
  and(other: Step<K, V>): Step<K, V> {
    if (!(other instanceof Step) || Job.stepsOf(other).length > 1 || other.last.shuffle) {
      throw new TypeError("and() takes a map(…) with nothing after it");
    }
    const mappers = [...this.last.mappers, ...other.last.mappers];
    return new Step(this.withLast({ ...this.last, mappers }));
  }

  /** Sorts the rows by key. Rows with equal keys stay in input order. */
  sort(...nothing: []): Step<K, V> {
    if (nothing.length > 0) {
      throw new TypeError("sort() takes no comparator. Mark a key's column as descending.");
    }
    return new Step(this.withLast(shuffled(this.last)));
  }

  /**
   * Has the host fold each key's values into one, which is much faster than a reducer. Give one
   * fold for all of the value's columns, or one for each by name.
   */
  fold(folds: Fold | Record<keyof V, Fold>): Step<K, V> {
    const foldOf = (name: string) => {
      const fold = typeof folds === "object" ? folds?.[name] : folds;
      if (!FOLDS.includes(fold)) {
        throw mismatch(`the fold of ${name}`, `one of ${FOLDS.join(", ")}`, fold);
      }
      return fold;
    };
    const chosen = namesOf(this.last.layout.value).map(foldOf);
    return new Step(this.withLast(shuffled(this.last, { folds: chosen })));
  }

  /** Keeps the first row of each key. */
  distinct(): Step<K, V> {
    return this.fold("first");
  }

  /**
   * Shrinks the mappers' output before it is stored. `combiner` may be given any part of a key's
   * values, or none, and emits under the same key. A reducer must follow.
   */
  combine(combiner: Reduces<K, V, { key: K; value: V }>): Step<K, V> {
    if (groupingOf(this.last).key.length < this.last.layout.key.length) {
      throw new TypeError("call combine() before groupBy()");
    }
    const layout = { ...this.last.layout, outputs: [] };
    const role = new Reducer(layout, layout, hooksOf("the combiner", combiner));
    return new Step(this.withLast({ ...shuffled(this.last), combiner: role }));
  }

  /**
   * A secondary sort: groups on these leading columns of the key alone. The others join the
   * values, and put them in order.
   */
  groupBy<Name extends keyof K & string>(
    ...names: [Name, ...Name[]]
  ): Step<Pick<K, Name>, Omit<K, Name> & V> {
    const key = namesOf(groupingOf(this.last).key);
    if (names.length === 0 || names.some((name, index) => name !== key[index])) {
      throw mismatch("the columns to group by", `the first of ${key.join(", ")}`, names);
    }
    if (this.last.partitioner) {
      throw new TypeError("call partition() after groupBy()");
    }
    return new Step(this.withLast(shuffled(this.last, { groupBy: names.length })));
  }

  /** Chooses each key's part file, from 0 to one less than the number of parts. */
  partition(choose: Choose<Row<K>>): Step<K, V> {
    const partitioner = new Partitioner(groupingOf(this.last).key, choose as Choose);
    return new Step(this.withLast({ ...shuffled(this.last), partitioner }));
  }

  /** Calls `reducer` once for each key, with its values. `options` are the columns it emits. */
  reduce<O extends Emits>(
    options: O,
    reducer: NoInfer<Reduces<K, V, O>>,
  ): Job<O["key"] & ValueOf<O>> {
    checkOptions(options, ["key", "value", "outputs"]);
    const layout = layoutOf(options);
    const role = new Reducer(groupingOf(this.last), layout, hooksOf("the reducer", reducer));
    return new Job(this.withLast({ ...shuffled(this.last), reducer: role }));
  }
}
