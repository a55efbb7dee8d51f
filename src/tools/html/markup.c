#include "tools/html/markup.h"

#include <stdarg.h>
#include <string.h>

static void put_escaped(FILE *out, const char *text)
{
	while (*text) {
		size_t plain = strcspn(text, "&<>\"'");

		fwrite(text, 1, plain, out);
		text += plain;
		if (*text)
			fprintf(out, "&#%d;", *text++);
	}
}

void html(FILE *out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	for (;;) {
		const char *start = strchrnul(format, '%');
		char conversion[8] = "";

		fwrite(format, 1, (size_t)(start - format), out);
		if (!*start)
			break;

		const char *last = strpbrk(start + 1, "sdufg%");

		memcpy(conversion, start, (size_t)(last - start) + 1);
		if (*last == 's')
			put_escaped(out, va_arg(arguments, const char *));
		else if (*last == 'd')
			fprintf(out, "%d", va_arg(arguments, int));
		else if (*last == 'u')
			fprintf(out, "%zu", va_arg(arguments, size_t));
		else if (*last == '%')
			fputc('%', out);
		else
			fprintf(out, conversion, va_arg(arguments, double));
		format = last + 1;
	}
	va_end(arguments);
}
