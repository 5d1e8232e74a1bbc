// What the rest of the runtime knows of actors and of other ranks. runtime/ranks fills in the
// table, and only a program that is built with --mpi links that.
#pragma once

#include "value.h"

struct WeftActor;
struct WeftGroup;
struct WeftLetter;
struct WeftRun;

typedef enum { WEFT_STAYED, WEFT_SPREAD_AND_FINISHED, WEFT_SPREAD_AND_STOPPED } WeftSpreading;

typedef struct {
  // Takes bytes that were meant for standard output or error, on any rank but 0.
  void (*forward_output)(int file, const char *bytes, size_t size);
  // The last thing that a process does. It gives the exit status, and passes any message to
  // rank 0, which alone prints one.
  int (*leave)(int status, const char *message);

  void (*poll)(void);
  void (*run_until_quiet)(void);
  void (*post)(struct WeftActor *actor, struct WeftLetter *letter);
  // These two reach the members on the other ranks, and borrow their operands.
  void (*start_members)(struct WeftGroup *group, WeftArray *name, WeftValue first_step);
  void (*tell_members)(struct WeftGroup *group, const struct WeftLetter *letter);
  void (*depart)(struct WeftActor *actor); // takes an actor whose turn has ended

  // May run the rest of a loop, from `start` on, with the help of the other ranks.
  WeftSpreading (*spread)(struct WeftRun *run, int64_t start, int64_t count);

  uint64_t (*id_of)(struct WeftActor *actor); // gives it one if it has none
  // Borrowed. The size is a group's, and negative for any other actor.
  struct WeftActor *(*actor_with_id)(uint64_t id, int home, int64_t size);
} WeftCluster;

extern const WeftCluster *weft_cluster; // NULL unless there are several ranks
extern int weft_rank, weft_rank_count;
// The actor whose step this thread is running or helping with; or NULL.
extern _Thread_local struct WeftActor *weft_running_actor;

// These two are called in turn as the program starts. The second returns only on rank 0.
void weft_find_rank(void);
void weft_join_job(void);
