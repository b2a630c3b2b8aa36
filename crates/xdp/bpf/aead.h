// Authenticated encryption of a message in the buffer, with associated data at AD_AT.
// Each function leaves the tag that it computes in `result`.
#pragma once

#include "ascon.h"
#include "poly1305.h"
#include "stream.h"

struct message {
	u64 at, len, ad_len;
};

GLOBAL int ascon_aead(struct work *w, const struct key *key, const struct message *message,
		      enum duplex duplex)
{
	if (!w || !key || !message)
		return 0;
	u64 *state = w->ascon.state;
	if (key->kind == KIND_ASCON_AEAD128)
		w->ascon.mode = ASCON_AEAD128;
	else
		w->ascon.mode = ASCON_AEAD_V12;
	const u64 k0 = ascon_order(w, AT(u64, key->words));
	const u64 k1 = ascon_order(w, AT(u64, key->words + 2));
	state[0] = w->ascon.mode.iv;
	state[1] = k0;
	state[2] = k1;
	state[3] = ascon_order(w, state[3]);
	state[4] = ascon_order(w, state[4]);
	ascon_permute(w);
	state[3] ^= k0;
	state[4] ^= k1;

	w->ascon.duplex = DUPLEX_ABSORB;
	if (message->ad_len)
		ascon_run(w, AD_AT, message->ad_len, w->ascon.mode.block_rounds);
	state[4] ^= w->ascon.mode.domain_separator;
	w->ascon.duplex = duplex;
	ascon_run(w, message->at, message->len, 0);

	u64 *capacity = w->ascon.mode.rate > 8 ? state + 2 : state + 1;
	capacity[0] ^= k0;
	capacity[1] ^= k1;
	ascon_permute(w);
	w->result[0] = ascon_order(w, state[3] ^ k0);
	w->result[1] = ascon_order(w, state[4] ^ k1);
	return 0;
}

// Comes before ascon_aead.
INLINE void ascon_set_nonce(struct work *w, const void *nonce)
{
	copy(w->ascon.state + 3, nonce, 16);
}

// RFC 8439's tag, over the associated data, the ciphertext and their lengths.
GLOBAL int poly1305_tag(struct work *w, u64 ad_len, u64 at, u64 len)
{
	u64 end = at + len, padded_end = at + (len + 15 & ~15ull);
	OPAQUE(end);
	OPAQUE(padded_end);
	if (!w || ad_len > MAX_LEN || end > LAST_AT || padded_end > LAST_AT)
		return 0;
	zero(w->bytes + AD_AT + ad_len, POLY1305_BLOCK_LEN);
	zero(w->bytes + end, POLY1305_BLOCK_LEN);
	AT(u64, w->bytes + padded_end) = ad_len;
	AT(u64, w->bytes + padded_end + 8) = len;
	poly1305_absorb(w, AD_AT, ad_len);
	poly1305_absorb(w, at, len + POLY1305_BLOCK_LEN);
	poly1305_finish(w);
	return 0;
}

// Comes after stream_start or ascon_set_nonce.
INLINE void aead_seal(struct work *w, const struct key *key, const struct message *message)
{
	if (!is_stream(key)) {
		ascon_aead(w, key, message, DUPLEX_ENCRYPT);
		return;
	}
	poly1305_start(w, stream_next(w, key));
	stream_xor(w, key->kind, message->at, message->len);
	poly1305_tag(w, message->ad_len, message->at, message->len);
}

// Likewise. Says whether `tag` is right; if not, the buffer's bytes must go nowhere.
INLINE int aead_open(struct work *w, const struct key *key, const struct message *message,
		     const u8 *tag)
{
	if (!is_stream(key)) {
		ascon_aead(w, key, message, DUPLEX_DECRYPT);
		return !differ(w->result, tag, SEALED_TAG_LEN);
	}
	poly1305_start(w, stream_next(w, key));
	poly1305_tag(w, message->ad_len, message->at, message->len);
	if (differ(w->result, tag, SEALED_TAG_LEN))
		return 0;
	stream_xor(w, key->kind, message->at, message->len);
	return 1;
}
