#include "resources/sysfs.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

double sysfs_number(double fallback, const char *path_format, ...)
{
	char path[PATH_MAX], line[64], *end;
	double number = fallback;
	va_list arguments;
	FILE *file;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);

	file = fopen(path, "re");
	if (!file)
		return fallback;
	if (fgets(line, sizeof(line), file)) {
		number = strtod(line, &end);
		if (end == line)
			number = fallback;
	}
	fclose(file);
	return number;
}
