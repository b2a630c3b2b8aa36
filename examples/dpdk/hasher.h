/* What the forwarder hashes with: planecrypt, or OpenSSL for comparison. */

#ifndef HASHER_H
#define HASHER_H

#include <stdint.h>

#include <rte_mbuf.h>

#define BURST 64

/* Appends a SHA-256 trailer to each UDP datagram from the chosen port, among at most BURST
 * packets. Sets each packet's verdict to an enum planecrypt_verdict. */
typedef void hasher(struct rte_mbuf **packets, uint16_t count, int32_t *verdicts);

/* Each makes the process's one hasher, or ends the process with a message. */
hasher *planecrypt_hasher(uint16_t source_port, uint16_t mtu);
hasher *openssl_evp_hasher(uint16_t source_port, uint16_t mtu);
hasher *openssl_direct_hasher(uint16_t source_port, uint16_t mtu);

#endif
