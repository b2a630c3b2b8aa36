/* A DPDK forwarder between two ports. On the way from port 0 to port 1, UDP datagrams from one
 * source port get a SHA-256 trailer. It runs until interrupted, then prints its counts as JSON. */

#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <planecrypt.h>
#include <rte_cycles.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_ethdev.h>

#include "hasher.h"

#define USAGE                                                                                      \
    "usage: forwarder EAL_OPTIONS -- [--source-port PORT] "                                        \
    "[--hash planecrypt|openssl|openssl-direct]\n"

enum { PORTS = 2, DESCRIPTORS = 1024, MBUFS = 16383, MBUF_CACHE = 256, REASONS = 64 };

struct options {
    uint16_t source_port;
    hasher *(*make_hasher)(uint16_t source_port, uint16_t mtu);
};

static struct {
    uint64_t digested, passed, send_full;
    uint64_t drops[REASONS]; /* by the negative of the verdict */
} counts;

static volatile sig_atomic_t is_stopping;

static void stop(int signal)
{
    is_stopping = signal;
}

static struct options parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"source-port", required_argument, NULL, 'p'}, {"hash", required_argument, NULL, 'h'}, {0}};
    struct options options = {5000, planecrypt_hasher};
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (option == 'p') {
            char *end;
            unsigned long port = strtoul(optarg, &end, 10);
            if (end == optarg || *end || port > UINT16_MAX)
                rte_exit(2, "--source-port %s: expected a port from 0 to 65535\n", optarg);
            options.source_port = port;
        } else if (option == 'h' && strcmp(optarg, "planecrypt") == 0) {
            options.make_hasher = planecrypt_hasher;
        } else if (option == 'h' && strcmp(optarg, "openssl") == 0) {
            options.make_hasher = openssl_evp_hasher;
        } else if (option == 'h' && strcmp(optarg, "openssl-direct") == 0) {
            options.make_hasher = openssl_direct_hasher;
        } else {
            rte_exit(2, USAGE);
        }
    }
    if (optind != argc)
        rte_exit(2, USAGE);
    return options;
}

static void check(int result, uint16_t port, const char *action)
{
    if (result < 0)
        rte_exit(2, "port %u: cannot %s: %s\n", port, action, rte_strerror(-result));
}

static void start_port(uint16_t port)
{
    char name[RTE_MEMPOOL_NAMESIZE];
    snprintf(name, sizeof name, "port%u", port);
    int socket = rte_socket_id();
    struct rte_mempool *pool =
        rte_pktmbuf_pool_create(name, MBUFS, MBUF_CACHE, 0, RTE_MBUF_DEFAULT_BUF_SIZE, socket);
    check(pool ? 0 : -rte_errno, port, "allocate its buffers");
    check(rte_eth_dev_configure(port, 1, 1, &(struct rte_eth_conf){0}), port, "configure it");
    check(rte_eth_rx_queue_setup(port, 0, DESCRIPTORS, socket, NULL, pool), port, "receive");
    check(rte_eth_tx_queue_setup(port, 0, DESCRIPTORS, socket, NULL), port, "send");
    check(rte_eth_dev_start(port), port, "start it");
    int result = rte_eth_promiscuous_enable(port);
    check(result == -ENOTSUP ? 0 : result, port, "make it promiscuous");
}

/* Hashes a burst, frees the packets that are dropped, and gives the number left. */
static uint16_t digest(hasher *hash, struct rte_mbuf **packets, uint16_t count)
{
    int32_t verdicts[BURST];
    uint16_t kept = 0;
    hash(packets, count, verdicts);
    for (uint16_t i = 0; i < count; i++) {
        if (verdicts[i] < 0) {
            counts.drops[RTE_MIN(-verdicts[i], REASONS - 1)]++;
            rte_pktmbuf_free(packets[i]);
        } else {
            ++*(verdicts[i] == PLANECRYPT_DONE ? &counts.digested : &counts.passed);
            packets[kept++] = packets[i];
        }
    }
    return kept;
}

static void forward(uint16_t from, uint16_t to, hasher *hash)
{
    struct rte_mbuf *packets[BURST];
    uint16_t count = rte_eth_rx_burst(from, 0, packets, BURST);
    if (count == 0)
        return;
    if (hash)
        count = digest(hash, packets, count);
    else
        counts.passed += count;
    uint16_t sent = rte_eth_tx_burst(to, 0, packets, count);
    counts.send_full += count - sent;
    rte_pktmbuf_free_bulk(packets + sent, count - sent);
}

static void report(double seconds)
{
    printf("{\"version\":1,\"seconds\":%.6f,\"frames_digested\":%" PRIu64
           ",\"frames_passed\":%" PRIu64 ",\"drops\":{\"send_full\":%" PRIu64,
           seconds, counts.digested, counts.passed, counts.send_full);
    for (int reason = 1; reason < REASONS; reason++)
        if (counts.drops[reason])
            printf(",\"%s\":%" PRIu64, planecrypt_verdict_name(-reason), counts.drops[reason]);
    puts("}}");
}

int main(int argc, char **argv)
{
    rte_openlog_stream(stderr);
    int taken = rte_eal_init(argc, argv);
    if (taken < 0)
        rte_exit(2, USAGE);
    struct options options = parse_options(argc - taken, argv + taken);
    if (rte_eth_dev_count_avail() != PORTS)
        rte_exit(2, "found %u ports, and needs two\n", rte_eth_dev_count_avail());
    for (uint16_t port = 0; port < PORTS; port++)
        start_port(port);
    uint16_t mtu;
    check(rte_eth_dev_get_mtu(1, &mtu), 1, "read its MTU");
    hasher *hash = options.make_hasher(options.source_port, mtu);

    signal(SIGINT, stop);
    signal(SIGTERM, stop);
    fputs("forwarding\n", stderr);
    uint64_t start = rte_get_timer_cycles();
    while (!is_stopping) {
        forward(0, 1, hash);
        forward(1, 0, NULL);
    }
    report((double)(rte_get_timer_cycles() - start) / rte_get_timer_hz());

    for (uint16_t port = 0; port < PORTS; port++) {
        rte_eth_dev_stop(port);
        rte_eth_dev_close(port);
    }
    return rte_eal_cleanup() == 0 ? 0 : 2;
}
