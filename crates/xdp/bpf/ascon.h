// Ascon's sponge, in NIST's byte order and in that of version 1.2.
#pragma once

#include "work.h"

enum duplex { DUPLEX_ABSORB, DUPLEX_ENCRYPT, DUPLEX_DECRYPT };

// The `len` of a step that only permutes.
#define NO_BYTES (-1)

// Turns eight bytes as the CPU loads them into a word of the state, and back.
INLINE u64 ascon_order(const struct work *w, u64 word)
{
	return w->ascon.mode.big_endian ? __builtin_bswap64(word) : word;
}

// `len` bytes of the input are left. Padding follows them if they are fewer than a word.
INLINE void ascon_word(struct work *w, u64 *state, u8 *bytes, s64 len)
{
	if (len < 0)
		return;
	u64 input = AT(u64, bytes), output = ascon_order(w, *state) ^ input, padding = 0;
	if (len < 8) {
		u64 mask = (1ull << 8 * len) - 1;
		input &= mask;
		output &= mask;
		padding = (u64)w->ascon.mode.padding << 8 * len;
	}
	if (w->ascon.duplex != DUPLEX_ABSORB)
		AT(u64, bytes) = output;
	*state ^= ascon_order(w, (w->ascon.duplex == DUPLEX_DECRYPT ? output : input) | padding);
}

// Takes in one block, then runs the last `rounds` rounds.
GLOBAL int ascon_step(struct work *w, u64 at, s64 len, u64 rounds)
{
	if (!w || at > LAST_AT)
		return 0;
	ascon_word(w, &w->ascon.state[0], w->bytes + at, len);
	if (w->ascon.mode.rate > 8)
		ascon_word(w, &w->ascon.state[1], w->bytes + at + 8, len - 8);
	OPAQUE(rounds);
	if (rounds < 1 || rounds > ASCON_ROUNDS)
		return 0;

	u64 state[5];
	UNROLLED for (int i = 0; i < 5; i++)
		state[i] = AT(volatile u64, &w->ascon.state[i]);
	ROLLED do
		ascon_round(state, ASCON_ROUND_CONSTANT(ASCON_ROUNDS - rounds));
	while (--rounds);
	UNROLLED for (int i = 0; i < 5; i++)
		w->ascon.state[i] = state[i];
	return 0;
}

INLINE void ascon_permute(struct work *w)
{
	ascon_step(w, SPARE_AT, NO_BYTES, ASCON_ROUNDS);
}

// Takes in a whole input and its padding. `last_rounds` follow the last block.
GLOBAL int ascon_run(struct work *w, u64 at, u64 len, u32 last_rounds)
{
	if (!w)
		return 0;
	ROLLED for (u32 block = 0; block < MAX_LEN / 8 && len >= w->ascon.mode.rate; block++) {
		ascon_step(w, at, len, w->ascon.mode.block_rounds);
		at += w->ascon.mode.rate;
		len -= w->ascon.mode.rate;
	}
	return ascon_step(w, at, len, last_rounds);
}
