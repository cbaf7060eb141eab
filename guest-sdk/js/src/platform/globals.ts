/** Gives a job the globals that QuickJS lacks, or that its snapshot would freeze. */

import { getRandomBytes } from "wasi:random/random@0.2.12";
import { console } from "./console.ts";
import { TextDecoder, TextEncoder } from "./encoding.ts";
import { prepareStackTrace } from "./stack.ts";

const RANDOM_BYTES_AT_ONCE = 4096n;

let randomWords: Uint32Array = new Uint32Array();
let usedWords = 0;

function random(): number {
  if (usedWords === randomWords.length) {
    randomWords = new Uint32Array(getRandomBytes(RANDOM_BYTES_AT_ONCE).buffer);
    usedWords = 0;
  }
  // A number has room for 53 bits: 21 from one word, and 32 from the next.
  const high = randomWords[usedWords++] >>> 11;
  const low = randomWords[usedWords++];
  return (high * 2 ** 32 + low) / 2 ** 53;
}

/** The engine's own counts from a moment in the build. */
function performanceFromNow(): typeof performance {
  const engines = performance;
  const start = engines.now();
  return { now: () => engines.now() - start };
}

export function installGlobals(): void {
  const performance = performanceFromNow();
  Object.assign(globalThis, { console, performance, TextDecoder, TextEncoder });
  Object.assign(Error, { prepareStackTrace });
  Math.random = random;
}
