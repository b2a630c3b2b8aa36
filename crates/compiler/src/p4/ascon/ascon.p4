%if aead
// {{algorithm}} as a block for a {{target}} program: seals Ethernet frames of up to {{max_payload}} bytes,
%if channel
// and opens sealed ones that hold a frame of the in-band channel.
%else
// and opens sealed ones. It also takes messages, which bring their own nonce and associated data,
// but only under keys that were installed for that.
%end
%else
// {{algorithm}} as a block for a {{target}} program: hashes messages of up to {{max_payload}} bytes.
%end
//
// A frame with a loop header is accepted only from a recirculation port, and leaves by no other.

#ifndef PLANECRYPT_ASCON_P4
#define PLANECRYPT_ASCON_P4

#include "headers.p4"
#include "parsers.p4"
#include "loop.p4"
#include "admit.p4"
#include "sponge.p4"
#include "rounds.p4"
%if pairs
#include "midway.p4"
%end
%if aead
#include "finish.p4"
%end
#include "ingress.p4"
#include "egress.p4"

#endif
