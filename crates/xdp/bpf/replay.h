// Lets each authentic frame through once, whichever CPUs its copies arrive on.
//
// A stream's counters are cut into groups of 32. A slot holds one group's number in its high half
// and a bit for each counter in its low half, so one compare-and-swap admits a frame, without a
// lock. A slot only ever moves on to a later group, so no counter is admitted twice.
#pragma once

#include "program.h"

#define GROUP_LEN 32
#define SLOTS 128
// Each failed attempt means that another CPU got a frame through.
#define ATTEMPTS 64

struct stream_name {
	u32 id[3];
	// Which key: for `open` its suite, and for a link its serial number.
	u32 key;
};

struct stream {
	u32 subkey[8];
	u64 slots[SLOTS];
};

_Static_assert(sizeof(struct stream_name) == STREAM_NAME_LEN, "the host makes the table");
_Static_assert(sizeof(struct stream) == STREAM_LEN, "the host makes the table");

// Each set of keys has one table, which all the programs with that set share. No entry is ever
// replaced, or removed before its key, because its frames could then be replayed.
TABLES(streams, KEY_SETS, MAP_HASH, struct stream_name, struct stream, 1);
// Where a new stream is put together: it is too large for the stack. Its slots stay zero.
MAP(new_stream, MAP_PERCPU_ARRAY, u32, struct stream, 1, 0);

// If another CPU adds the stream at the same moment, both get the entry that came first.
INLINE struct stream *add_stream(void *table, const struct stream_name *name,
				 const struct stream *stream)
{
	bpf_map_update_elem(table, name, stream, NOEXIST);
	return bpf_map_lookup_elem(table, name);
}

GLOBAL int admit(struct stream *stream, u32 counter)
{
	if (!stream)
		return OUTCOME_TOO_MANY_STREAMS;
	const u64 group = counter / GROUP_LEN, bit = 1ull << counter % GROUP_LEN;
	u64 *slot = &stream->slots[group % SLOTS];
	ROLLED for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		u64 old = AT(volatile u64, slot), new = group << 32 | bit;
		if (old >> 32 > group)
			return OUTCOME_TOO_OLD;
		if (old >> 32 == group) {
			if (old & bit)
				return OUTCOME_REPLAYED;
			new |= old;
		}
		if (__sync_val_compare_and_swap(slot, old, new) == old)
			return OUTCOME_PROCESSED;
	}
	return OUTCOME_BUSY;
}
