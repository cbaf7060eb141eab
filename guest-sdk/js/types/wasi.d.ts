// What the SDK uses of WASI. A call that fails throws, with the error code as its `payload`.

declare module "wasi:cli/stderr@0.2.12" {
  export function getStderr(): Disposable & { blockingWriteAndFlush(bytes: Uint8Array): void };
}

declare module "wasi:random/random@0.2.12" {
  export function getRandomBytes(length: bigint): Uint8Array;
}

declare module "wasi:filesystem/preopens@0.2.12" {
  export interface Descriptor extends Disposable {
    openAt(
      pathFlags: { symlinkFollow: boolean },
      path: string,
      openFlags: { directory: boolean },
      flags: { read: boolean },
    ): Descriptor;
    stat(): { type: string; size: bigint };
    read(length: bigint, offset: bigint): [bytes: Uint8Array, ended: boolean];
    readDirectory(): Disposable & { readDirectoryEntry(): { name: string } | null };
  }

  export function getDirectories(): [Descriptor, string][];
}
