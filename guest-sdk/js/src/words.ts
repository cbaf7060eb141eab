/** The words of `text`, which are separated by ASCII whitespace: space, \t, \n, \f and \r. */
export function words(text: string): string[] {
  // QuickJS runs these five passes in under half the time of one regular expression.
  const parts = text
    .replaceAll("\t", " ")
    .replaceAll("\n", " ")
    .replaceAll("\f", " ")
    .replaceAll("\r", " ")
    .split(" ");
  return parts.includes("") ? parts.filter(Boolean) : parts;
}
