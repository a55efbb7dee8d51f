#include "trace/codec.h"

#ifdef HAVE_ZSTD

#include <zstd.h>

/* The writer must keep up with the traffic, and slower levels gain little on these records. */
#define LEVEL (-1)

const bool codec_is_available = true;

static ssize_t bytes_made(size_t result)
{
	return ZSTD_isError(result) ? -1 : (ssize_t)result;
}

ssize_t codec_pack(struct codec *codec, void *to, size_t room, const void *from, size_t bytes)
{
	if (!codec->packer) {
		codec->packer = ZSTD_createCCtx();
		if (!codec->packer)
			return -1;
		ZSTD_CCtx_setParameter(codec->packer, ZSTD_c_compressionLevel, LEVEL);
		ZSTD_CCtx_setParameter(codec->packer, ZSTD_c_checksumFlag, 1);
	}
	return bytes_made(ZSTD_compress2(codec->packer, to, room, from, bytes));
}

ssize_t codec_unpack(struct codec *codec, void *to, size_t room, const void *from, size_t bytes)
{
	if (!codec->unpacker && !(codec->unpacker = ZSTD_createDCtx()))
		return -1;
	return bytes_made(ZSTD_decompressDCtx(codec->unpacker, to, room, from, bytes));
}

void codec_close(struct codec *codec)
{
	ZSTD_freeCCtx(codec->packer);
	ZSTD_freeDCtx(codec->unpacker);
	*codec = (struct codec){};
}

#else

const bool codec_is_available = false;

ssize_t codec_pack(struct codec *, void *, size_t, const void *, size_t)
{
	return -1;
}

ssize_t codec_unpack(struct codec *codec, void *to, size_t room, const void *from, size_t bytes)
{
	return codec_pack(codec, to, room, from, bytes);
}

void codec_close(struct codec *)
{
}

#endif
