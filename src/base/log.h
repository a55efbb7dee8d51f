#pragma once

#include "base/compiler.h"

/* Each call writes one line to stderr. A good run's lines contain neither "error" nor "fail". */

void log_error(const char *format, ...) PRINTF_LIKE(1, 2);

/* The fix for the error just logged. Offer one only after checking that it applies. */
void log_hint(const char *format, ...) PRINTF_LIKE(1, 2);

/* Starts with " WARNING: ", which scripts written for stock filter out. */
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);

void log_note(const char *format, ...) PRINTF_LIKE(1, 2);

/* No prefix: for the exact lines of stock's that scripts look for. */
void log_plain(const char *format, ...) PRINTF_LIKE(1, 2);

/* Names the speaker in place of the program's name, where several processes share stderr. */
void log_set_name(const char *name);
