/** Makes errors, and puts them into words for the host. */

import { inspect } from "./platform/inspect.ts";

const SHOWN_CHARACTERS = 80;

/** A mistake in how the job was run rather than in its code, so it is shown with no stack. */
export class UsageError extends Error {}

export function mismatch(subject: string, expected: string, found: unknown): TypeError {
  return new TypeError(`${subject} must be ${expected}, not ${preview(found)}`);
}

export function preview(value: unknown): string {
  const shown = inspect(value);
  return shown.length > SHOWN_CHARACTERS ? `${shown.slice(0, SHOWN_CHARACTERS)}…` : shown;
}

/** The engine traps, with no word of why, if it has to pass the host anything else as a string. */
export function checkName(subject: string, name: unknown): void {
  if (typeof name !== "string" || !name.isWellFormed()) {
    throw mismatch(subject, "a string", name);
  }
}

/** Refuses a misspelt option, which would otherwise be ignored. */
export function checkOptions(options: object, known: string[]): void {
  if (typeof options !== "object" || options === null) {
    throw mismatch("the first argument", "an object such as { key: { word: text } }", options);
  }
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw mismatch("an option", `one of ${known.join(", ")}`, unknown);
  }
}

/** The body of an async function or a generator would run too late, or never. */
export function checkFunction(subject: string, action: unknown): void {
  if (typeof action !== "function") {
    throw mismatch(subject, "a function", action);
  }
  if (Symbol.toStringTag in action) {
    throw new TypeError(`${subject} cannot be async or a generator`);
  }
}

export function explain(thrown: unknown): string {
  if (thrown instanceof UsageError) {
    return thrown.message.toWellFormed();
  }
  return (typeof thrown === "string" ? thrown : inspect(thrown)).toWellFormed();
}
