// The workload of permutations.lua in SimGrid's flow model: peer_simgrid_flows NODES ROUNDS TOGETHER.
// It needs no actors, and is quickest without them.
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>
#include <simgrid/kernel/Timer.hpp>
#include <simgrid/s4u.hpp>
#include <string>
#include <unordered_map>
using namespace simgrid::s4u;

const double link_rate = 25e9, cable_delay = 10e-9, routing_delay = 100e-9, host_delay = 900e-9;
const long payload = 4096, headers = 26, first_header = 16, acknowledgement = 30;

struct Flow {
  unsigned from, to;
  long size;
  CommPtr comm;
};
using Round = std::vector<Flow>;

static std::vector<Host *> hosts;
static unsigned half; // of a switch's ports
static double bytes, seconds, simulated;

static void start(Flow &f) {
  long on_the_wire = (f.size + 3) / 4 * 4 + (f.size + payload - 1) / payload * headers + first_header;
  f.comm = Comm::sendto_async(hosts[f.from], hosts[f.to], on_the_wire);
}

// SimGrid would share a link by its flows' latencies, so its links have none. As in weft, the delay follows the flow.
static double one_way(const Flow &f) {
  int switches = f.from / half == f.to / half ? 1 : f.from / half / half == f.to / half / half ? 3 : 5;
  return host_delay + (switches + 1) * cable_delay + switches * routing_delay;
}

// A round ends with its last acknowledgement.
static void run_together(Engine &engine, std::vector<Round> &rounds) {
  for (Round &round : rounds) {
    double began = Engine::get_clock(), longest = 0;
    for (Flow &f : round) start(f);
    engine.run();
    for (Flow &f : round) {
      double taken = f.comm->get_finish_time() - began + 2 * one_way(f) + acknowledgement / link_rate;
      bytes += f.size, seconds += taken, longest = std::max(longest, taken);
      f.comm = nullptr;
    }
    simulated += longest;
  }
}

// A node sends its next message when it has received one.
static void run_freely(Engine &engine, std::vector<Round> &rounds) {
  std::unordered_map<const Activity *, Flow *> under_way;
  std::vector<unsigned> received(hosts.size());
  auto send = [&](Flow &f) { start(f), under_way[f.comm.get()] = &f; };
  Activity::on_completion_cb([&](const Activity &done) {
    auto entry = under_way.extract(&done);
    if (!entry) return;
    Flow *f = entry.mapped();
    simgrid::kernel::timer::Timer::set(Engine::get_clock() + one_way(*f), [&, f] {
      bytes += f->size, simulated = Engine::get_clock(), f->comm = nullptr;
      if (++received[f->to] < rounds.size()) send(rounds[received[f->to]][f->to]);
      else seconds += simulated;
    });
  });
  for (Flow &f : rounds[0]) send(f);
  engine.run();
}

int main(int argc, char **argv) {
  Engine engine(&argc, argv);
  // Plain max-min sharing, brought up to date only where something has changed.
  for (auto setting : {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0", "network/optim:Lazy"})
    Engine::set_config(setting);
  unsigned nodes = std::stoi(argv[1]);
  hosts.resize(nodes), half = std::lround(std::cbrt(4.0 * nodes)) / 2;

  // Its fat tree routes by destination (D-mod-k), as weft's does.
  auto make_host = [](NetZone *zone, const std::vector<unsigned long> &, unsigned long id) {
    hosts[id] = zone->create_host("node" + std::to_string(id), 1e9)->seal();
    return std::make_pair(hosts[id]->get_netpoint(), static_cast<simgrid::kernel::routing::NetPoint *>(nullptr));
  };
  create_fatTree_zone("tree", nullptr, {3, {half, half, 2 * half}, {1, half, half}, {1, 1, 1}}, {make_host, {}, {}}, link_rate, 0,
                      Link::SharingPolicy::SPLITDUPLEX)->seal();

  std::minstd_rand draw;
  std::vector<Round> rounds(std::stoi(argv[2]));
  for (Round &round : rounds) {
    for (unsigned i = 0; i < nodes; i++) round.push_back({i, i, long(500000 + draw() % 1500001), nullptr});
    for (unsigned i = nodes - 1; i > 0; i--) std::swap(round[i].to, round[draw() % i].to);
  }
  (std::string(argv[3]) == "true" ? run_together : run_freely)(engine, rounds);
  std::printf("bytes,mean_us,simulated_us\n%.0f,%.6f,%.6f\n", bytes, seconds / nodes / rounds.size() * 1e6, simulated * 1e6);
}
