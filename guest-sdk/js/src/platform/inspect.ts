/** Shows any value on one line, for logs and errors. An error's stack follows on further lines. */

const MAX_DEPTH = 4;
const MAX_ITEMS = 100;

export function inspect(value: unknown, depth = 0): string {
  switch (typeof value) {
    case "string":
      return JSON.stringify(value);
    case "bigint":
      return `${value}n`;
    case "function":
      return `[Function ${value.name || "(anonymous)"}]`;
    case "object":
      return value === null ? "null" : inspectObject(value, depth);
    default:
      return String(value);
  }
}

function inspectObject(value: object, depth: number): string {
  // This also ends a cycle.
  if (depth > MAX_DEPTH) {
    return "…";
  }
  const inner = (item: unknown) => inspect(item, depth + 1);
  if (value instanceof Error) {
    const cause = value.cause === undefined ? "" : `\ncaused by ${inner(value.cause)}`;
    return `${value}\n${value.stack ?? ""}`.trimEnd() + cause;
  }
  if (value instanceof Date || value instanceof RegExp) {
    return (value as Date).toJSON?.() ?? String(value);
  }
  const className = value.constructor?.name ?? "Object";
  const prefix = className === "Object" || className === "Array" ? "" : `${className} `;
  if (value instanceof Map) {
    return `${prefix}{${list(value, ([key, item]) => `${inner(key)} => ${inner(item)}`)}}`;
  }
  // An iterator is not listed, since that would use it up.
  if (Symbol.iterator in value && !("next" in value)) {
    return `${prefix}[${list(value as Iterable<unknown>, inner)}]`;
  }
  return `${prefix}{${list(Object.entries(value), ([key, item]) => `${key}: ${inner(item)}`)}}`;
}

function list<T>(items: Iterable<T>, show: (item: T) => string): string {
  const shown = [];
  for (const item of items) {
    if (shown.length === MAX_ITEMS) {
      shown.push("…");
      break;
    }
    shown.push(show(item));
  }
  return shown.length === 0 ? "" : ` ${shown.join(", ")} `;
}
