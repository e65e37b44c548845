/* What bare TCP on loopback can do for steps.lua and couple.lua, with blocking calls and no protocol.
 *   peer_tcp steps PROCESSES STEPS    each step, the others send 8 bytes to the first, which then answers them all
 *   peer_tcp swaps PROCESSES STEPS    each step, each sends 8 bytes to every other, as it must when all have events for all
 *   peer_tcp couple BYTES TRANSFERS   two processes send the halves of an array to three, which take a third each
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { most = 16, senders = 2, receivers = 3 };

static int processes, wires[most][most];

static void need(int ok, const char *what) {
  if (!ok) {
    perror(what);
    exit(1);
  }
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

static void connect_all(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  struct sockaddr *any = (struct sockaddr *)&address;
  socklen_t size = sizeof address;
  int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;
  need(!bind(listener, any, size) && !listen(listener, 1) && !getsockname(listener, any, &size), "listen");
  for (int a = 0; a < processes; a++)
    for (int b = 0; b < a; b++) {
      need(!connect(wires[a][b] = socket(AF_INET, SOCK_STREAM, 0), any, size), "connect");
      need((wires[b][a] = accept(listener, NULL, NULL)) >= 0, "accept");
      setsockopt(wires[a][b], IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      setsockopt(wires[b][a], IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    }
  close(listener);
}

/* Each process closes the others' sockets, so that one which fails ends the rest. */
static int start(void) {
  int self = processes - 1;
  while (self > 0 && fork() != 0) self--;
  for (int a = 0; a < processes; a++)
    for (int b = 0; b < processes; b++)
      if (a != self && a != b) close(wires[a][b]);
  return self;
}

static void put(int wire, const char *bytes, long n) { need(send(wire, bytes, n, 0) == n, "send"); }
static void get(int wire, char *bytes, long n) { need(recv(wire, bytes, n, MSG_WAITALL) == n, "recv"); }

static void step(int self) {
  char event[8] = {0};
  if (self > 0) {
    put(wires[self][0], event, sizeof event);
    get(wires[self][0], event, sizeof event);
    return;
  }
  for (int peer = 1; peer < processes; peer++) get(wires[0][peer], event, sizeof event);
  for (int peer = 1; peer < processes; peer++) put(wires[0][peer], event, sizeof event);
}

static void swap(int self) {
  char event[8] = {0};
  for (int i = 1; i < processes; i++) put(wires[self][(self + i) % processes], event, sizeof event);
  for (int i = 1; i < processes; i++) get(wires[self][(self + processes - i) % processes], event, sizeof event);
}

/* Sender s shares two sixths of the array with receiver 2s and one with receiver 1.
 * They take those in opposite orders, so that neither sender waits for the other. */
static void transfer(int self, char *cells, long sixth) {
  int *wire = wires[self], middle = senders + 1;
  char done = 0;
  if (self == 0) {
    put(wire[senders], cells, 2 * sixth);
    put(wire[middle], cells + 2 * sixth, sixth);
  } else if (self == 1) {
    put(wire[middle], cells, sixth);
    put(wire[senders + 2], cells + sixth, 2 * sixth);
  } else if (self == middle) {
    get(wire[1], cells + sixth, sixth);
    put(wire[1], &done, 1);
    get(wire[0], cells, sixth);
    put(wire[0], &done, 1);
  } else {
    get(wire[self > middle], cells, 2 * sixth);
    put(wire[self > middle], &done, 1);
  }
  if (self < senders) {
    get(wire[middle], &done, 1);
    get(wire[senders + 2 * self], &done, 1);
  }
}

int main(int argc, char **argv) {
  need(argc == 4, "usage");
  int swapping = !strcmp(argv[1], "swaps"), stepping = swapping || !strcmp(argv[1], "steps");
  int rounds = atoi(argv[3]), untimed = stepping ? 1 : 10;
  long sixth = stepping ? 1 : atol(argv[2]) / 6;
  processes = stepping ? atoi(argv[2]) : senders + receivers;
  need(processes > 1 && processes <= most, "processes");
  connect_all();
  int self = start(), status;
  char *cells = malloc(3 * sixth);
  need(cells != NULL, "malloc");
  memset(cells, 1, 3 * sixth);
  double began = 0;
  for (int round = -untimed; round < rounds; round++) {
    if (round == 0) began = seconds();
    if (swapping) swap(self);
    else if (stepping) step(self);
    else transfer(self, cells, sixth);
  }
  double took = seconds() - began;
  if (self > 0) return 0;
  while (wait(&status) > 0) need(status == 0, "a process");
  printf("rate\n%f\n", rounds / took * (stepping ? 1 : 6 * sixth));
}
