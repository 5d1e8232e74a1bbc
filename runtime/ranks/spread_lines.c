// Files of lines across ranks.
//
// A pipeline over a file runs its kernel once for each batch. Once that has proved slow, the rest
// of the batches come from here. One that another rank has run is empty but for its length: the
// kernel then takes that rank's result, and anything else that looks inside has it read after all.
#include "ranks/order.h"

typedef struct {
  WeftSupplier supplier;
  WeftOrder *order; // NULL once the kernel has been run on other inputs
  const WeftLoop *loop;
  WeftLinesFile file;
  int64_t first_window, supplied;
  WeftResult *result; // for the latest batch
  struct {
    WeftInputRole role;
    WeftValue value; // results may refer to it
  } given[]; // the inputs and the seeds that the order was opened with
} Lines;

static bool deal_window(void *data, int64_t number, WeftStretch *stretch) {
  const Lines *lines = data;
  *stretch = (WeftStretch){.start = lines->first_window + number};
  return stretch->start < weft_window_count(&lines->file);
}

static WeftValue supply_batch(WeftSupplier *supplier) {
  Lines *lines = (Lines *)supplier;
  WeftStretch window;
  free(lines->result);
  lines->result = NULL;
  if (!deal_window(lines, lines->supplied, &window)) return weft_false();
  if (lines->order) lines->result = weft_order_collect(lines->order, lines->supplied);
  lines->supplied++;
  WeftBatch *batch = weft_batch_in_window(&lines->file, window.start);
  batch->supplier = supplier;
  if (lines->result && lines->result->stretch.end >= 0)
    batch->length = lines->result->stretch.end;
  else
    weft_fill_batch(batch);
  return weft_tagged(WEFT_HANDLE, batch);
}

static int value_count(const WeftLoop *loop) { return loop->input_count + loop->sink_count; }

static void remember_given(Lines *lines, const WeftRun *run, const WeftBatch *batch) {
  const WeftLoop *loop = run->loop;
  for (int i = 0; i < value_count(loop); i++) {
    bool is_input = i < loop->input_count;
    WeftValue value =
        is_input ? run->inputs[i] : run->state[loop->sink_count + i - loop->input_count];
    lines->given[i].role = is_input ? weft_role_of(value, batch) : WEFT_INPUT_FIXED;
    lines->given[i].value = lines->given[i].role ? weft_false() : weft_retain(value);
  }
}

static void close_lines(WeftSupplier *supplier) {
  Lines *lines = (Lines *)supplier;
  if (lines->order) weft_order_close(lines->order);
  for (int i = 0; i < value_count(lines->loop); i++) weft_release(lines->given[i].value);
  free(lines->result);
  free(lines);
}

static void take_over_file(const WeftRun *run, const WeftBatch *batch) {
  const WeftLoop *loop = run->loop;
  int64_t lines_left = (weft_window_count(&batch->file) - batch->window - 1) * batch->length;
  if (!weft_repays_spreading(run, lines_left) || weft_fewest_in_share(run) > batch->length ||
      !weft_is_same_lines_file(&batch->file))
    return;
  Lines *lines = weft_reallocate(NULL, sizeof *lines + value_count(loop) * sizeof lines->given[0]);
  *lines =
      (Lines){{supply_batch, close_lines}, NULL, loop, batch->file, batch->window + 1, 0, NULL};
  remember_given(lines, run, batch);
  lines->order = weft_order_open(
      run, (WeftTerms){deal_window, lines, weft_ticks_here(run, lines_left), batch});
  weft_feed_hand_over(batch->feed, &lines->supplier);
}

// The seeds may be out of date, as they are for the later pieces of any loop.
static bool has_ordered_inputs(const Lines *lines, const WeftRun *run, const WeftBatch *batch) {
  for (int i = 0; i < run->loop->input_count; i++) {
    WeftInputRole role = lines->given[i].role;
    if (role == WEFT_INPUT_FIXED ? !weft_eq(lines->given[i].value, run->inputs[i])
                                 : role != weft_role_of(run->inputs[i], batch))
      return false;
  }
  return true;
}

WeftSpreading weft_spread_batch(WeftRun *run, const WeftBatch *batch, int64_t count) {
  Lines *lines = (Lines *)batch->supplier;
  run->stays = true;
  if (count != batch->length) return WEFT_STAYED;
  if (batch->feed && !weft_feed_is_handed_over(batch->feed)) take_over_file(run, batch);
  if (!lines || !lines->order || lines->loop != run->loop) return WEFT_STAYED;
  if (!has_ordered_inputs(lines, run, batch)) {
    weft_order_close(lines->order);
    lines->order = NULL;
  }
  WeftResult *result = lines->result;
  if (!lines->order || !result || result->stretch.end != count) return WEFT_STAYED;
  lines->result = NULL;
  return weft_order_merge(lines->order, run, result) ? WEFT_SPREAD_AND_FINISHED
                                                     : WEFT_SPREAD_AND_STOPPED;
}
