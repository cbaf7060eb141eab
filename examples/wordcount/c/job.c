// Counts each word. Words are separated by ASCII whitespace.

#include <mrwasm.h>

static void count_words(mr_str line, mr_out *out) {
    mr_words words = mr_words_of(line);
    mr_str word;
    while (mr_next_word(&words, &word)) {
        mr_emit(out, word, 1);
    }
}

void mr_define(mr_step *step) {
    mr_role *mapper = mr_map(step, count_words);
    mr_add_key(mapper, "word", MR_TEXT);
    mr_add_column(mapper, "count", MR_INT);
    mr_fold(step, "count", MR_SUM);
}
