#pragma once

/* Whether both lead to the same regular file. Either may be nullptr. */
bool paths_are_one_file(const char *first, const char *second);
