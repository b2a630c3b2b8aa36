// SHA-256, HMAC-SHA-256 and Ascon-Hash of bytes in the buffer, which they leave as they are.
#pragma once

#include "ascon.h"

#define SHA256_BLOCK_LEN 64
#define SHA256_ROUNDS 64

static const u32 sha256_constants[SHA256_ROUNDS] = SHA256_ROUND_CONSTANTS;

GLOBAL int sha256_block(struct work *w, u64 at)
{
	if (!w || at > LAST_AT)
		return 0;
	u32 *schedule = w->sha256.schedule, state[8];
	UNROLLED for (int i = 0; i < 16; i++)
		schedule[i] = get32(w->bytes + at + 4 * i);
	// Unrolled in full, the code would overflow the CPU's cache of decoded instructions.
	ROLLED for (u64 done = 16; done < SHA256_ROUNDS; done += 4) {
		UNROLLED for (int i = 0; i < 4; i++) {
			FORGET_MEMORY();
			sha256_extend(schedule + done + i, schedule + done + i - 16);
		}
	}
	UNROLLED for (int i = 0; i < 8; i++)
		state[i] = w->sha256.state[i];
	ROLLED for (u64 done = 0; done < SHA256_ROUNDS; done += 8) {
		UNROLLED for (int i = 0; i < 8; i++) {
			FORGET_MEMORY();
			sha256_round(state, (schedule + done)[i] + (sha256_constants + done)[i]);
		}
	}
	UNROLLED for (int i = 0; i < 8; i++)
		w->sha256.state[i] += state[i];
	return 0;
}

GLOBAL int sha256_blocks(struct work *w, u64 at, u64 len)
{
	ROLLED for (u64 done = 0; done < MAX_LEN && done < len; done += SHA256_BLOCK_LEN)
		sha256_block(w, at + done);
	return 0;
}

// The spare bytes hold the last `rest` of `total` bytes.
INLINE void sha256_finish(struct work *w, u64 rest, u64 total)
{
	u8 *block = w->bytes + SPARE_AT;
	AT(u64, block + rest) = 0x80;
	zero(block + rest + 8, SHA256_BLOCK_LEN);
	if (rest < SHA256_BLOCK_LEN - 8) {
		put32(block + SHA256_BLOCK_LEN - 4, 8 * total);
		sha256_block(w, SPARE_AT);
	} else {
		put32(block + 2 * SHA256_BLOCK_LEN - 4, 8 * total);
		sha256_blocks(w, SPARE_AT, 2 * SHA256_BLOCK_LEN);
	}
	UNROLLED for (int i = 0; i < 8; i++)
		put32((u8 *)w->result + 4 * i, w->sha256.state[i]);
}

// Goes on from a state that has absorbed `before` bytes.
INLINE void sha256(struct work *w, const u32 state[8], u64 before, u64 at, u64 len)
{
	copy(w->sha256.state, state, sizeof w->sha256.state);
	u64 rest = len % SHA256_BLOCK_LEN, whole = len - rest, rest_at = at + whole;
	if (whole)
		sha256_blocks(w, at, whole);
	OPAQUE(rest_at);
	if (rest_at > LAST_AT)
		return;
	UNROLLED for (int i = 0; i < SHA256_BLOCK_LEN; i += 8)
		AT(volatile u64, w->bytes + SPARE_AT + i) = AT(u64, w->bytes + rest_at + i);
	sha256_finish(w, rest, before + len);
}

INLINE void ascon_hash(struct work *w, const u64 initial[5], u64 at, u64 len)
{
	UNROLLED for (int i = 0; i < 5; i++)
		w->ascon.state[i] = initial[i];
	w->ascon.duplex = DUPLEX_ABSORB;
	ascon_run(w, at, len, ASCON_ROUNDS);
	w->result[0] = ascon_order(w, w->ascon.state[0]);
	UNROLLED for (int i = 1; i < 4; i++) {
		ascon_permute(w);
		w->result[i] = ascon_order(w, w->ascon.state[0]);
	}
}

// Leaves the digest in `result`.
GLOBAL int hash(struct work *w, const struct key *key, u64 at, u64 len)
{
	if (!w || !key)
		return 0;
	if (key->kind == KIND_SHA256) {
		sha256(w, (const u32[])SHA256_INITIAL, 0, at, len);
	} else if (key->kind == KIND_HMAC_SHA256) {
		sha256(w, key->words, SHA256_BLOCK_LEN, at, len);
		copy(w->bytes + SPARE_AT, w->result, DIGEST_LEN);
		copy(w->sha256.state, key->words + 8, sizeof w->sha256.state);
		sha256_finish(w, DIGEST_LEN, SHA256_BLOCK_LEN + DIGEST_LEN);
	} else if (key->kind == KIND_ASCON_HASH256) {
		w->ascon.mode = ASCON_HASH256;
		ascon_hash(w, (const u64[])ASCON_HASH256_INITIAL, at, len);
	} else {
		w->ascon.mode = ASCON_HASH_V12;
		ascon_hash(w, (const u64[])ASCON_HASH_V12_INITIAL, at, len);
	}
	return 0;
}
