// Tries what a C program asks of WASI preview 1. The first argument chooses.

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINES = 1 << 20 };

// Holds all of its input on the heap.
static void reverse(void) {
    static char *lines[MAX_LINES];
    size_t count = 0;
    char *line = NULL;
    size_t capacity = 0;
    while (count < MAX_LINES && getline(&line, &capacity, stdin) > 0) {
        lines[count++] = strdup(line);
    }
    free(line);
    while (count > 0) {
        count--;
        fputs(lines[count], stdout);
        free(lines[count]);
    }
}

static void count_entries(const char *path) {
    DIR *folder = opendir(path);
    if (folder) {
        int count = 0;
        while (readdir(folder)) {
            count++;
        }
        printf("%d entries", count - 2);
        closedir(folder);
    }
}

static void show_file(const char *path) {
    char text[100] = "";
    FILE *file = fopen(path, "r");
    fputs(file && fgets(text, sizeof text, file) ? text : "unreadable", stdout);
    if (file) {
        fclose(file);
    }
    file = fopen(path, "w");
    if (file) {
        fputs(", writable", stdout);
        fclose(file);
    }
}

static void describe(const char *path) {
    char text[100] = "";
    struct stat status;
    printf("%s\t", path);
    if (readlink(path, text, sizeof text - 1) > 0) {
        printf("link to %s", text);
    } else if (stat(path, &status) != 0) {
        exit(7);
    } else if (S_ISDIR(status.st_mode)) {
        count_entries(path);
    } else {
        show_file(path);
    }
    putchar('\n');
}

int main(int argc, char **argv) {
    char line[100];
    if (argc > 1 && strcmp(argv[1], "reverse") == 0) {
        reverse();
    }
    while (argc > 1 && scanf("%99s", line) == 1) {
        if (strcmp(argv[1], "sleep") == 0) {
            sleep((unsigned)strtoul(line, NULL, 10));
        } else {
            describe(line);
        }
    }
    return 0;
}
