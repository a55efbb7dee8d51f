#pragma once

#include "options/config.h"

/* A size is the whole frame's; the adapter adds the last four bytes, the CRC, itself. */
#define FRAME_CRC_BYTES 4

/* The headers that the options ask for. */
uint32_t frame_header_bytes(const struct config *config);

/* How many frames are sent before they repeat: by flow, by burst and by VLAN priority. */
uint64_t frame_variety(const struct raw_config *raw);

/* Writes the headers of frame number `index` before the payload that is there. `bytes` has no CRC.
 */
void frame_build(uint8_t *frame, uint32_t bytes, const struct config *config, uint64_t index);

/* Swaps source and destination: of the MACs, or of every header. Checksums stay right. */
void frame_swap_macs(uint8_t *frame);
void frame_swap_all(uint8_t *frame, uint32_t bytes);
