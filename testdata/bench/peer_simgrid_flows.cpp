// The workload of permutations.lua in SimGrid's flow model: peer_simgrid_flows NODES ROUNDS.
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>
#include <simgrid/s4u.hpp>
#include <string>
using namespace simgrid::s4u;

const double link_rate = 25e9, cable_delay = 10e-9, routing_delay = 100e-9, host_delay = 900e-9;
const long payload = 4096, headers = 26, first_header = 16, acknowledgement = 30;

static long wire_bytes(long size) { return (size + 3) / 4 * 4 + (size + payload - 1) / payload * headers + first_header; }

// SimGrid would share a link by its flows' latencies, so its links have none. This adds the way there and the
// acknowledgement's way back, which share nothing in weft either.
static double round_trip(unsigned from, unsigned to, unsigned half) {
  int switches = from / half == to / half ? 1 : from / half / half == to / half / half ? 3 : 5;
  double one_way = host_delay + (switches + 1) * cable_delay + switches * routing_delay;
  return 2 * one_way + acknowledgement / link_rate;
}

int main(int argc, char **argv) {
  Engine engine(&argc, argv);
  // Plain max-min sharing, brought up to date only where something has changed.
  for (auto setting : {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0", "network/optim:Lazy"})
    Engine::set_config(setting);
  unsigned nodes = std::stoi(argv[1]), rounds = std::stoi(argv[2]), half = std::lround(std::cbrt(4.0 * nodes)) / 2;

  // Its fat tree routes by destination (D-mod-k), as weft's does.
  std::vector<Host *> hosts(nodes);
  auto make_host = [&](NetZone *zone, const std::vector<unsigned long> &, unsigned long id) {
    hosts[id] = zone->create_host("node" + std::to_string(id), 1e9)->seal();
    return std::make_pair(hosts[id]->get_netpoint(), static_cast<simgrid::kernel::routing::NetPoint *>(nullptr));
  };
  create_fatTree_zone("tree", nullptr, {3, {half, half, 2 * half}, {1, half, half}, {1, 1, 1}}, {make_host, {}, {}}, link_rate, 0,
                      Link::SharingPolicy::SPLITDUPLEX)->seal();

  std::minstd_rand draw;
  std::vector<unsigned> to(nodes);
  std::vector<long> sizes(nodes);
  std::vector<CommPtr> flows(nodes);
  double bytes = 0, seconds = 0, simulated = 0;
  for (unsigned round = 0; round < rounds; round++) {
    std::iota(to.begin(), to.end(), 0);
    for (auto &size : sizes) size = 500000 + draw() % 1500001;
    for (unsigned i = nodes - 1; i > 0; i--) std::swap(to[i], to[draw() % i]);
    // No actor is needed, and that is quickest.
    double began = Engine::get_clock(), longest = 0;
    for (unsigned i = 0; i < nodes; i++) flows[i] = Comm::sendto_async(hosts[i], hosts[to[i]], wire_bytes(sizes[i]));
    engine.run();
    for (unsigned i = 0; i < nodes; i++) {
      double taken = flows[i]->get_finish_time() - began + round_trip(i, to[i], half);
      bytes += sizes[i], seconds += taken, longest = std::max(longest, taken);
    }
    simulated += longest;
  }
  std::printf("bytes,mean_flow_us,simulated_us\n%.0f,%.6f,%.6f\n", bytes, seconds / nodes / rounds * 1e6, simulated * 1e6);
}
