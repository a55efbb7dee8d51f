#include "tools/paths.h"

#include <sys/stat.h>

bool paths_are_one_file(const char *first, const char *second)
{
	struct stat a, b;

	return first && second && !stat(first, &a) && !stat(second, &b) && S_ISREG(a.st_mode) &&
	       a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}
