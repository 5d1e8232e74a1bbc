// Byte strings: copying within them, and their encodings of strings.
#include "text/text.h"

// Trusts its ranges.
void weft_bytes_move(WeftArray *to, int64_t at, WeftArray *from, int64_t start, int64_t end) {
  if (to->header.shape & WEFT_IMMUTABLE)
    weft_fail_type("a mutable byte string", weft_tagged(WEFT_BYTES, to));
  memmove((char *)to->data + at, (char *)from->data + start, end - start);
}

WeftArray *weft_encode_utf8(WeftArray *string) {
  WeftText text = WEFT_LOCAL_TEXT;
  weft_text_add_string(&text, string);
  WeftArray *bytes = weft_array_copy(WEFT_U8, text.bytes, (int64_t)text.size);
  weft_text_free(&text);
  return bytes;
}

// `stand_in` is the character for a byte that is no part of one, or #f if that is an error.
WeftArray *weft_decode_utf8(WeftArray *bytes, WeftValue stand_in) {
  WeftText text = WEFT_LOCAL_TEXT;
  const uint8_t *data = bytes->data;
  for (int64_t i = 0; i < bytes->length;) {
    uint32_t c = data[i];
    size_t size = c < 0x80 ? 1 : weft_decode_char(data + i, bytes->length - i, &c);
    if (size == 1 && c == WEFT_REPLACEMENT_CHAR) {
      if (!weft_is_true(stand_in)) weft_fail("the byte at index %ld is not well-formed UTF-8", i);
      c = (uint32_t)stand_in.integer;
    }
    weft_text_add_char(&text, c);
    i += (int64_t)size;
  }
  return weft_text_to_string(&text);
}

WeftArray *weft_decode_latin1(WeftArray *bytes) { return weft_substring(bytes, 0, bytes->length); }
