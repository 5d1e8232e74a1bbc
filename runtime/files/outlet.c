// The primitives that all outlets share.
#include "outlet.h"

static void drain(WeftDrain *self, WeftArray *builder) {
  WeftOutlet *outlet = (WeftOutlet *)((char *)self - offsetof(WeftOutlet, drain));
  uint32_t site = weft_site;
  weft_site = outlet->site;
  outlet->take(outlet, builder, 0);
  weft_site = site;
  for (int64_t i = 0; weft_layout(builder) == WEFT_BOXED && i < builder->length; i++)
    weft_release(weft_element(builder, i));
  builder->length = 0;
}

void weft_drain_into(WeftArray *builder, WeftOutlet *outlet) {
  outlet->drain = (WeftDrain){drain};
  outlet->site = weft_site;
  weft_builder_set_drain(builder, &outlet->drain);
}

void weft_finish_draining(WeftArray *builder, WeftOutlet *outlet) {
  drain(&outlet->drain, builder);
  outlet->commit(outlet);
}

void weft_write_list(WeftOutlet *outlet, WeftValue list) {
  if (list.tag != WEFT_NULL) {
    WeftValue flat = weft_is_cell(list) ? weft_list_flatten(list, WEFT_BOXED) : weft_retain(list);
    outlet->take(outlet, flat.array, weft_flat_start(flat));
    weft_release(flat);
  }
  outlet->commit(outlet);
}
