/** Parameters and counters. */

import * as host from "mrwasm:job/context@0.1.0";
import { checkName, mismatch, UsageError } from "./errors.ts";

/** The value of `-D name=value`. Without a fallback, the user is told to give it. */
export function parameter(name: string, fallback?: string): string {
  return lookUp(name) ?? fallback ?? missing(name);
}

/** Like `parameter`, for a value that must be a number. */
export function numberParameter(name: string, fallback?: number): number {
  const text = lookUp(name);
  if (text === null) {
    return fallback ?? missing(name);
  }
  const number = Number(text);
  if (Number.isNaN(number) || text.trim() === "") {
    throw new UsageError(`the parameter -D ${name}=${text} is not a number`);
  }
  if (/^[+-]?\d+$/.test(text) && !Number.isSafeInteger(number)) {
    throw new UsageError(`the parameter -D ${name}=${text} is too large for a number`);
  }
  return number;
}

function lookUp(name: string): string | null {
  checkName("a parameter's name", name);
  return host.parameter(name);
}

function missing(name: string): never {
  throw new UsageError(`the parameter ${name} is missing. Pass it as -D ${name}=VALUE.`);
}

const counters = new Map<string, number>();

/** Adds to a counter, which the summary and the report show. */
export function count(name: string, amount = 1): void {
  const before = counters.get(name);
  if (before === undefined) {
    checkName("a counter's name", name);
  }
  if (!Number.isSafeInteger(amount)) {
    throw mismatch(`the amount to add to ${name}`, "a safe integer", amount);
  }
  const total = (before ?? 0) + amount;
  if (Number.isSafeInteger(total)) {
    counters.set(name, total);
  } else {
    host.count(name, BigInt(amount));
  }
}

export function sendCounters(): void {
  for (const [name, total] of counters) {
    host.count(name, BigInt(total));
  }
  counters.clear();
}
