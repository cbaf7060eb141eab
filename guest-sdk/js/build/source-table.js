import { SourceMap } from "node:module";

/**
 * Boils a source map down to what `src/platform/stack.ts` needs, so that a job never has to decode
 * one. Only files that pass `isShown` appear in stacks.
 */
export function sourceTable({ bundle, code, map, isShown }) {
  const sourceMap = new SourceMap(map);
  const files = map.sources.filter(isShown);
  const fileNumbers = new Map(files.map((file, index) => [file, index]));
  const names = new Map();

  function partsOf(text, lineNumber) {
    const parts = [];
    for (const { 0: token, index: column } of text.matchAll(/[\w$]+|\S/g)) {
      const entry = sourceMap.findEntry(lineNumber, column);
      if (entry.generatedLine !== lineNumber || entry.generatedColumn !== column) {
        continue;
      }
      const file = fileNumbers.get(entry.originalSource) ?? null;
      const line = file === null ? 0 : entry.originalLine + 1;
      const [, lastFile, lastLine] = parts.at(-1) ?? [];
      if (file !== lastFile || line !== lastLine) {
        parts.push([column, file, line]);
      }
      // The bundler settles a clash of names by adding a number.
      if (file !== null && entry.name && token.startsWith(entry.name)) {
        names.set(token, entry.name);
      }
    }
    return parts;
  }

  const lines = code.split("\n").map(partsOf);
  return { bundle, files, lines, names: [...names] };
}
