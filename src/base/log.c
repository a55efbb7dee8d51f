#include "base/log.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static const char *speaker;

void log_set_name(const char *name)
{
	speaker = name;
}

static const char *speaker_name(void)
{
	return speaker ? speaker : program_invocation_short_name;
}

static void write_line(const char *name, const char *label, const char *format, va_list arguments)
{
	char text[2048];
	int saved_errno = errno;

	vsnprintf(text, sizeof(text), format, arguments);
	/* Messages quote peers and files, whose text must not steer the terminal. */
	for (char *c = text; *c; c++)
		if (iscntrl((unsigned char)*c) && *c != '\t')
			*c = '?';
	fprintf(stderr, "%s%s%s\n", name, label, text);
	errno = saved_errno;
}

#define DEFINE_LOG(function, name, label)                                                          \
	void function(const char *format, ...)                                                     \
	{                                                                                          \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		write_line(name, label, format, arguments);                                        \
		va_end(arguments);                                                                 \
	}

DEFINE_LOG(log_error, speaker_name(), ": error: ")
DEFINE_LOG(log_hint, speaker_name(), ": hint: ")
DEFINE_LOG(log_note, speaker_name(), ": ")
DEFINE_LOG(log_warning, "", " WARNING: ")
DEFINE_LOG(log_plain, "", "")
