// One side of a link, whose process agrees the keys: it seals what comes from the plain side, or
// opens what comes from the wire.

#include "link_open.h"
#include "link_seal.h"

INLINE enum outcome transform(struct xdp_md *frame, const struct settings *set, struct work *w)
{
	const struct link_path *path = entry(&link_path, 0);
	if (!path)
		return OUTCOME_NO_SESSION;
	enum outcome outcome = set->reverse ? arrive(frame, set, w, path) : depart(frame, set, w, path);
	// An idle CPU must not keep what would open a retired key's frames.
	zero(&w->stream, 128);
	zero(w->bytes + SPARE_AT, BLOCK_LEN);
	return outcome;
}

_Static_assert(sizeof(((struct work *)0)->stream) <= 128 && sizeof(((struct work *)0)->ascon) <= 128,
	       "a cipher's state is wiped whole");
