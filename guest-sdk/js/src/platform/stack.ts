/** Makes `error.stack` name the user's own files and lines, rather than the bundle's. */

/** What `build/source-table.js` makes, and the build adds to the bundle as JSON. */
interface SourceTable {
  /** The bundle's name in a stack. */
  bundle: string;
  files: string[];
  /** For each line of the bundle, where its parts came from. The SDK's code has no file. */
  lines: [column: number, file: number | null, line: number][][];
  /** The user's names for what the bundler renamed. */
  names: [bundled: string, original: string][];
}

declare const MRWASM_SOURCE_TABLE: string;

interface CallSite {
  getFileName(): string | null;
  getFunctionName(): string | null;
  getLineNumber(): number;
  getColumnNumber(): number;
}

let table: SourceTable | undefined;

export function prepareStackTrace(_error: unknown, sites: CallSite[]): string {
  return sites.map(describeSite).join("");
}

/** A line of a stack, or nothing for a call outside the user's code. */
function describeSite(site: CallSite): string {
  table ??= JSON.parse(MRWASM_SOURCE_TABLE) as SourceTable;
  if (!site.getFileName()?.endsWith(table.bundle)) {
    return "";
  }
  const parts = table.lines[site.getLineNumber() - 1] ?? [];
  const part = parts.findLast(([column]) => column < site.getColumnNumber()) ?? parts[0];
  if (part === undefined || part[1] === null) {
    return "";
  }
  const file = table.files[part[1]];
  const place = `${file}:${part[2]}`;
  const name = site.getFunctionName();
  // The bundler wraps a file's top level in a function that it names after the file.
  if (!name || name === "<anonymous>" || name === file) {
    return `    at ${place}\n`;
  }
  const original = table.names.find(([bundled]) => bundled === name)?.[1];
  return `    at ${original ?? name} (${place})\n`;
}
