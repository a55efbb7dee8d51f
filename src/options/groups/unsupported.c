#include "options/table.h"

#include "base/compiler.h"

/* Stock's options that we know only to say why they cannot work, or have no effect. */

#define REFUSED(option, value, since, why)                                                         \
	{ .name = (option), .argument = (value), .origin = (since), .strict = true, .help = (why) }
#define OLD(option, value, why) REFUSED(option, value, ORIGIN_OLD_STOCK, why)
#define NEW(option, value, why) REFUSED(option, value, ORIGIN_NEW_STOCK, why)

static const char musa[] = "rdmaperf cannot allocate MUSA memory";
static const char neuron[] = "rdmaperf cannot allocate Neuron memory";
static const char mlu[] = "rdmaperf cannot allocate MLU memory";
static const char crypto[] = "rdmaperf does not set up the adapter's AES-XTS offload";
static const char streams[] = "rdmaperf gives each DC initiator one stream";
static const char steering[] = "rdmaperf does not set PCIe steering tags or processing hints";

/* clang-format off */
static const struct option_row rows[] = {
	NEW("use_musa", "INDEX", musa),
	NEW("use_musa_bus_id", "ADDRESS", musa),
	NEW("use_musa_dmabuf", nullptr, musa),
	NEW("use_musa_pcie_mapping", nullptr, musa),
	NEW("use_neuron", "INDEX", neuron),
	NEW("use_neuron_dmabuf", nullptr, neuron),
	NEW("use_hl", "ADDRESS", "rdmaperf cannot allocate Habana memory"),
	NEW("use_mlu", "INDEX", mlu),
	NEW("use_mlu_dmabuf", nullptr, mlu),
	OLD("aes_xts", nullptr, crypto),
	OLD("encrypt_on_tx", nullptr, crypto),
	OLD("sig_before", nullptr, crypto),
	OLD("aes_block_size", "SIZE", crypto),
	OLD("kek_path", "FILE", crypto),
	OLD("credentials_path", "FILE", crypto),
	OLD("data_enc_keys_number", "N", crypto),
	OLD("data_enc_key_app_path", "FILE", crypto),
	NEW("sig_offload", nullptr, "rdmaperf does not set up the adapter's T10-DIF offload"),
	{ .name = "log_dci_streams", .argument = "N", .preset = "0", .strict = true, .help = streams },
	{ .name = "log_active_dci_streams", .argument = "N", .preset = "0", .strict = true,
	  .help = streams },
	NEW("use_ooo", nullptr, "it needs a vendor's own libibverbs"),
	NEW("congest_type", "TYPE", "rdmaperf does not choose an hns device's congestion control"),
	NEW("unsolicited_write", nullptr, "rdmaperf posts a receive for each write with immediate data"),
	NEW("tph_mem", "KIND", steering),
	NEW("cpu_id", "N", steering),
	NEW("ph", "N", steering),
	{ .name = "use_rss", .key = 'G', .strict = true,
	  .help = "stock perftest has dropped receive-side scaling too" },
	OLD("dont_xchg_versions", nullptr, "the version tells which protocol the peer speaks"),
	{ .name = "inline_recv", .argument = "SIZE", .preset = "0", .origin = ORIGIN_OLD_STOCK_ONLY,
	  .help = "has no effect, in stock perftest either" },
	{ .name = "data_validation_debug", .origin = ORIGIN_NEW_STOCK,
	  .help = "has no effect, as wrong data is always reported in full" },
};
/* clang-format on */

const struct option_group unsupported_options = { "Not supported", rows, ARRAY_LENGTH(rows),
						  nullptr };
