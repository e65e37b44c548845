// steps.lua for OpenRTI, through the interface of IEEE 1516-2010, whose evokeCallback blocks for just one callback.
//   peer_openrti URL MODEL FEDERATES STEPS EVENTS
#include <memory>  // OpenRTI's headers need it first

#include <RTI/NullFederateAmbassador.h>
#include <RTI/RTIambassador.h>
#include <RTI/RTIambassadorFactory.h>
#include <RTI/time/HLAfloat64Interval.h>
#include <RTI/time/HLAfloat64Time.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <iostream>

using namespace rti1516e;

struct Federate : NullFederateAmbassador {
  int answers = 0;
  long events = 0;
  void timeRegulationEnabled(const LogicalTime &) noexcept override { answers++; }
  void timeConstrainedEnabled(const LogicalTime &) noexcept override { answers++; }
  void timeAdvanceGrant(const LogicalTime &) noexcept override { answers++; }
  void receiveInteraction(InteractionClassHandle, const ParameterHandleValueMap &, const VariableLengthData &, OrderType,
                          TransportationType, const LogicalTime &, OrderType order, SupplementalReceiveInfo) noexcept override {
    events += order == TIMESTAMP;
  }
};

static std::wstring wide(const char *text) { return {text, text + strlen(text)}; }

// The federates take turns to join and to leave, by a count in shared memory. Neither is timed.
static bool run(char **argv, int self, std::atomic<int> &turn) {
  const int federates = atoi(argv[3]), steps = atoi(argv[4]), events = atoi(argv[5]);
  const std::wstring name = L"steps" + std::to_wstring(self ? getppid() : getpid());
  Federate federate;
  auto rti = RTIambassadorFactory().createRTIambassador();
  auto await_answer = [&] {
    for (federate.answers = 0; !federate.answers;) rti->evokeCallback(10);
  };
  auto await_turn = [&](int n) {
    while (turn < n) rti->evokeCallback(0.001);
  };

  rti->connect(federate, HLA_EVOKED, wide(argv[1]));
  if (self == 0) rti->createFederationExecution(name, wide(argv[2]), L"HLAfloat64Time");
  while (turn < self) usleep(1000);
  rti->joinFederationExecution(L"stepper", name);
  auto topic = rti->getInteractionClassHandle(L"Event");
  ParameterHandleValueMap data{{rti->getParameterHandle(topic, L"data"), VariableLengthData("12345678", 8)}};
  rti->publishInteractionClass(topic);
  rti->subscribeInteractionClass(topic);
  rti->enableTimeConstrained();
  await_answer();
  rti->enableTimeRegulation(HLAfloat64Interval(1));
  await_answer();
  turn++;
  await_turn(federates);

  auto began = std::chrono::steady_clock::now();
  for (int time = 1; time <= steps + 1; time++) {
    if (time == 2) began = std::chrono::steady_clock::now();
    for (int i = 0; i < events; i++) rti->sendInteraction(topic, data, VariableLengthData(), HLAfloat64Time(time));
    rti->timeAdvanceRequest(HLAfloat64Time(time));
    await_answer();
  }
  std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  turn++;
  await_turn(2 * federates);
  rti->resignFederationExecution(NO_ACTION);
  if (self == 0) std::cout << "rate\n" << steps / took.count() << "\n";
  return federate.events == long(steps + 1) * events * (federates - 1);
}

int main(int argc, char **argv) try {
  if (argc != 6) return 2;
  auto turn = new (mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) std::atomic<int>(0);
  int self = atoi(argv[3]) - 1, status;
  while (self > 0 && fork() != 0) self--;
  alarm(120);  // the others would wait for ever for one that failed
  bool right = run(argv, self, *turn);
  if (!right) std::cerr << "a federate did not get every event\n";
  while (self == 0 && wait(&status) > 0) right = right && status == 0;
  return !right;
} catch (const Exception &e) {
  std::wcerr << e.what() << "\n";
  return 1;
}
