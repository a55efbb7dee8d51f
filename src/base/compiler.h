#pragma once

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE [[gnu::always_inline]] static inline
#define NEVER_INLINE [[gnu::noinline]] static
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

/* Two 64-byte lines, as x86 prefetches them in pairs and some Arm cores have 128-byte lines. */
#define UNSHARED_BYTES 128
#define UNSHARED alignas(UNSHARED_BYTES)

/* For a field that one thread writes and others only sample: a plain move on every target. */
#define PUBLISH(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELAXED)
#define SAMPLE(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
