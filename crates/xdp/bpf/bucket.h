// A token bucket for all CPUs.
#pragma once

#include "kernel.h"

#define SECOND_NS 1000000000ull

// `clock` is the time up to which tokens have been used. One is worth `cost_ns`, and the bucket
// holds `depth_ns`.
INLINE int take_token(u64 *clock, u64 cost_ns, u64 depth_ns)
{
	u64 now = bpf_ktime_get_ns(), old = AT(volatile u64, clock);
	u64 new = (old > now ? old : now) + cost_ns;
	return new <= now + depth_ns && __sync_val_compare_and_swap(clock, old, new) == old;
}
