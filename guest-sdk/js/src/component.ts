/** The component's exports, which run the job that the user's file exports. */

import type { Batch } from "mrwasm:job/types@0.1.0";
import { sendCounters } from "./context.ts";
import { explain } from "./errors.ts";
import { Job } from "./job.ts";
import { installGlobals } from "./platform/globals.ts";
import { describeStep, type StepPlan } from "./step.ts";

/** The bundler resolves this to the user's file, and puts off running it until the call. */
declare function require(name: "mrwasm:user"): { default?: unknown };

let steps: readonly StepPlan[] | undefined;

/**
 * The engine runs this module at build time, and keeps a snapshot. The user's file is left until
 * the first call, so that its top level sees the parameters, files, clock and chance of the run.
 */
function loadSteps(): readonly StepPlan[] {
  installGlobals();
  return Job.stepsOf(require("mrwasm:user").default);
}

function withSteps<T>(action: (steps: readonly StepPlan[]) => T): T {
  try {
    steps ??= loadSteps();
    const result = action(steps);
    sendCounters();
    return result;
  } catch (thrown) {
    // A thrown string becomes the error of the export's result.
    throw explain(thrown);
  }
}

export const descriptor = {
  describe: () => withSteps((steps) => steps.map(describeStep)),
};

export const mapper = {
  run: (step: number, index: number) =>
    withSteps((steps) => steps[step].mappers[index].role.runTask()),
};

export const reducer = {
  run: (step: number, pass: "combine" | "reduce") =>
    withSteps((steps) => steps[step][pass === "combine" ? "combiner" : "reducer"]?.runTask()),
};

export const partitioner = {
  partition: (step: number, keys: Batch, parts: number) =>
    withSteps((steps) => steps[step].partitioner?.partition(keys, parts)),
};
