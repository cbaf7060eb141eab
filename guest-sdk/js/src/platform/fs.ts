/** What a job imports as "node:fs": enough to read its side files. */

import { type Descriptor, getDirectories } from "wasi:filesystem/preopens@0.2.12";
import { checkName, mismatch } from "../errors.ts";
import { isUtf8, TextDecoder, toLatin1 } from "./encoding.ts";

type Encoding = "utf8" | "utf-8" | "latin1";

const READ_BYTES = 1n << 20n;

/** Node's codes and words for WASI's errors. */
const FAILURES: Record<string, [code: string, reason: string]> = {
  "no-entry": ["ENOENT", "no such file or directory"],
  "is-directory": ["EISDIR", "it is a directory"],
  "not-directory": ["ENOTDIR", "not a directory"],
  "not-permitted": ["EPERM", "operation not permitted"],
  access: ["EACCES", "permission denied"],
};

/** Stands in for a Buffer, whose `toString` decodes. */
class FileBytes extends Uint8Array {
  override toString(encoding: Encoding = "utf8"): string {
    if (isUtf8(encoding)) {
      return new TextDecoder(encoding, { ignoreBOM: true }).decode(this);
    }
    if (encoding === "latin1") {
      return toLatin1(this);
    }
    throw mismatch("the encoding", "utf8 or latin1", encoding);
  }
}

export function readFileSync(path: string): FileBytes;
export function readFileSync(path: string, options: Encoding | { encoding: Encoding }): string;
export function readFileSync(path: string, options?: Encoding | { encoding: Encoding }) {
  const bytes = withOpen(path, readAll);
  const encoding = typeof options === "string" ? options : options?.encoding;
  return encoding ? bytes.toString(encoding) : bytes;
}

/** The names in a directory, sorted. */
export function readdirSync(path: string, ...options: []): string[] {
  if (options.length > 0) {
    throw new TypeError("readdirSync takes no options here");
  }
  return withOpen(path, (directory) => {
    using entries = directory.readDirectory();
    const names = [];
    for (let entry = entries.readDirectoryEntry(); entry; entry = entries.readDirectoryEntry()) {
      names.push(entry.name);
    }
    return names.sort();
  });
}

export function existsSync(path: string): boolean {
  try {
    return withOpen(path, () => true);
  } catch {
    return false;
  }
}

export default { existsSync, readdirSync, readFileSync };

function readAll(file: Descriptor): FileBytes {
  const { type, size } = file.stat();
  if (type === "directory") {
    throw wasiError("is-directory");
  }
  const bytes = new FileBytes(Number(size));
  for (let filled = 0; filled < bytes.length; ) {
    const [chunk] = file.read(READ_BYTES, BigInt(filled));
    if (chunk.length === 0) {
      throw wasiError("the file became shorter");
    }
    bytes.set(chunk, filled);
    filled += chunk.length;
  }
  return bytes;
}

function withOpen<T>(path: string, action: (opened: Descriptor) => T): T {
  checkName("a path", path);
  try {
    const [root, rest] = locate(path);
    using opened = root.openAt({ symlinkFollow: true }, rest, { directory: false }, { read: true });
    return action(opened);
  } catch (error) {
    const failure = (error as { payload?: string }).payload;
    if (failure === undefined) {
      throw error;
    }
    const [code, reason] = FAILURES[failure] ?? ["EIO", failure];
    throw Object.assign(new Error(`${code}: ${reason}, '${path}'`), { code, path });
  }
}

let roots: [Descriptor, string][] | undefined;

/** The host's directory that holds `path`, and the path from there. */
function locate(path: string): [Descriptor, string] {
  roots ??= getDirectories();
  const rooted = path.startsWith("/") ? path : `./${path}`;
  for (const [root, name] of roots) {
    if (path !== "" && `${rooted}/`.startsWith(`${name}/`)) {
      return [root, rooted.slice(name.length).replace(/^\/+/, "") || "."];
    }
  }
  throw wasiError("no-entry");
}

function wasiError(payload: string): Error {
  return Object.assign(new Error(payload), { payload });
}
