// Sends every frame on as it is.

#include "program.h"

INLINE enum outcome process(struct xdp_md *frame, const struct settings *set)
{
	return unchanged(frame, set, OUTCOME_FORWARDED);
}
