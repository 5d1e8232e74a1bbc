#include "cluster.h"

const WeftCluster *weft_cluster;
int weft_rank, weft_rank_count = 1;
_Thread_local struct WeftActor *weft_running_actor;
