// Poly1305 (RFC 8439) over whole blocks. BPF has no 128-bit product, so numbers are five limbs of
// 26 bits.
#pragma once

#include "work.h"

#define LIMB_BITS 26
#define LIMB_MASK ((1 << LIMB_BITS) - 1)
#define POLY1305_BLOCK_LEN 16
// What one call absorbs. More makes fewer calls, and more work for the verifier.
#define POLY1305_RUN_LEN 128

INLINE void split(u64 limbs[5], u64 low, u64 high)
{
	limbs[0] = low & LIMB_MASK;
	limbs[1] = low >> 26 & LIMB_MASK;
	limbs[2] = (low >> 52 | high << 12) & LIMB_MASK;
	limbs[3] = high >> 14 & LIMB_MASK;
	limbs[4] = high >> 40;
}

INLINE void poly1305_start(struct work *w, const u32 key[8])
{
	u64 r[5];
	split(r, AT(u64, key) & 0x0ffffffc0fffffff, AT(u64, key + 2) & 0x0ffffffc0ffffffc);
	UNROLLED for (int i = 0; i < 5; i++) {
		w->stream.r[i] = r[i];
		w->stream.h[i] = 0;
	}
	copy(w->stream.s, key + 4, sizeof w->stream.s);
}

// h = (h + block + 2^128) r, where 2^130 = 5.
INLINE void poly1305_block(struct work *w, const u8 *block)
{
	volatile u32 *r = w->stream.r, *h = w->stream.h;
	u64 sum[5], carry = 0;
	split(sum, AT(u64, block), AT(u64, block + 8));
	sum[4] |= 1 << 24;
	UNROLLED for (int i = 0; i < 5; i++)
		sum[i] += h[i];
	UNROLLED for (int limb = 0; limb < 5; limb++) {
		u64 wrapped = 0;
		UNROLLED for (int i = limb + 1; i < 5; i++)
			wrapped += sum[i] * r[5 + limb - i];
		carry += 5 * wrapped;
		UNROLLED for (int i = 0; i <= limb; i++)
			carry += sum[i] * r[limb - i];
		h[limb] = carry & LIMB_MASK;
		carry >>= LIMB_BITS;
	}
	carry = 5 * carry + h[0];
	h[0] = carry & LIMB_MASK;
	h[1] += carry >> LIMB_BITS;
}

GLOBAL int poly1305_run(struct work *w, u64 at, u64 len)
{
	if (!w || at > LAST_AT)
		return 0;
	const u8 *block = w->bytes + at;
	ROLLED for (u64 done = 0; done < POLY1305_RUN_LEN && done < len; done += POLY1305_BLOCK_LEN)
		poly1305_block(w, block + done);
	return 0;
}

// Absorbs the blocks that start within `len` bytes of `at`.
GLOBAL int poly1305_absorb(struct work *w, u64 at, u64 len)
{
	ROLLED for (u64 done = 0; done < MAX_LEN + SLACK && done < len; done += POLY1305_RUN_LEN)
		poly1305_run(w, at + done, len - done);
	return 0;
}

// The tag is h, fully reduced, plus s.
INLINE void poly1305_finish(struct work *w)
{
	const u32 *h = w->stream.h;
	// h is less than twice the prime, so the prime goes into it once if h + 5 reaches 2^130.
	u64 carry = 5;
	UNROLLED for (int i = 0; i < 5; i++)
		carry = (carry + h[i]) >> LIMB_BITS;
	carry = 5 * carry + h[0];
	UNROLLED for (int i = 0; i < 4; i++) {
		carry += ((u64)h[i + 1] << (LIMB_BITS * (i + 1) - 32 * i)) + w->stream.s[i];
		((u32 *)w->result)[i] = carry;
		carry >>= 32;
	}
}
