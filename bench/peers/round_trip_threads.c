// Prints the nanoseconds of a round trip between two threads, through condition variables.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_ball[2] = {PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};
static long holder, trips;

static void *play(void *player) {
  long me = (long)player;
  for (long i = 0; i < trips; i++) {
    pthread_mutex_lock(&lock);
    while (holder != me) pthread_cond_wait(&has_ball[me], &lock);
    holder = !me;
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&has_ball[!me]);
  }
  return NULL;
}

int main(int count, char **arguments) {
  if (count != 2) return 2;
  trips = atol(arguments[1]);
  struct timespec start, end;
  pthread_t other;
  pthread_create(&other, NULL, play, (void *)1);
  clock_gettime(CLOCK_MONOTONIC, &start);
  play(NULL);
  pthread_join(other, NULL);
  clock_gettime(CLOCK_MONOTONIC, &end);
  printf("%f\n", ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / trips);
}
