// Turns every frame into a sealed frame.

#include "sealed.h"
#include "sender.h"

INLINE enum outcome transform(struct xdp_md *frame, const struct settings *set, struct work *w)
{
	const struct key *key = entry(&keys, set->key);
	if (!key || key->kind == KIND_NONE)
		return OUTCOME_UNKNOWN_KEY;
	u64 len = read_frame(frame, w->bytes + PAYLOAD_AT);
	if (!len || !fits(set, SEALED_ETHERTYPE, SEALED_HEADER_LEN + len))
		return OUTCOME_TOO_LONG;
	u32 counter;
	struct sender *sender = take_nonce(&counter);
	if (!sender)
		return OUTCOME_NO_NONCE;

	u8 *header = sealed_header(w);
	copy(header, set->addresses, ADDRESSES_LEN);
	put16(header + ETHERNET_ETHERTYPE, SEALED_ETHERTYPE);
	sealed_describe(w, key, set->key, len, sender->stream_id, counter);

	if (is_stream(key) && !sender->has_subkey) {
		stream_subkey(w, key, sender->subkey);
		sender->has_subkey = 1;
	}
	sealed_finish(w, key, sender->subkey, len);
	return write_frame(frame, set, len, header, SEALED_HEADER_LEN + len);
}
