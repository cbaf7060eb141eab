/** A step with its types erased, and its description for the host. */

import type * as plan from "mrwasm:job/plan@0.1.0";
import type { Column } from "./columns.ts";
import type { Layout } from "./emitter.ts";
import type { Mapper } from "./mapper.ts";
import type { Partitioner } from "./partitioner.ts";
import type { Grouping, Reducer } from "./reducer.ts";

export interface StepPlan {
  name: string;
  /** What its mappers emit. */
  layout: Layout;
  mappers: { input?: string; role: Mapper }[];
  shuffle?: plan.Shuffle;
  combiner?: Reducer;
  reducer?: Reducer;
  partitioner?: Partitioner;
}

export function newStep(layout: Layout, mappers: StepPlan["mappers"]): StepPlan {
  return { name: "", layout, mappers };
}

/** The step with a shuffle, which by default sorts and groups on the whole key. */
export function shuffled(step: StepPlan, changes?: Partial<plan.Shuffle>): StepPlan {
  const keys = step.layout.key.map(({ type }) => (type.isDescending ? "descending" : "ascending"));
  return { ...step, shuffle: { keys, groupBy: keys.length, ...step.shuffle, ...changes } };
}

export function groupingOf({ layout: { key, value }, shuffle }: StepPlan): Grouping {
  const groupBy = shuffle?.groupBy ?? key.length;
  return { key: key.slice(0, groupBy), value: [...key.slice(groupBy), ...value] };
}

/** The columns of the step's output. */
export function emittedBy(step: StepPlan): Column[] {
  const { key, value } = (step.reducer ?? step).layout;
  return [...key, ...value];
}

export function describeStep(step: StepPlan): plan.Step {
  return {
    name: step.name,
    mappers: step.mappers.map(({ input, role }) => ({ input, role: role.describe() })),
    shuffle: step.shuffle,
    combiner: step.combiner?.describe(),
    reducer: step.reducer?.describe(),
    partitioner: step.partitioner?.describe(),
  };
}
