// Deep stacks for every thread, and turning their overflow into a failure.
//
// One mapping holds, from its low end, a guard, the stack, and a stack for the signal handler. Only
// the pages that are touched cost memory.
#include "thread.h"

#include "process.h"
#include "runtime.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#define MEGABYTES(n) ((size_t)(n) << 20)
#define GUARD_SIZE MEGABYTES(1)
#define SIGNAL_STACK_SIZE MEGABYTES(1)
#define SMALLEST_STACK MEGABYTES(2)
#define LARGEST_STACK MEGABYTES(8192)
#define SHALLOW_PART MEGABYTES(8) // past this, a stack grows by huge pages

typedef struct {
  char *low; // just above the guard; NULL if there was no room
  size_t size;
} Stack;

static _Thread_local Stack own_stack;

// Runaway recursion must reach the guard before the machine runs out of memory, and must leave
// most of a limited address space to the heap and the other threads.
static size_t preferred_stack_size(void) {
  size_t size = weft_memory_limit() / 2;
  struct rlimit space;
  if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur / 6 < size) size = space.rlim_cur / 6;
  if (size < SMALLEST_STACK) return SMALLEST_STACK;
  return size < LARGEST_STACK ? size & -MEGABYTES(1) : LARGEST_STACK;
}

static size_t mapping_size(size_t stack_size) {
  return GUARD_SIZE + stack_size + SIGNAL_STACK_SIZE;
}

static Stack reserve_stack(void) {
  for (size_t size = preferred_stack_size(); size >= SMALLEST_STACK;
       size = size / 2 & -MEGABYTES(1)) {
    char *guard = mmap(NULL, mapping_size(size), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (guard == MAP_FAILED) continue;
    mprotect(guard, GUARD_SIZE, PROT_NONE);
    if (size > SHALLOW_PART) madvise(guard + GUARD_SIZE, size - SHALLOW_PART, MADV_HUGEPAGE);
    return (Stack){guard + GUARD_SIZE, size};
  }
  return (Stack){0};
}

static void on_fault(int number, siginfo_t *fault, void *context) {
  (void)context;
  char *address = fault->si_addr;
  if (own_stack.low && address < own_stack.low && address >= own_stack.low - GUARD_SIZE)
    weft_fail_stack(own_stack.size);
  signal(number, SIG_DFL); // any other fault happens again, and ends the process as usual
}

static void adopt_stack(Stack stack) {
  own_stack = stack;
  sigaltstack(&(stack_t){.ss_sp = stack.low + stack.size, .ss_size = SIGNAL_STACK_SIZE}, NULL);
  weft_memory_attach_thread();
}

void weft_run_on_deep_stack(void (*run)(void)) {
  Stack stack = reserve_stack();
  if (!stack.low) weft_fail_memory();
  adopt_stack(stack);
  // The handler may leave by longjmp, so the signal must not stay blocked.
  struct sigaction action = {.sa_sigaction = on_fault,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  sigaction(SIGSEGV, &action, NULL);

  ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = stack.low, .ss_size = stack.size};
  context.uc_link = NULL;
  makecontext(&context, run, 0);
  setcontext(&context);
  abort();
}

typedef struct {
  void (*run)(void *data);
  void *data;
  Stack stack;
  cpu_set_t allowed;
} Launch;

// The system often starts a thread on its creator's CPU, and takes milliseconds to move it.
static void start_elsewhere(pthread_attr_t *attributes, cpu_set_t *allowed) {
  if (sched_getaffinity(0, sizeof *allowed, allowed)) return;
  cpu_set_t others = *allowed;
  CPU_CLR(sched_getcpu(), &others);
  if (CPU_COUNT(&others)) pthread_attr_setaffinity_np(attributes, sizeof others, &others);
}

static void *enter_thread(void *argument) {
  Launch launch = *(Launch *)argument;
  free(argument);
  if (CPU_COUNT(&launch.allowed)) sched_setaffinity(0, sizeof launch.allowed, &launch.allowed);
  adopt_stack(launch.stack);
  launch.run(launch.data);
  return NULL;
}

bool weft_thread_start(void (*run)(void *data), void *data) {
  Stack stack = reserve_stack();
  if (!stack.low) return false;
  Launch *launch = weft_reallocate(NULL, sizeof *launch);
  *launch = (Launch){.run = run, .data = data, .stack = stack};

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.low, stack.size);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  start_elsewhere(&attributes, &launch->allowed);
  pthread_t thread;
  bool started = pthread_create(&thread, &attributes, enter_thread, launch) == 0;
  pthread_attr_destroy(&attributes);
  if (!started) {
    free(launch);
    munmap(stack.low - GUARD_SIZE, mapping_size(stack.size));
  }
  return started;
}
