// Each CPU's working memory. A frame is copied here, and copied back only if all went well. So a
// jumbo frame in several buffers is like any other, and a forged one releases no plaintext.
#pragma once

#include "program.h"

#include "rounds.h"

// The buffer starts with spare bytes, then associated data at AD_AT, then a frame whose payload
// is at PAYLOAD_AT.
#define SPARE_AT 0
#define PAYLOAD_AT (AD_AT + 128)
// The last offset at which a block may start.
#define LAST_AT (PAYLOAD_AT + MAX_LEN + SLACK)

struct ascon_mode {
	u64 iv, domain_separator;
	u32 rate, block_rounds, big_endian, padding;
};

struct work {
	u64 busy;
	union {
		struct {
			u32 input[16], double_rounds;
			u32 r[5], h[5], s[4];
		} stream;
		struct {
			u64 state[5];
			struct ascon_mode mode;
			u32 duplex;
		} ascon;
		struct {
			u32 state[8], schedule[64];
		} sha256;
	};
	// The last tag or digest that was computed.
	u64 result[4];
	u8 bytes[LAST_AT + 2 * SLACK];
};

MAP(work, MAP_PERCPU_ARRAY, u32, struct work, 1, 0);
MAP(keys, MAP_ARRAY, u32, struct key, KEY_SLOTS, 0);

INLINE enum outcome transform(struct xdp_md *frame, const struct settings *set, struct work *w);

// On a real-time kernel one program can preempt another. It must not share a buffer or a nonce.
INLINE enum outcome process(struct xdp_md *frame, const struct settings *set)
{
	struct work *w = entry(&work, 0);
	if (!w || __sync_lock_test_and_set(&w->busy, 1))
		return OUTCOME_BUSY;
	enum outcome outcome = transform(frame, set, w);
	AT(volatile u64, &w->busy) = 0;
	return outcome;
}

// Copies the frame into the buffer, and gives its length; or 0 if it is too long.
INLINE u64 read_frame(struct xdp_md *frame, u8 *to)
{
	u64 len = bpf_xdp_get_buff_len(frame);
	if (len < 1 || len > MAX_LEN || bpf_xdp_load_bytes(frame, 0, to, len))
		return 0;
	return len;
}

// Replaces the frame, which has `old_len` bytes. It grows at its head, where drivers leave room.
INLINE enum outcome write_frame(struct xdp_md *frame, const struct settings *set, u64 old_len,
				u8 *from, u64 len)
{
	if (!fits(set, get16(from + ETHERNET_ETHERTYPE), len))
		return OUTCOME_TOO_LONG;
	if (len < ETHERNET_HEADER_LEN)
		return OUTCOME_TRUNCATED;
	int growth = len - old_len;
	if (growth > 0 && bpf_xdp_adjust_head(frame, -growth))
		return OUTCOME_NO_ROOM;
	if (growth < 0 && bpf_xdp_adjust_tail(frame, growth))
		return OUTCOME_NO_ROOM;
	OPAQUE(len);
	if (len < 1 || len > MAX_LEN)
		return OUTCOME_TOO_LONG;
	return bpf_xdp_store_bytes(frame, 0, from, len) ? OUTCOME_NO_ROOM : OUTCOME_PROCESSED;
}
