#pragma once

/* The word as one would type it into a shell. Release it with free(); nullptr on failure. */
char *shell_quote(const char *word);
