// The workloads of pingpong.lua, hold.lua and mm1.lua in SimGrid: peer_simgrid WORKLOAD N.
#include <cmath>
#include <functional>
#include <queue>
#include <random>
#include <simgrid/s4u.hpp>
#include <string>
using namespace simgrid::s4u;

static Host *host;
static std::mt19937 bits(1);
static void spawn(std::function<void()> body) { Actor::create("actor", host, body); }
static void sleep_about(double mean) { this_actor::sleep_for(std::exponential_distribution<>(1 / mean)(bits)); }

// Semaphores are twice as fast as a mailbox, which goes through the network model.
static bool pingpong(Engine &engine, long n) {
  auto offered = Semaphore::create(0), accepted = Semaphore::create(0);
  long value = 0, sum = 0;
  spawn([&] {
    for (value = 1; value <= n; value++) {
      this_actor::sleep_for(1e-6);
      offered->release();
      accepted->acquire();
    }
  });
  spawn([&] { for (long i = 0; i < n; i++) { offered->acquire(); sum += value; accepted->release(); } });
  engine.run();
  return sum == n * (n + 1) / 2;
}

static bool hold(Engine &engine, long n) {
  long wakes = 0;
  for (long i = 0; i < n; i++) spawn([&] { for (int k = 0; k < 100; k++) { sleep_about(1); wakes++; } });
  engine.run();
  return wakes == 100 * n;
}

static bool mm1(Engine &engine, long n) {
  std::queue<double> arrivals;
  auto queued = Semaphore::create(0);
  double total = 0;
  spawn([&] { for (long i = 0; i < n; i++) { sleep_about(1.25); arrivals.push(Engine::get_clock()); queued->release(); } });
  spawn([&] {
    for (long i = 0; i < n; i++) {
      queued->acquire();
      sleep_about(1);
      total += Engine::get_clock() - arrivals.front();
      arrivals.pop();
    }
  });
  engine.run();
  return std::abs(total / n - 5) < 0.5;
}

int main(int argc, char **argv) {
  Engine engine(&argc, argv);
  if (argc != 3) return 2;
  auto *zone = create_full_zone("zone");
  host = zone->create_host("host", 1e9)->seal();
  zone->seal();
  const std::string name = argv[1];
  auto workload = name == "pingpong" ? pingpong : name == "hold" ? hold : mm1;
  return workload(engine, std::stol(argv[2])) ? 0 : 1;
}
