// What `seal` and `open` share: how a sealed frame's header feeds its AEAD.
#pragma once

#include "aead.h"

INLINE u8 *sealed_header(struct work *w)
{
	return w->bytes + PAYLOAD_AT - SEALED_HEADER_LEN;
}

// The key of all the frames with this stream id, in the suites that use Poly1305.
INLINE void stream_subkey(struct work *w, const struct key *key, u32 subkey[8])
{
	u32 prefix[4] = {};
	copy(prefix, sealed_header(w) + SEALED_STREAM_ID, SEALED_STREAM_ID_LEN);
	derive_subkey(w, key, prefix, subkey);
}

INLINE struct message sealed_start(struct work *w, const struct key *key, const u32 subkey[8],
				   u64 inner_len)
{
	const u8 *header = sealed_header(w);
	copy(w->bytes + AD_AT, header + SEALED_ASSOCIATED_DATA, SEALED_ASSOCIATED_DATA_LEN);
	if (is_stream(key))
		stream_start(w, key, subkey, (u32[]){ 0, 0, 0, AT(u32, header + SEALED_COUNTER) });
	else
		ascon_set_nonce(w, header + SEALED_NONCE);
	return (struct message){ PAYLOAD_AT, inner_len, SEALED_ASSOCIATED_DATA_LEN };
}
