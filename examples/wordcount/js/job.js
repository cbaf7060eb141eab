// Counts each word. Words are separated by ASCII whitespace.

import { int, map, text, words } from "mrwasm";

export default map({ key: { word: text }, value: { count: int } }, (line, emit) => {
  for (const word of words(line)) {
    emit(word, 1);
  }
}).fold("sum");
