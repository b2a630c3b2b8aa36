// What both sides of a link have.
//
// Neither keeps a stream's subkey from frame to frame, because the host could not wipe that when
// its key retires.
#pragma once

#include "sealed.h"

MAP(link_path, MAP_ARRAY, u32, struct link_path, 1, 0);
// The host writes a slot of `keys` before its lease, and wipes it only once no frame is using it.
MAP(leases, MAP_ARRAY, u32, struct lease, KEY_SLOTS, 0);
// The length of the plain frames that were processed.
MAP(plain_bytes, MAP_PERCPU_ARRAY, u32, u64, 1, 0);

// The key in `slot`, until the end of its life. That comes whether or not the process is there.
INLINE const struct key *leased_key(const struct lease *lease, u32 slot)
{
	const struct key *key = entry(&keys, slot);
	return key && key->kind != KIND_NONE && bpf_ktime_get_boot_ns() < lease->until ? key : 0;
}

INLINE enum outcome tally(enum outcome outcome, u64 len)
{
	u64 *bytes = entry(&plain_bytes, 0);
	if (bytes && outcome == OUTCOME_PROCESSED)
		*bytes += len;
	return outcome;
}
