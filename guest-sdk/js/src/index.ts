/** What a job imports as "mrwasm". Its default export is the job that `map` starts. */

export type { Columns, Row, Type } from "./columns.ts";
export { bigint, boolean, bytes, float, int, text } from "./columns.ts";
export { count, numberParameter, parameter } from "./context.ts";
export type { Emit } from "./emitter.ts";
export { withSetUp, withState } from "./hooks.ts";
export type { Fold, Job, Step } from "./job.ts";
export { map, withoutMapper } from "./job.ts";
export { origin } from "./mapper.ts";
export type { Values } from "./reducer.ts";
export { words } from "./words.ts";
