#pragma once

#include <stddef.h>
#include <sys/types.h>

/* zstd, one chunk at a time, where the build has it. */

extern const bool codec_is_available;

/* Zeroed, it is ready. */
struct codec {
	void *packer, *unpacker;
};

/* Each returns the bytes that it made, or -1: they would not fit, or the input is damaged. */
ssize_t codec_pack(struct codec *codec, void *to, size_t room, const void *from, size_t bytes);
ssize_t codec_unpack(struct codec *codec, void *to, size_t room, const void *from, size_t bytes);

void codec_close(struct codec *codec);
