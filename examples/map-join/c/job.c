// Joins `--input FILE` (`name id`) with the side file `--file FILE#addresses` (`id name`).
//
// The addresses fit in memory, so nothing is shuffled and the rows stay in input order.

#include <errno.h>
#include <inttypes.h>
#include <mrwasm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t id;
    mr_str name;
} address;

/// An open-addressed hash table, at most half full. A free slot's name has no data.
typedef struct {
    size_t capacity;
    address slots[];
} address_table;

/// The slot that holds `id`, or else the free one where it belongs.
static address *slot_for(address_table *table, int64_t id) {
    uint32_t hash = ((uint64_t)id * UINT64_C(0x9E3779B97F4A7C15)) >> 32;
    size_t index = ((uint64_t)hash * table->capacity) >> 32;
    while (table->slots[index].name.data && table->slots[index].id != id) {
        index = (index + 1) % table->capacity;
    }
    return &table->slots[index];
}

static void *allocate(size_t bytes) {
    void *memory = calloc(bytes, 1);
    if (!memory) {
        mr_abort("the addresses do not fit in memory");
    }
    return memory;
}

/// Whatever ends its lines, they end in \n here.
static mr_str read_lines(const char *path) {
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    char *data = size >= 0 && fseek(file, 0, SEEK_SET) == 0 ? allocate(size + 1) : NULL;
    if (!data || fread(data, 1, size, file) != (size_t)size) {
        mr_abort("cannot read %s: %s", path, strerror(errno));
    }
    fclose(file);
    for (long i = 0; i < size; i++) {
        if (data[i] == '\r') {
            data[i] = '\n';
        }
    }
    return (mr_str){data, size};
}

/// Anything but a number is an error, except on a blank line or in the header.
static void check_not_an_id(mr_str id, bool is_first_line) {
    if (id.len > 0 && !is_first_line) {
        mr_fail("the id \"%.*s\" is not a number", MR_FMT(id));
    }
}

static void add_address(address_table *table, mr_str line, bool is_first_line) {
    mr_str name = mr_trim(line);
    mr_str id_text = mr_cut(&name, ' ');
    int64_t id;
    if (!mr_parse_int(id_text, &id)) {
        check_not_an_id(id_text, is_first_line);
        return;
    }
    address *slot = slot_for(table, id);
    if (slot->name.data) {
        mr_fail("the id %" PRId64 " has two addresses", id);
    }
    *slot = (address){id, name.data ? name : mr_str_of("")};
}

/// The table's names are pieces of the file's text, which is therefore kept.
static void *load_addresses(void) {
    mr_str text = read_lines("addresses");
    if (strncmp(text.data, "\xEF\xBB\xBF", 3) == 0) {
        text = (mr_str){text.data + 3, text.len - 3};
    }
    size_t lines = 0;
    for (mr_str rest = text; rest.data; lines++) {
        mr_cut(&rest, '\n');
    }
    address_table *table = allocate(sizeof *table + (2 * lines * sizeof(address)));
    table->capacity = 2 * lines;
    for (size_t i = 0; i < lines; i++) {
        add_address(table, mr_cut(&text, '\n'), i == 0);
    }
    return table;
}

static void join(mr_str line, mr_out *out) {
    line = mr_trim(line);
    size_t id_start = line.len;
    while (id_start > 0 && line.data[id_start - 1] != ' ') {
        id_start--;
    }
    mr_str factory = {line.data, id_start > 0 ? id_start - 1 : 0};
    mr_str id_text = {line.data + id_start, line.len - id_start};
    int64_t id;
    if (!mr_parse_int(id_text, &id)) {
        check_not_an_id(id_text, mr_offset() == 0);
        return;
    }
    const address *found = slot_for(mr_state(), id);
    if (found->name.data) {
        mr_emit(out, factory, found->name);
    }
}

void mr_define(mr_step *step) {
    mr_role *mapper = mr_map(step, join);
    mr_set_up(mapper, load_addresses);
    mr_add_column(mapper, "factory", MR_TEXT);
    mr_add_column(mapper, "address", MR_TEXT);
}
