from mrwasm import Pairs, Step, words


class WordCount(Step):
    columns = "word", "count"
    fold = "sum"

    def mapper(self, line: str) -> Pairs[str, int]:
        for word in words(line):
            yield word, 1
