/* Many threads on one recorder. See check-threads. */
#include <pthread.h>
#include <sched.h>

#include "vkpool/record.h"

enum { THREADS = 8, ROUNDS = 2000 };

static vkpool_recorder* recorder;
static int planted_race;

/* No lock orders these writes by chance, and every thread lives until all have written. */
static void race(void) {
  static volatile int64_t racing;
  static int arrived;
  ++racing;
  __atomic_add_fetch(&arrived, 1, __ATOMIC_RELAXED);
  while (__atomic_load_n(&arrived, __ATOMIC_RELAXED) < THREADS) sched_yield();
}

static void* work(void* thread) {
  const int64_t shape[] = {4, 4};
  vkpool_record_request request = {0};
  request.id = (uintptr_t)thread;
  request.shape = shape;
  request.rank = 2;
  request.tag = "a \"tensor\"\n";
  if (planted_race) race();
  for (int round = 0; round < ROUNDS; ++round) {
    if (round % 500 == 0) vkpool_record_mark(recorder, "step");
    vkpool_record_alloc_request(recorder, &request);
    vkpool_record_return(recorder, request.id);
  }
  return NULL;
}

int main(int argc, char** argv) {
  pthread_t threads[THREADS];
  char ids[THREADS] = {0};
  planted_race = argc > 1 && strcmp(argv[1], "race") == 0;
  recorder = vkpool_record_open(getenv("VKPOOL_TRACE"), "threads");
  for (int index = 0; index < THREADS; ++index)
    pthread_create(&threads[index], NULL, work, &ids[index]);
  for (int index = 0; index < THREADS; ++index) pthread_join(threads[index], NULL);
  return vkpool_record_close(recorder);
}
