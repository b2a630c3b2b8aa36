/* A burst of mbufs as a batch of planecrypt's frames. */

#include <stdio.h>

#include <planecrypt.h>
#include <rte_debug.h>

#include "hasher.h"

static planecrypt_function *digester;

static void hash(struct rte_mbuf **packets, uint16_t count, int32_t *verdicts)
{
    planecrypt_frame frames[BURST];
    for (uint16_t i = 0; i < count; i++) {
        const struct rte_mbuf *packet = packets[i];
        frames[i] = (planecrypt_frame){.buffer = packet->buf_addr,
                                       .capacity = packet->buf_len,
                                       .offset = packet->data_off,
                                       .length = packet->data_len};
    }
    if (planecrypt_apply(digester, frames, count) != 0)
        rte_exit(2, "%s\n", planecrypt_error());
    for (uint16_t i = 0; i < count; i++) {
        packets[i]->data_off = frames[i].offset;
        packets[i]->pkt_len = packets[i]->data_len = frames[i].length;
        verdicts[i] = frames[i].verdict;
    }
}

hasher *planecrypt_hasher(uint16_t source_port, uint16_t mtu)
{
    char rule[sizeof "sport=65535"];
    snprintf(rule, sizeof rule, "sport=%u", source_port);
    const char *flows[] = {rule};
    planecrypt_digest_options options = {.flows = flows, .flow_count = 1, .mtu = mtu};
    digester = planecrypt_new_digester(&options);
    if (!digester)
        rte_exit(2, "%s\n", planecrypt_error());
    return hash;
}
