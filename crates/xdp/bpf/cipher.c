// Encrypts or decrypts the payload of every frame, without authentication.

#include "sender.h"
#include "stream.h"

#define STREAM_ID_LEN (CIPHER_NONCE_LEN - 4)

INLINE u64 padded(u64 payload_len)
{
	return payload_len + CIPHER_ROW_LEN - 1 & -CIPHER_ROW_LEN;
}

GLOBAL int xor_payload(struct work *w, const struct key *key, u64 len)
{
	if (!w || !key)
		return 0;
	const u32 *nonce = (u32 *)(w->bytes + PAYLOAD_AT - CIPHER_HEADER_LEN + CIPHER_NONCE);
	if (key->extended) {
		u32 subkey[8];
		derive_subkey(w, key, (u32[]){ nonce[0], nonce[1], nonce[2], 0 }, subkey);
		stream_start(w, key, subkey, (u32[]){ 0, 0, 0, 0 });
	} else {
		stream_start(w, key, key->words, (u32[]){ 0, nonce[0], nonce[1], nonce[2] });
	}
	return stream_xor(w, key->kind, PAYLOAD_AT, len);
}

INLINE enum outcome encrypt(struct xdp_md *frame, const struct settings *set, struct work *w)
{
	u8 *payload = w->bytes + PAYLOAD_AT;
	u8 *inner = payload - ETHERNET_HEADER_LEN, *header = payload - CIPHER_HEADER_LEN;
	const struct key *key = entry(&keys, set->key);
	if (!key || key->kind == KIND_NONE)
		return OUTCOME_UNKNOWN_KEY;
	u64 len = read_frame(frame, inner);
	if (!len)
		return OUTCOME_TOO_LONG;
	u32 counter;
	const struct sender *sender = take_nonce(&counter);
	if (!sender)
		return OUTCOME_NO_NONCE;

	u64 payload_len = len - ETHERNET_HEADER_LEN;
	zero(inner + len, CIPHER_ROW_LEN);
	copy(header, inner, ADDRESSES_LEN);
	put16(header + CIPHER_INNER_ETHERTYPE, get16(inner + ETHERNET_ETHERTYPE));
	put16(header + ETHERNET_ETHERTYPE, CIPHER_ETHERTYPE);
	header[CIPHER_VERSION_AND_FLAGS] = CIPHER_VERSION << 4;
	header[CIPHER_ALGORITHM] = set->key;
	put16(header + CIPHER_KEY_ID, key->id);
	put16(header + CIPHER_LENGTH, payload_len);
	copy(header + CIPHER_NONCE, sender->stream_id, STREAM_ID_LEN);
	put32(header + CIPHER_NONCE + STREAM_ID_LEN,
	      get32(sender->stream_id + STREAM_ID_LEN) ^ counter);
	xor_payload(w, key, padded(payload_len));
	return write_frame(frame, set, len, header, CIPHER_HEADER_LEN + padded(payload_len));
}

INLINE enum outcome decrypt(struct xdp_md *frame, const struct settings *set, struct work *w)
{
	u8 *payload = w->bytes + PAYLOAD_AT;
	u8 *inner = payload - ETHERNET_HEADER_LEN, *header = payload - CIPHER_HEADER_LEN;
	u64 len = read_frame(frame, header);
	if (!len)
		return OUTCOME_TOO_LONG;
	if (get16(header + ETHERNET_ETHERTYPE) != CIPHER_ETHERTYPE)
		return OUTCOME_NOT_ENCRYPTED;
	if (len < CIPHER_HEADER_LEN)
		return OUTCOME_TRUNCATED;
	if ((header[CIPHER_VERSION_AND_FLAGS] & ~CIPHER_CLEAR) != CIPHER_VERSION << 4)
		return OUTCOME_UNKNOWN_VERSION;
	u32 algorithm = header[CIPHER_ALGORITHM];
	if (algorithm < 1 || algorithm > CIPHER_ALGORITHMS)
		return OUTCOME_UNKNOWN_SUITE;
	u64 payload_len = get16(header + CIPHER_LENGTH);
	if (len < CIPHER_HEADER_LEN + padded(payload_len))
		return OUTCOME_TRUNCATED;
	if (header[CIPHER_VERSION_AND_FLAGS] & CIPHER_CLEAR)
		return OUTCOME_NOT_ENCRYPTED;
	const struct key *key = entry(&keys, algorithm);
	if (!key || key->kind == KIND_NONE || key->id != get16(header + CIPHER_KEY_ID))
		return OUTCOME_UNKNOWN_KEY;

	xor_payload(w, key, payload_len);
	put16(inner + ETHERNET_ETHERTYPE, get16(header + CIPHER_INNER_ETHERTYPE));
	copy(inner, header, ADDRESSES_LEN);
	return write_frame(frame, set, len, inner, ETHERNET_HEADER_LEN + payload_len);
}

INLINE enum outcome transform(struct xdp_md *frame, const struct settings *set, struct work *w)
{
	return set->reverse ? decrypt(frame, set, w) : encrypt(frame, set, w);
}
