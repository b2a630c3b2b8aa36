// A gateway as a block for a {{target}} program: seals and opens Ethernet frames of up to
// {{max_payload}} bytes with {{algorithm}}.
//
// A parser cannot reach the end of a long frame. So the frame is parked in registers, {{row_len}} bytes
// a pass. A short packet then loops with the cipher's state, and trades one cell of {{cell_len}} bytes
// after another with the registers. At last the frame is rebuilt from its tail.

#ifndef PLANECRYPT_GATEWAY_P4
#define PLANECRYPT_GATEWAY_P4

#include "headers.p4"
#include "loop.p4"
#include "replay.p4"
#include "links.p4"
#include "ports.p4"
#include "lease.p4"
#include "admit.p4"
#include "checks.p4"
#include "parking.p4"
#include "cipher.p4"
#include "ingress.p4"
#include "advance.p4"
#include "egress.p4"

#endif
