// mr_emit(out, ...): one row, from an argument for each column. Include <mrwasm.h>, not this.
//
// An argument is an mr_str, a C string, a number, a bool or an mr_value; in C++17, also anything
// that converts to a std::string_view, or a std::optional. Any other type does not compile.

#ifndef MRWASM_EMIT_H
#define MRWASM_EMIT_H

#if defined(__cplusplus) && __cplusplus >= 201703L && __has_include(<optional>)

#include <optional>
#include <string_view>
#include <type_traits>

inline std::string_view mr_view(mr_str str) {
    return {str.data, str.len};
}

inline mr_str mr_str_of(std::string_view view) {
    return {view.data(), view.size()};
}

template <typename T> mr_value mr_value_of(const T &value) {
    if constexpr (std::is_same_v<T, mr_value>) {
        return value;
    } else if constexpr (std::is_same_v<T, mr_str>) {
        return mr_string(value);
    } else if constexpr (std::is_same_v<T, std::nullopt_t>) {
        return mr_null();
    } else if constexpr (std::is_same_v<T, bool>) {
        return mr_bool(value);
    } else if constexpr (std::is_arithmetic_v<T>) {
        static_assert(sizeof(T) <= sizeof(int64_t), "a column's numbers have 64 bits");
        static_assert(!std::is_same_v<T, char>, "emit a char as a string or as an int");
        if constexpr (std::is_floating_point_v<T>) {
            return mr_float(value);
        } else {
            return std::is_signed_v<T> ? mr_int(value) : mr_uint(value);
        }
    } else if constexpr (std::is_convertible_v<T, const char *>) {
        return mr_cstring(value);
    } else {
        static_assert(std::is_convertible_v<T, std::string_view>, "no column takes this type");
        return mr_string(mr_str_of(std::string_view(value)));
    }
}

template <typename T> mr_value mr_value_of(const std::optional<T> &value) {
    return value ? mr_value_of(*value) : mr_null();
}

template <typename... Columns> void mr_emit(mr_out *out, const Columns &...columns) {
    const mr_value values[] = {mr_value_of(columns)...};
    mr_emit_values(out, values, sizeof...(columns));
}

#elif !defined(__cplusplus)

/// Takes up to 12 columns, and evaluates each once. For more, use mr_emit_values.
#define mr_emit(out, ...) MRI_EMIT(out, MRI_COUNT(__VA_ARGS__), __VA_ARGS__)

#define mr_value_of(value)                                                                         \
    _Generic((value),                                                                              \
        mr_value: mri_same_value,                                                                  \
        mr_str: mr_string,                                                                         \
        char *: mr_cstring,                                                                        \
        const char *: mr_cstring,                                                                  \
        bool: mr_bool,                                                                             \
        signed char: mr_int,                                                                       \
        short: mr_int,                                                                             \
        int: mr_int,                                                                               \
        long: mr_int,                                                                              \
        long long: mr_int,                                                                         \
        unsigned char: mr_int,                                                                     \
        unsigned short: mr_int,                                                                    \
        unsigned: mr_int,                                                                          \
        unsigned long: mr_uint,                                                                    \
        unsigned long long: mr_uint,                                                               \
        float: mr_float,                                                                           \
        double: mr_float)(value)

static inline mr_value mri_same_value(mr_value value) {
    return value;
}

#define MRI_EMIT(out, count, ...)                                                                  \
    mr_emit_values(out, (const mr_value[]){MRI_JOIN(MRI_VALUES_, count)(__VA_ARGS__)}, count)
#define MRI_JOIN(left, right) left##right
#define MRI_COUNT(...) MRI_13TH(__VA_ARGS__, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define MRI_13TH(a, b, c, d, e, f, g, h, i, j, k, l, thirteenth, ...) thirteenth
#define MRI_VALUES_1(last) mr_value_of(last)
#define MRI_VALUES_2(first, ...) mr_value_of(first), MRI_VALUES_1(__VA_ARGS__)
#define MRI_VALUES_3(first, ...) mr_value_of(first), MRI_VALUES_2(__VA_ARGS__)
#define MRI_VALUES_4(first, ...) mr_value_of(first), MRI_VALUES_3(__VA_ARGS__)
#define MRI_VALUES_5(first, ...) mr_value_of(first), MRI_VALUES_4(__VA_ARGS__)
#define MRI_VALUES_6(first, ...) mr_value_of(first), MRI_VALUES_5(__VA_ARGS__)
#define MRI_VALUES_7(first, ...) mr_value_of(first), MRI_VALUES_6(__VA_ARGS__)
#define MRI_VALUES_8(first, ...) mr_value_of(first), MRI_VALUES_7(__VA_ARGS__)
#define MRI_VALUES_9(first, ...) mr_value_of(first), MRI_VALUES_8(__VA_ARGS__)
#define MRI_VALUES_10(first, ...) mr_value_of(first), MRI_VALUES_9(__VA_ARGS__)
#define MRI_VALUES_11(first, ...) mr_value_of(first), MRI_VALUES_10(__VA_ARGS__)
#define MRI_VALUES_12(first, ...) mr_value_of(first), MRI_VALUES_11(__VA_ARGS__)

#endif

#endif
