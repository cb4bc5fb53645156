/* Compute queues, whose packets a thread retires without running them. */
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "amd.h"

typedef struct {
  _Atomic uint16_t header;
  uint16_t rest[3];
  uint64_t body[6];
  uint64_t signal;
} Packet;

typedef struct {
  Packet *ring; /* null: a free slot */
  uint64_t slots;
  _Atomic uint64_t *read;
  _Atomic uint64_t *write;
} Queue;

enum { PACKET_INVALID = 1, PACKET_BARRIER_AND = 3, BARRIER_SIGNALS = 5 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Queue queues[64];

static _Atomic int64_t *value_of(uint64_t signal) { return (_Atomic int64_t *)signal + 1; }

static void retire(Queue *queue) {
  while (queue->ring != NULL && *queue->read < *queue->write) {
    Packet *packet = &queue->ring[*queue->read % queue->slots];
    const uint8_t type = (uint8_t)packet->header;
    if (type == PACKET_INVALID) return;
    for (int i = 0; type == PACKET_BARRIER_AND && i < BARRIER_SIGNALS; ++i) {
      if (packet->body[i] != 0 && *value_of(packet->body[i]) != 0) return;
    }
    const uint64_t signal = packet->signal;
    packet->header = PACKET_INVALID;
    ++*queue->read;
    if (signal != 0) --*value_of(signal);
  }
}

static void *serve_queues(void *unused) {
  for (;; usleep(1000)) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT(queues); ++i) retire(&queues[i]);
    pthread_mutex_unlock(&lock);
  }
  return unused;
}

static void start_server(void) {
  pthread_t server;
  pthread_create(&server, NULL, serve_queues, NULL);
}

int create_queue(struct kfd_ioctl_create_queue_args *args) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (args->queue_type != KFD_IOC_QUEUE_TYPE_COMPUTE_AQL) return EINVAL;
  pthread_once(&once, start_server);
  pthread_mutex_lock(&lock);
  uint32_t id = 0;
  while (id < COUNT(queues) && queues[id].ring != NULL) ++id;
  if (id < COUNT(queues)) {
    queues[id] = (Queue){POINTER(args->ring_base_address), args->ring_size / sizeof(Packet),
                         POINTER(args->read_pointer_address), POINTER(args->write_pointer_address)};
  }
  pthread_mutex_unlock(&lock);
  args->queue_id = id;
  args->doorbell_offset = (1ULL << 45) + sizeof(uint64_t) * id;
  return id < COUNT(queues) ? 0 : ENOMEM;
}

int destroy_queue(const struct kfd_ioctl_destroy_queue_args *args) {
  if (args->queue_id >= COUNT(queues)) return EINVAL;
  pthread_mutex_lock(&lock);
  queues[args->queue_id].ring = NULL;
  pthread_mutex_unlock(&lock);
  return 0;
}
