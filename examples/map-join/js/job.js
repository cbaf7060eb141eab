// Joins `--input FILE` (`name id`) with the side file `--file FILE#addresses` (`id name`).
//
// The addresses fit in memory, so nothing is shuffled and the rows stay in input order.

import { readFileSync } from "node:fs";
import { map, origin, text, withSetUp } from "mrwasm";

export default map(
  { key: { factory: text }, value: { address: text } },
  withSetUp(() => {
    const addresses = loadAddresses();
    return (line, emit) => {
      const record = line.trim();
      const space = record.lastIndexOf(" ");
      const id = parseId(record.slice(space + 1), () => origin().offset === 0);
      const address = addresses.get(id);
      if (address !== undefined) {
        emit(record.slice(0, Math.max(space, 0)), address);
      }
    };
  }),
);

function loadAddresses() {
  const addresses = new Map();
  const lines = readFileSync("addresses", "utf8").replaceAll("\r", "\n").split("\n");
  for (const [index, line] of lines.entries()) {
    const [first, ...name] = line.trim().split(" ");
    const id = parseId(first, () => index === 0);
    if (addresses.has(id)) {
      throw new Error(`the id ${id} has two addresses`);
    }
    if (id !== null) {
      addresses.set(id, name.join(" "));
    }
  }
  return addresses;
}

/**
 * Gives null for a blank line, or the header.
 *
 * @param {string} id
 * @param {() => boolean} isFirstLine
 */
function parseId(id, isFirstLine) {
  if (/^[+-]?\d+$/.test(id)) {
    return BigInt(id);
  }
  if (id === "" || isFirstLine()) {
    return null;
  }
  throw new Error(`the id "${id}" is not a number`);
}
