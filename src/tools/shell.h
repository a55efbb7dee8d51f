#pragma once

/* The word as one would type it into a shell. Release it with free(); NULL on failure. */
char *shell_quote(const char *word);
