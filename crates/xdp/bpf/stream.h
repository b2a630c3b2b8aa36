// The key streams of ChaCha and Forro.
#pragma once

#include "work.h"

#define BLOCK_LEN 64

// Which words of a state hold what.
struct places {
	u8 key[8], position[4], constant[4];
	u32 constant_words[4];
};

#define PLACES(core) \
	((const struct places){ core##_KEY_PLACES, core##_POSITION_PLACES, \
				core##_CONSTANT_PLACES, core##_CONSTANT })

INLINE int xor_block(struct work *w, u64 at, const struct places *places,
		     void double_round(u32 state[16]))
{
	if (!w || at > LAST_AT)
		return 0;
	u32 *input = w->stream.input, state[16];
	UNROLLED for (int i = 0; i < 16; i++)
		state[i] = input[i];
	u64 left = w->stream.double_rounds;
	if (left < 1 || left > MAX_DOUBLE_ROUNDS)
		return 0;
	ROLLED do
		double_round(state);
	while (--left);
	UNROLLED for (int i = 0; i < 16; i++)
		AT(u32, w->bytes + at + 4 * i) ^= state[i] + AT(volatile u32, &input[i]);
	if (++input[places->position[0]] == 0)
		input[places->position[1]]++;
	return 0;
}

// Each XORs the next block into the buffer.
GLOBAL int chacha_block(struct work *w, u64 at)
{
	return xor_block(w, at, &PLACES(CHACHA), chacha_double_round);
}

GLOBAL int forro_block(struct work *w, u64 at)
{
	return xor_block(w, at, &PLACES(FORRO), forro_double_round);
}

// XORs the key stream into the buffer, up to the end of a block.
GLOBAL int stream_xor(struct work *w, u32 kind, u64 at, u64 len)
{
	if (kind == KIND_CHACHA) {
		ROLLED for (u64 done = 0; done < MAX_LEN && done < len; done += BLOCK_LEN)
			chacha_block(w, at + done);
	} else {
		ROLLED for (u64 done = 0; done < MAX_LEN && done < len; done += BLOCK_LEN)
			forro_block(w, at + done);
	}
	return 0;
}

INLINE void fill(u32 state[16], const struct places *places, const u32 key[8],
		 const u32 position[4])
{
	UNROLLED for (int i = 0; i < 8; i++)
		state[places->key[i]] = key[i];
	UNROLLED for (int i = 0; i < 4; i++) {
		state[places->position[i]] = position[i];
		state[places->constant[i]] = places->constant_words[i];
	}
}

// Starts the stream of `key`'s algorithm under `words`, which are the key's own or a subkey.
INLINE void stream_start(struct work *w, const struct key *key, const u32 words[8],
			 const u32 position[4])
{
	w->stream.double_rounds = key->double_rounds;
	if (key->kind == KIND_CHACHA)
		fill(w->stream.input, &PLACES(CHACHA), words, position);
	else
		fill(w->stream.input, &PLACES(FORRO), words, position);
}

// The next block of the key stream, in the spare bytes.
INLINE const u32 *stream_next(struct work *w, const struct key *key)
{
	zero(w->bytes + SPARE_AT, BLOCK_LEN);
	if (key->kind == KIND_CHACHA)
		chacha_block(w, SPARE_AT);
	else
		forro_block(w, SPARE_AT);
	return (u32 *)(w->bytes + SPARE_AT);
}

INLINE void extract(u32 subkey[8], const struct places *places, const u32 block[16],
		    const u32 prefix[4])
{
	UNROLLED for (int i = 0; i < 4; i++) {
		subkey[i] = block[places->constant[i]] - places->constant_words[i];
		subkey[4 + i] = block[places->position[i]] - prefix[i];
	}
}

// HChaCha and HForro: eight words of a block, without its final addition.
INLINE void derive_subkey(struct work *w, const struct key *key, const u32 prefix[4], u32 subkey[8])
{
	stream_start(w, key, key->words, prefix);
	const u32 *block = stream_next(w, key);
	if (key->kind == KIND_CHACHA)
		extract(subkey, &PLACES(CHACHA), block, prefix);
	else
		extract(subkey, &PLACES(FORRO), block, prefix);
}

INLINE int is_stream(const struct key *key)
{
	return key->kind == KIND_CHACHA || key->kind == KIND_FORRO;
}
