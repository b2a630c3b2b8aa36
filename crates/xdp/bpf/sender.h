// Nonces. The host gives each CPU a random stream id, and the CPU counts its own frames.
#pragma once

#include "program.h"

MAP(senders, MAP_PERCPU_ARRAY, u32, struct sender, 1, 0);

// Gives this CPU's sender, and a counter that has not been used with its stream id.
INLINE struct sender *take_nonce(u32 *counter)
{
	struct sender *sender = entry(&senders, 0);
	if (!sender || !sender->seeded)
		return 0;
	// No process stays behind to make a new id, and the kernel's own generator is not fit for
	// it. The id after a random one is as unlikely to be anyone else's.
	if (sender->next >> 32) {
		AT(u64, sender->stream_id) += 1;
		sender->next = 0;
		sender->has_subkey = 0;
	}
	*counter = sender->next++;
	return sender;
}
