// Word count, to show that the C SDK serves C++ and its standard library.

#include <mrwasm.h>

#include <map>
#include <string>

namespace {

void count_words(mr_str line, mr_out *out) {
    std::map<std::string, int> counts;
    mr_words words = mr_words_of(line);
    for (mr_str word; mr_next_word(&words, &word);) {
        ++counts[std::string(mr_view(word))];
    }
    for (const auto &[word, count] : counts) {
        mr_emit(out, word, count);
    }
}

} // namespace

void mr_define(mr_step *step) {
    mr_role *mapper = mr_map(step, count_words);
    mr_add_key(mapper, "word", MR_TEXT);
    mr_add_column(mapper, "count", MR_INT);
    mr_fold(step, "count", MR_SUM);
}
