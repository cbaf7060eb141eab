// Word count for Streaming, as anyone would write it: `words map` and `words sum`.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void map(void) {
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        for (char *word = strtok(line, " \t\n"); word; word = strtok(NULL, " \t\n")) {
            fputs(word, stdout);
            fputs("\t1\n", stdout);
        }
    }
    free(line);
}

static void sum(void) {
    char *line = NULL;
    size_t capacity = 0;
    char *key = NULL;
    long long total = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        char *count = strchr(line, '\t');
        *count++ = '\0';
        if (!key || strcmp(key, line) != 0) {
            if (key) {
                printf("%s\t%lld\n", key, total);
            }
            free(key);
            key = strdup(line);
            total = 0;
        }
        total += strtoll(count, NULL, 10);
    }
    if (key) {
        printf("%s\t%lld\n", key, total);
    }
    free(key);
    free(line);
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "map") == 0) {
        map();
    } else if (argc == 2 && strcmp(argv[1], "sum") == 0) {
        sum();
    } else {
        fputs("usage: words map|sum\n", stderr);
        return 2;
    }
    return 0;
}
