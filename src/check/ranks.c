// Sharing the units among Open MPI's ranks. Each reads the program for itself, so all that passes
// between them is which units are finished: within each node first, and then between the nodes.
#include "check/check.h"
#include "driver/command.h"

#if __has_include(<mpi.h>)
#include <dlfcn.h>
#include <mpi.h>
#include <string.h>

static void *library;

static void *symbol(const char *name) {
  void *address = dlsym(library, name);
  if (!address) fail("Open MPI lacks `%s`", name);
  return address;
}

#define MPI(function) ((typeof(&MPI_##function))symbol("MPI_" #function))
// Open MPI's constants are the addresses of its objects.
#define WORLD ((MPI_Comm)symbol("ompi_mpi_comm_world"))
#define BYTES ((MPI_Datatype)symbol("ompi_mpi_byte"))

static int rank_in(MPI_Comm group) {
  int rank = 0;
  MPI(Comm_rank)(group, &rank);
  return rank;
}

static int size_of(MPI_Comm group) {
  int size = 0;
  MPI(Comm_size)(group, &size);
  return size;
}

int ranks_start(void) {
  if (!g_getenv("OMPI_COMM_WORLD_SIZE")) return -1;
  library = dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);
  if (!library) fail("cannot load Open MPI: %s", dlerror());
  MPI(Init)(NULL, NULL);
  return rank_in(WORLD);
}

void ranks_finish(void) {
  if (library) MPI(Finalize)();
}

// The first rank of `group` ends up with the text of all.
static void gather(MPI_Comm group, GString *text) {
  int count = size_of(group), size = (int)text->len, total = 0;
  g_autofree int *sizes = g_new0(int, count), *starts = g_new0(int, count);
  MPI(Gather)(&size, sizeof size, BYTES, sizes, sizeof size, BYTES, 0, group);
  for (int i = 0; i < count; total += sizes[i++]) starts[i] = total;
  g_autofree char *all = g_malloc(total + 1);
  MPI(Gatherv)(text->str, size, BYTES, all, sizes, starts, BYTES, 0, group);
  g_string_append_len(g_string_truncate(text, 0), all, total);
}

static void gather_by_nodes(GString *text) {
  MPI_Comm node = NULL, leaders = NULL;
  int rank = rank_in(WORLD);
  MPI(Comm_split_type)(WORLD, MPI_COMM_TYPE_SHARED, rank, symbol("ompi_mpi_info_null"), &node);
  bool leads = rank_in(node) == 0;
  MPI(Comm_split)(WORLD, leads ? 0 : MPI_UNDEFINED, rank, &leaders);
  gather(node, text);
  if (leads) gather(leaders, text);
}

// Units go by their numbers, so every rank must have read the same ones.
static void check_same_program(const Work *work) {
  guint ours = 0;
  FOR_EACH (const Unit *, unit, work->units) {
    FOR_EACH (const Global *, global, unit->own) ours = ours * 31 + g_str_hash(global->digest);
  }
  guint first = ours;
  MPI(Bcast)(&first, sizeof first, BYTES, 0, WORLD);
  if (first != ours) fail("rank %d has read another program than rank 0", rank_in(WORLD));
}

void analyse_in_ranks(const Work *work) {
  check_same_program(work);
  g_autofree int *owners = share_out(work->units, size_of(WORLD));
  MPI(Bcast)(owners, (int)(work->units->len * sizeof *owners), BYTES, 0, WORLD);
  g_autofree char *ours = NULL;
  size_t size = 0;
  FILE *out = open_memstream(&ours, &size);
  analyse_share(work, owners, rank_in(WORLD), out);
  fclose(out);
  g_autoptr(GString) text = g_string_new(ours);
  gather_by_nodes(text);
  g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
  for (char **line = lines; *line; line++) take_verdict(work, *line);
}
#else
int ranks_start(void) {
  if (g_getenv("OMPI_COMM_WORLD_SIZE"))
    fail("this weft was built without Open MPI; use -j instead");
  return -1;
}

void analyse_in_ranks(G_GNUC_UNUSED const Work *work) { g_assert_not_reached(); }
void ranks_finish(void) {}
#endif
