// The globals that a job has beside those of ECMAScript.

declare var console: typeof import("../src/platform/console.ts").console;
declare var TextEncoder: typeof import("../src/platform/encoding.ts").TextEncoder;
declare var TextDecoder: typeof import("../src/platform/encoding.ts").TextDecoder;
declare var performance: { now(): number };
declare function atob(base64: string): string;
declare function btoa(latin1: string): string;
