/**
 * Converts between strings and bytes. A loop over each byte is slow in QuickJS, so these go
 * through its built-in base64 and URI codecs.
 */

/** One character for each byte. */
export function toLatin1(bytes: Uint8Array): string {
  return atob(bytes.toBase64());
}

export function fromLatin1(latin1: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.fromBase64(btoa(latin1));
}

export class TextEncoder {
  readonly encoding = "utf-8";

  encode(text = ""): Uint8Array<ArrayBuffer> {
    return fromLatin1(unescape(encodeURIComponent(String(text).toWellFormed())));
  }
}

/** Decodes whole buffers of UTF-8. */
export class TextDecoder {
  readonly encoding = "utf-8";
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!isUtf8(label)) {
      throw new RangeError(`TextDecoder can decode utf-8 here, but not ${label}`);
    }
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  decode(input: ArrayBufferView | ArrayBuffer = new Uint8Array(), options?: { stream?: false }) {
    if (options?.stream) {
      throw new RangeError("TextDecoder cannot decode a stream here");
    }
    const text = this.#decodeLatin1(toLatin1(bytesOf(input)));
    return !this.ignoreBOM && text.startsWith("\uFEFF") ? text.slice(1) : text;
  }

  #decodeLatin1(latin1: string): string {
    try {
      return decodeStrictly(latin1);
    } catch {
      if (this.fatal) {
        throw new TypeError("the bytes are not valid UTF-8");
      }
      return latin1.replace(SEQUENCE, decodeOrReplace);
    }
  }
}

export function isUtf8(label: string): boolean {
  return /^utf-?8$/i.test(label);
}

function bytesOf(input: ArrayBufferView | ArrayBuffer): Uint8Array {
  if (ArrayBuffer.isView(input)) {
    return new Uint8Array(input.buffer, input.byteOffset, input.byteLength);
  }
  if (input instanceof ArrayBuffer) {
    return new Uint8Array(input);
  }
  throw new TypeError("decode takes an ArrayBuffer or a view of one, such as a Uint8Array");
}

/** A character beyond ASCII, or as much of one as is right. Each that is cut short is one error. */
const SEQUENCE = new RegExp(
  [
    /[\xC2-\xDF][\x80-\xBF]/,
    /(?:\xE0[\xA0-\xBF]|\xED[\x80-\x9F]|[\xE1-\xEC\xEE\xEF][\x80-\xBF])[\x80-\xBF]?/,
    /(?:\xF0[\x90-\xBF]|\xF4[\x80-\x8F]|[\xF1-\xF3][\x80-\xBF])[\x80-\xBF]{0,2}/,
    /[\x80-\xFF]/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

function decodeStrictly(latin1: string): string {
  return decodeURIComponent(escape(latin1));
}

function decodeOrReplace(sequence: string): string {
  try {
    return decodeStrictly(sequence);
  } catch {
    return "\uFFFD";
  }
}
