// Between seconds since 1970 and the calendar.
#include "text/text.h"

#include <time.h>

enum { FIRST_YEAR = 1900 }; // of a struct tm

static struct tm broken_down(time_t seconds, bool is_local) {
  struct tm date;
  if (!(is_local ? localtime_r : gmtime_r)(&seconds, &date))
    weft_fail("%ld seconds is out of the calendar's range", seconds);
  return date;
}

WeftValue weft_date_fields(int64_t seconds, bool is_local) {
  struct tm d = broken_down(seconds, is_local);
  int64_t fields[] = {
      d.tm_sec,  d.tm_min,  d.tm_hour,  d.tm_mday,  d.tm_mon + 1, (int64_t)d.tm_year + FIRST_YEAR,
      d.tm_wday, d.tm_yday, d.tm_isdst, d.tm_gmtoff};
  return weft_builder_to_list(weft_array_copy(WEFT_I64, fields, sizeof fields / sizeof *fields));
}

WeftArray *weft_zone_name(int64_t seconds) {
  const char *name = broken_down(seconds, true).tm_zone;
  return weft_string_from_utf8(name, strlen(name));
}

// Takes the six integers from the second to the year.
int64_t weft_date_seconds(WeftValue fields, bool is_local) {
  struct tm d = {.tm_isdst = -1};
  int *places[] = {&d.tm_sec, &d.tm_min, &d.tm_hour, &d.tm_mday, &d.tm_mon, &d.tm_year};
  int **place = places;
  WEFT_EACH_PAIR(rest, fields) **place++ = (int)weft_car(rest).integer;
  d.tm_mon -= 1;
  d.tm_year -= FIRST_YEAR;
  return is_local ? mktime(&d) : timegm(&d);
}
