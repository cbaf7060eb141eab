export function twoWords(line: string): [string, string] {
  const space = line.indexOf(" ");
  return space < 0 ? [line, ""] : [line.slice(0, space), line.slice(space + 1)];
}

/** Reads what Rust reads as a float, such as `-inf` and `NaN`, and throws on anything else. */
export function parseNumber(text: string): number {
  const number = Number(text.replace(/inf(inity)?$/i, "Infinity"));
  if (text === "" || (Number.isNaN(number) && !/^[+-]?nan$/i.test(text))) {
    throw new Error(`"${text}" is not a number`);
  }
  return number;
}
