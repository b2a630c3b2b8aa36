// What `seal`, `open` and a link share: a sealed frame's header, and how it feeds its AEAD.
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

// Writes the fields between the outer Ethernet header and the tag.
INLINE void sealed_describe(struct work *w, const struct key *key, u32 suite, u64 inner_len,
			    const u32 stream_id[3], u32 counter)
{
	u8 *header = sealed_header(w);
	header[SEALED_VERSION_AND_SUITE] = SEALED_VERSION << 4 | suite;
	put16(header + SEALED_KEY_ID, key->id);
	put16(header + SEALED_LINK_TYPE, ETHERNET_LINK_TYPE);
	header[SEALED_LENGTH] = inner_len >> 16;
	put16(header + SEALED_LENGTH + 1, inner_len);
	copy(header + SEALED_STREAM_ID, stream_id, SEALED_STREAM_ID_LEN);
	put32(header + SEALED_COUNTER, counter);
}

// Comes after that. Encrypts the inner frame, and writes the tag.
INLINE void sealed_finish(struct work *w, const struct key *key, const u32 subkey[8], u64 inner_len)
{
	struct message message = sealed_start(w, key, subkey, inner_len);
	aead_seal(w, key, &message);
	copy(sealed_header(w) + SEALED_TAG, w->result, SEALED_TAG_LEN);
}

INLINE u32 sealed_suite(const u8 *header)
{
	return header[SEALED_VERSION_AND_SUITE] & 0xf;
}

INLINE u64 sealed_inner_len(const u8 *header)
{
	return header[SEALED_LENGTH] << 16 | get16(header + SEALED_LENGTH + 1);
}

// Gives OUTCOME_PROCESSED if a frame of `len` bytes has a header that we know, and all its payload.
INLINE enum outcome sealed_check(const u8 *header, u64 len)
{
	if (len <= SEALED_VERSION_AND_SUITE)
		return OUTCOME_TRUNCATED;
	if (header[SEALED_VERSION_AND_SUITE] >> 4 != SEALED_VERSION)
		return OUTCOME_UNKNOWN_VERSION;
	if (sealed_suite(header) < 1 || sealed_suite(header) > SEALED_SUITES)
		return OUTCOME_UNKNOWN_SUITE;
	if (len < SEALED_HEADER_LEN + sealed_inner_len(header))
		return OUTCOME_TRUNCATED;
	return OUTCOME_PROCESSED;
}

// Puts the frame that has been opened in the place of the one of `len` bytes that held it.
INLINE enum outcome sealed_release(struct xdp_md *frame, const struct settings *set, struct work *w,
				   u64 len, u64 inner_len)
{
	if (get16(sealed_header(w) + SEALED_LINK_TYPE) != ETHERNET_LINK_TYPE)
		return OUTCOME_NOT_ETHERNET;
	return write_frame(frame, set, len, w->bytes + PAYLOAD_AT, inner_len);
}
