/* The same trailer from OpenSSL, a packet at a time. It is a yardstick, so it does the least that
 * it can: untagged IPv4 only, and everything else passes. */

/* The SHA256_* calls are deprecated, but they are OpenSSL's fastest. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <planecrypt.h>
#include <rte_debug.h>
#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_udp.h>

#include "hasher.h"

typedef void sha256(const uint8_t *message, size_t length, uint8_t *digest);

static rte_be16_t chosen_port;
static uint16_t longest_packet;
static EVP_MD_CTX *context;

static void evp_sha256(const uint8_t *message, size_t length, uint8_t *digest)
{
    if (!EVP_DigestInit_ex2(context, NULL, NULL) || !EVP_DigestUpdate(context, message, length) ||
        !EVP_DigestFinal_ex(context, digest, NULL))
        rte_exit(2, "OpenSSL failed to hash\n");
}

static void direct_sha256(const uint8_t *message, size_t length, uint8_t *digest)
{
    SHA256_CTX state;
    SHA256_Init(&state);
    SHA256_Update(&state, message, length);
    SHA256_Final(digest, &state);
}

/* RFC 1624. Both numbers are in the host's byte order. */
static uint16_t add_to_checksum(uint16_t checksum, uint32_t change)
{
    uint32_t sum = (uint16_t)~checksum + change;
    sum = (sum & 0xffff) + (sum >> 16);
    return ~(sum + (sum >> 16));
}

static inline int32_t hash_one(struct rte_mbuf *packet, sha256 *function)
{
    enum { GROWTH = SHA256_DIGEST_LENGTH };
    struct rte_ether_hdr *ethernet = rte_pktmbuf_mtod(packet, struct rte_ether_hdr *);
    struct rte_ipv4_hdr *ip = (struct rte_ipv4_hdr *)(ethernet + 1);
    if (packet->data_len < sizeof *ethernet + sizeof *ip ||
        ethernet->ether_type != RTE_BE16(RTE_ETHER_TYPE_IPV4) || ip->next_proto_id != IPPROTO_UDP ||
        ip->fragment_offset & RTE_BE16(RTE_IPV4_HDR_OFFSET_MASK | RTE_IPV4_HDR_MF_FLAG))
        return PLANECRYPT_PASSED;

    size_t ip_length = rte_be_to_cpu_16(ip->total_length), header_length = rte_ipv4_hdr_len(ip);
    struct rte_udp_hdr *udp = RTE_PTR_ADD(ip, header_length);
    if (sizeof *ethernet + ip_length > packet->data_len || ip_length < header_length + sizeof *udp)
        return PLANECRYPT_TRUNCATED;
    if (udp->src_port != chosen_port)
        return PLANECRYPT_PASSED;
    size_t udp_length = rte_be_to_cpu_16(udp->dgram_len);
    if (header_length + udp_length != ip_length)
        return PLANECRYPT_MALFORMED;
    if (ip_length + GROWTH > longest_packet)
        return PLANECRYPT_TOO_LONG;

    packet->pkt_len = packet->data_len = sizeof *ethernet + ip_length;
    uint8_t *digest = (uint8_t *)rte_pktmbuf_append(packet, GROWTH);
    if (!digest)
        return PLANECRYPT_NO_ROOM;
    function((const uint8_t *)(udp + 1), udp_length - sizeof *udp, digest);

    ip->total_length = rte_cpu_to_be_16(ip_length + GROWTH);
    ip->hdr_checksum =
        rte_cpu_to_be_16(add_to_checksum(rte_be_to_cpu_16(ip->hdr_checksum), GROWTH));
    udp->dgram_len = rte_cpu_to_be_16(udp_length + GROWTH);
    if (udp->dgram_cksum) {
        uint16_t sum = rte_be_to_cpu_16(rte_raw_cksum(digest, GROWTH));
        uint32_t change = 2 * GROWTH + (udp_length % 2 ? rte_bswap16(sum) : sum);
        uint16_t checksum = add_to_checksum(rte_be_to_cpu_16(udp->dgram_cksum), change);
        udp->dgram_cksum = rte_cpu_to_be_16(checksum ? checksum : 0xffff);
    }
    return PLANECRYPT_DONE;
}

static void hash_with_evp(struct rte_mbuf **packets, uint16_t count, int32_t *verdicts)
{
    for (uint16_t i = 0; i < count; i++)
        verdicts[i] = hash_one(packets[i], evp_sha256);
}

static void hash_directly(struct rte_mbuf **packets, uint16_t count, int32_t *verdicts)
{
    for (uint16_t i = 0; i < count; i++)
        verdicts[i] = hash_one(packets[i], direct_sha256);
}

static void choose(uint16_t source_port, uint16_t mtu)
{
    chosen_port = rte_cpu_to_be_16(source_port);
    longest_packet = mtu;
}

hasher *openssl_evp_hasher(uint16_t source_port, uint16_t mtu)
{
    choose(source_port, mtu);
    /* Fetching the algorithm for each packet, as SHA256() does, would be far slower. */
    context = EVP_MD_CTX_new();
    if (!context || !EVP_DigestInit_ex2(context, EVP_MD_fetch(NULL, "SHA256", NULL), NULL))
        rte_exit(2, "OpenSSL has no SHA-256\n");
    return hash_with_evp;
}

hasher *openssl_direct_hasher(uint16_t source_port, uint16_t mtu)
{
    choose(source_port, mtu);
    return hash_directly;
}
