// The workloads of pingpong.lua, hold.lua and mm1.lua in SystemC: peer_systemc WORKLOAD N.
#define SC_INCLUDE_DYNAMIC_PROCESSES
#include <cmath>
#include <random>
#include <string>
#include <systemc>
using namespace sc_core;

static std::mt19937 bits(1);
static double exponential(double mean) { return std::exponential_distribution<>(1 / mean)(bits); }

// A bare event is SystemC's cheapest rendezvous. The sender sleeps first, so the receiver always waits.
static bool pingpong(long n) {
  sc_event sent;
  const sc_time pause(1, SC_US);
  long value = 0, sum = 0;
  sc_spawn([&] { for (long i = 1; i <= n; i++) { wait(pause); value = i; sent.notify(); } });
  sc_spawn([&] { for (long i = 1; i <= n; i++) { wait(sent); sum += value; } });
  sc_start();
  return sum == n * (n + 1) / 2;
}

static bool hold(long n) {
  long wakes = 0;
  for (long i = 0; i < n; i++)
    sc_spawn([&] { for (int k = 0; k < 100; k++) { wait(exponential(1), SC_SEC); wakes++; } });
  sc_start();
  return wakes == 100 * n;
}

static bool mm1(long n) {
  sc_fifo<double> queue(4096);
  double total = 0;
  auto now = [] { return sc_time_stamp().to_seconds(); };
  sc_spawn([&] { for (long i = 0; i < n; i++) { wait(exponential(1.25), SC_SEC); queue.write(now()); } });
  sc_spawn([&] {
    for (long i = 0; i < n; i++) {
      double arrived = queue.read();
      wait(exponential(1), SC_SEC);
      total += now() - arrived;
    }
  });
  sc_start();
  return std::abs(total / n - 5) < 0.5;
}

int sc_main(int argc, char **argv) {
  if (argc != 3) return 2;
  const std::string name = argv[1];
  auto workload = name == "pingpong" ? pingpong : name == "hold" ? hold : mm1;
  return workload(std::stol(argv[2])) ? 0 : 1;
}
