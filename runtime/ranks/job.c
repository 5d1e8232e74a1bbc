// Joining the other ranks. A program that is built with --mpi still runs alone unless a launcher
// started it.
#include "ranks/order.h"

#include "io/port.h"
#include "scheduler.h"

enum { PACKETS_BETWEEN_STEPS = 64 };

static void poll_between_steps(void) { weft_poll(PACKETS_BETWEEN_STEPS); }

static const WeftCluster cluster = {
    .forward_output = weft_forward_output,
    .leave = weft_leave_job,
    .poll = poll_between_steps,
    .run_until_quiet = weft_run_job,
    .post = weft_post_far,
    .start_members = weft_start_far_members,
    .tell_members = weft_tell_far_members,
    .depart = weft_depart,
    .spread = weft_spread,
    .id_of = weft_id_of,
    .actor_with_id = weft_actor_with_id,
};

// Starting MPI takes far longer than most programs do, so a program that runs alone does not.
static bool was_launched(void) { return getenv("PMIX_RANK") || getenv("PMI_RANK"); }

void weft_find_rank(void) {
  if (!was_launched()) return;
  weft_transport_open();
  if (weft_rank_count == 1) return weft_transport_close();
  weft_cluster = &cluster;
}

void weft_join_job(void) {
  if (!weft_cluster) return;
  weft_standard_port(WEFT_OUTPUT); // the standard ports travel by address
  weft_watch_for_kill();
  // Only the first thread may start the workers, and the courier may be the first to need them.
  if (weft_thread_count() > 1) weft_rouse_workers();
  weft_start_courier();
  if (weft_rank) weft_run_job();
}
