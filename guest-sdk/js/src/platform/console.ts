/** `console`, whose lines go to the job's log. */

import { getStderr } from "wasi:cli/stderr@0.2.12";
import { TextEncoder } from "./encoding.ts";
import { inspect } from "./inspect.ts";

/** The most that WASI takes in one blocking write. */
const WRITE_BYTES = 4096;

let stderr: ReturnType<typeof getStderr> | undefined;

function log(...values: unknown[]): void {
  const line = new TextEncoder().encode(`${format(values)}\n`);
  stderr ??= getStderr();
  for (let start = 0; start < line.length; start += WRITE_BYTES) {
    stderr.blockingWriteAndFlush(line.subarray(start, start + WRITE_BYTES));
  }
}

/** Fills any `%s`, `%d` or the like in the first value, and adds the values that are left. */
function format(values: unknown[]): string {
  const [first, ...rest] = values;
  if (typeof first !== "string" || rest.length === 0) {
    return values.map(show).join(" ");
  }
  const filled = first.replace(/%[sdifoO%]/g, (mark) => {
    if (mark === "%%") {
      return "%";
    }
    return rest.length > 0 ? show(rest.shift()) : mark;
  });
  return [filled, ...rest.map(show)].join(" ");
}

function show(value: unknown): string {
  return typeof value === "string" ? value : inspect(value);
}

export const console = { log, debug: log, info: log, warn: log, error: log };
