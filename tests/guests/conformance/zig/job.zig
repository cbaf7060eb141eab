//! Word count, to show that the C SDK serves Zig.

const std = @import("std");
/// mrwasm.h, through `zig translate-c`.
const c = @import("mrwasm");

pub const panic = std.debug.FullPanic(reportPanic);

fn reportPanic(message: []const u8, _: ?usize) noreturn {
    c.mr_abort_str(.{ .data = message.ptr, .len = message.len });
}

fn countWords(line: c.mr_str, out: ?*c.mr_out) callconv(.c) void {
    var words = c.mr_words_of(line);
    var word: c.mr_str = undefined;
    while (c.mr_next_word(&words, &word)) {
        const row = [_]c.mr_value{ c.mr_string(word), c.mr_int(1) };
        c.mr_emit_values(out, &row, row.len);
    }
}

export fn mr_define(step: ?*c.mr_step) void {
    const mapper = c.mr_map(step, countWords);
    c.mr_add_key(mapper, "word", c.MR_TEXT);
    c.mr_add_column(mapper, "count", c.MR_INT);
    c.mr_fold(step, "count", c.MR_SUM);
}
