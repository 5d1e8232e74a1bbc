// The image readers and writers, on files that these tests make with libjpeg and libpng.
#include "harness.h"

#include "failure.h"
#include "image/codec.h"
#include "io/file.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <jpeglib.h>
#include <png.h>

static const WeftSite sites[] = {{"test.weft:1:1", "", NULL, NULL}};
const WeftProgram weft_program = {.sites = sites};

// Wider than a tile of the rotation, and no multiple of a JPEG block.
enum { WIDTH = 75, HEIGHT = 37, AREA = WIDTH * HEIGHT, JPEG_ERROR = 6 };

// A smooth picture that has no symmetry.
static int level(int x, int y, int channel) {
  return channel == 0 ? 3 * x : channel == 1 ? 6 * y : 250 - x - 2 * y;
}

static int luma(int x, int y) {
  return (299 * level(x, y, 0) + 587 * level(x, y, 1) + 114 * level(x, y, 2) + 500) / 1000;
}

// ---- Making files ----

static const uint8_t *exif(int orientation, bool big_endian) {
  static uint8_t big[] = "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0?\0\0\0\0\0";
  static uint8_t little[] = "Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0?\0\0\0\0\0\0";
  big[25] = little[24] = orientation;
  return big_endian ? big : little;
}
enum { EXIF_SIZE = 32, EXIF_NAME_SIZE = 6 };

typedef struct {
  J_COLOR_SPACE stored;
  int sampling;
  bool progressive;
  int orientation;
} JpegKind;

static unsigned restart_interval;

static void make_jpeg(const char *path, JpegKind kind) {
  bool inks = kind.stored == JCS_CMYK || kind.stored == JCS_YCCK;
  struct jpeg_error_mgr errors;
  struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
  FILE *file = fopen(path, "wb");
  ck_assert_ptr_nonnull(file);
  jpeg_create_compress(&jpeg);
  jpeg_stdio_dest(&jpeg, file);
  jpeg.image_width = WIDTH;
  jpeg.image_height = HEIGHT;
  jpeg.input_components = 4;
  jpeg.in_color_space = inks ? JCS_CMYK : JCS_EXT_RGBX;
  jpeg_set_defaults(&jpeg);
  jpeg_set_colorspace(&jpeg, kind.stored);
  jpeg_set_quality(&jpeg, 100, TRUE);
  jpeg.comp_info[0].h_samp_factor = jpeg.comp_info[0].v_samp_factor = kind.sampling;
  jpeg.restart_interval = restart_interval;
  if (kind.progressive) jpeg_simple_progression(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  if (kind.orientation)
    jpeg_write_marker(&jpeg, JPEG_APP0 + 1, exif(kind.orientation, true), EXIF_SIZE);
  for (int y = 0; y < HEIGHT; y++) {
    uint8_t row[WIDTH * 4];
    for (int i = 0; i < WIDTH * 4; i++) row[i] = i % 4 == 3 ? 255 : level(i / 4, y, i % 4);
    jpeg_write_scanlines(&jpeg, &(uint8_t *){row}, 1);
  }
  jpeg_finish_compress(&jpeg);
  fclose(file);
}

typedef struct {
  int color, bits, interlace, orientation;
} PngKind;

// `samples` has the rows as the file holds them.
static void make_png_of(const char *path, PngKind kind, int width, int height, uint8_t *samples) {
  FILE *file = fopen(path, "wb");
  ck_assert_ptr_nonnull(file);
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
  png_infop info = png_create_info_struct(png);
  png_init_io(png, file);
  png_set_IHDR(png, info, width, height, kind.bits, kind.color, kind.interlace, 0, 0);
  if (kind.color == PNG_COLOR_TYPE_PALETTE) {
    png_set_PLTE(png, info, (png_color[]){{0, 0, 0}, {10, 20, 30}, {200, 100, 0}}, 3);
    png_set_tRNS(png, info, (uint8_t[]){0}, 1, NULL);
  }
  if (kind.orientation)
    png_set_eXIf_1(png, info, EXIF_SIZE - EXIF_NAME_SIZE,
                   (uint8_t *)exif(kind.orientation, false) + EXIF_NAME_SIZE);
  png_write_info(png, info);
  for (int passes = png_set_interlace_handling(png); passes > 0; passes--)
    for (int y = 0; y < height; y++) png_write_row(png, samples + y * png_get_rowbytes(png, info));
  png_write_end(png, NULL);
  fclose(file);
}

static uint8_t *picture(int bytes_per_sample) {
  uint8_t *samples = g_malloc(AREA * WEFT_RGB * bytes_per_sample);
  for (int i = 0; i < AREA * WEFT_RGB * bytes_per_sample; i++) {
    int sample = i / bytes_per_sample;
    samples[i] = level(sample / WEFT_RGB % WIDTH, sample / WEFT_RGB / WIDTH, sample % WEFT_RGB);
  }
  return samples;
}

static void make_png(const char *path, PngKind kind) {
  make_png_of(path, kind, WIDTH, HEIGHT, picture(kind.bits / 8));
}

// ---- Reading them ----

static WeftImageReader *open_image(const char *path, int channels) {
  return weft_image_open(weft_open_input_file(weft_string_from_utf8(path, strlen(path))), channels);
}

static uint8_t *read_in_strips(const char *path, int channels, WeftImageShape *shape) {
  enum { STRIP = 5 };
  WeftImageReader *reader = open_image(path, channels);
  *shape = weft_image_shape(reader);
  uint8_t *pixels = g_malloc(weft_row_size(*shape) * shape->height);
  for (int64_t y = 0; y < shape->height; y += STRIP)
    weft_image_read(reader, pixels + y * weft_row_size(*shape), MIN(STRIP, shape->height - y));
  weft_image_close(reader);
  return pixels;
}

// Where EXIF says that a viewer shows the stored pixel.
static int shown_at(int x, int y, int orientation) {
  int from_right = WIDTH - 1 - x;
  int from_bottom = HEIGHT - 1 - y;
  const int places[] = {[1] = y * WIDTH + x,
                        [2] = y * WIDTH + from_right,
                        [3] = from_bottom * WIDTH + from_right,
                        [4] = from_bottom * WIDTH + x,
                        [5] = x * HEIGHT + y,
                        [6] = x * HEIGHT + from_bottom,
                        [7] = from_right * HEIGHT + from_bottom,
                        [8] = from_right * HEIGHT + y};
  return places[orientation];
}

static void expect_picture(const char *path, int channels, int orientation, int tolerance) {
  WeftImageShape shape;
  const uint8_t *pixels = read_in_strips(path, channels, &shape);
  ck_assert_int_eq(shape.width, orientation > 4 ? HEIGHT : WIDTH);
  ck_assert_int_eq(shape.height, orientation > 4 ? WIDTH : HEIGHT);
  int worst = 0;
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++)
      for (int i = 0; i < channels; i++) {
        int expected = channels == WEFT_GREY ? luma(x, y) : level(x, y, i);
        worst = MAX(worst, abs(pixels[shown_at(x, y, orientation) * channels + i] - expected));
      }
  ck_assert_int_le(worst, tolerance);
}

#define EXPECT_FAILURE(statement, words)                                                           \
  do {                                                                                             \
    static WeftCatcher catcher;                                                                    \
    weft_catcher = &catcher;                                                                       \
    if (setjmp(catcher.jump) == 0) {                                                               \
      statement;                                                                                   \
      ck_abort_msg("no failure that says `%s`", words);                                            \
    }                                                                                              \
    expect_part("the failure", catcher.message, words);                                            \
  } while (0)

static void expect_unreadable(const char *path, const char *cause) {
  const char *message = g_strdup_printf(" %s: %s", path, cause);
  EXPECT_FAILURE(read_in_strips(path, WEFT_RGB, &(WeftImageShape){0}), message);
}

START_TEST(reads_each_kind_of_jpeg) {
  const JpegKind kinds[] = {{JCS_YCbCr, 1, false, 0}, {JCS_YCbCr, 2, false, 0},
                            {JCS_YCbCr, 2, true, 0},  {JCS_RGB, 1, false, 0},
                            {JCS_CMYK, 1, false, 0},  {JCS_YCCK, 1, true, 0}};
  for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
    make_jpeg("misnamed.png", kinds[i]);
    expect_picture("misnamed.png", WEFT_RGB, 1, JPEG_ERROR);
    expect_picture("misnamed.png", WEFT_GREY, 1, JPEG_ERROR);
  }
  make_jpeg("grey.jpg", (JpegKind){JCS_GRAYSCALE, 1, false, 0});
  expect_picture("grey.jpg", WEFT_GREY, 1, 2);
}
END_TEST

START_TEST(reads_deep_and_interlaced_png) {
  for (int i = 0; i < 4; i++) {
    make_png("misnamed.jpg", (PngKind){PNG_COLOR_TYPE_RGB, i / 2 ? 16 : 8, i % 2, 0});
    expect_picture("misnamed.jpg", WEFT_RGB, 1, 0);
    expect_picture("misnamed.jpg", WEFT_GREY, 1, 1);
  }
}
END_TEST

static void expect_two_pixels(PngKind kind, uint8_t *samples, const uint8_t *rgb) {
  make_png_of("two.png", kind, 2, 1, samples);
  ck_assert_mem_eq(read_in_strips("two.png", WEFT_RGB, &(WeftImageShape){0}), rgb, 2 * WEFT_RGB);
}

START_TEST(expands_png_samples_on_white) {
  expect_two_pixels((PngKind){PNG_COLOR_TYPE_GRAY, 2, 0, 0}, (uint8_t[]){0x70},
                    (uint8_t[]){85, 85, 85, 255, 255, 255});
  expect_two_pixels((PngKind){PNG_COLOR_TYPE_PALETTE, 4, 0, 0}, (uint8_t[]){0x20},
                    (uint8_t[]){200, 100, 0, 255, 255, 255});
  expect_two_pixels((PngKind){PNG_COLOR_TYPE_GA, 8, 0, 0}, (uint8_t[]){9, 255, 0, 51},
                    (uint8_t[]){9, 9, 9, 204, 204, 204});
  expect_two_pixels((PngKind){PNG_COLOR_TYPE_RGBA, 8, 0, 0},
                    (uint8_t[]){1, 2, 3, 0, 255, 0, 55, 51},
                    (uint8_t[]){255, 255, 255, 255, 204, 215});
}
END_TEST

START_TEST(turns_pictures_upright) {
  for (int orientation = 1; orientation <= 8; orientation++) {
    make_jpeg("turned.jpg", (JpegKind){JCS_YCbCr, 1, false, orientation});
    expect_picture("turned.jpg", WEFT_GREY, orientation, JPEG_ERROR);
    make_png("turned.png", (PngKind){PNG_COLOR_TYPE_RGB, 8, 0, orientation});
    expect_picture("turned.png", WEFT_RGB, orientation, 0);
  }
  make_jpeg("nonsense.jpg", (JpegKind){JCS_YCbCr, 1, false, 9});
  expect_picture("nonsense.jpg", WEFT_GREY, 1, JPEG_ERROR);
}
END_TEST

static off_t size_of(const char *path) {
  struct stat status;
  ck_assert_int_eq(stat(path, &status), 0);
  return status.st_size;
}

static const char *const whole_files[] = {"plain.jpg", "progressive.jpg", "plain.png", NULL};

static void make_whole_files(void) {
  make_jpeg("plain.jpg", (JpegKind){JCS_YCbCr, 1, false, 0});
  make_jpeg("progressive.jpg", (JpegKind){JCS_YCbCr, 1, true, 0});
  make_png("plain.png", (PngKind){PNG_COLOR_TYPE_RGB, 8, 0, 0});
}

START_TEST(refuses_truncated_files) {
  make_whole_files();
  for (const char *const *path = whole_files; *path; path++) {
    for (off_t size = size_of(*path) - 1; size > 0; size = size * 7 / 8) {
      ck_assert_int_eq(truncate(*path, size), 0);
      expect_unreadable(*path, "the file is truncated");
    }
  }
}
END_TEST

START_TEST(refuses_damaged_files) {
  make_whole_files();
  for (const char *const *path = whole_files; *path; path++) {
    FILE *file = fopen(*path, "r+b");
    ck_assert(file && fseek(file, -60, SEEK_END) == 0);
    fputs("\xff\xd3 damage", file);
    fclose(file);
    expect_unreadable(*path, "the image is damaged");
  }
}
END_TEST

START_TEST(refuses_what_is_no_image) {
  write_file("empty.jpg", "");
  write_file("text.jpg", "words");
  expect_unreadable("empty.jpg", "the file is empty");
  expect_unreadable("text.jpg", "it is not a JPEG or PNG image");
  expect_unreadable("absent.jpg", "No such file");
  expect_unreadable(".", "Is a directory");
}
END_TEST

START_TEST(decodes_cuts_as_it_does_the_whole) {
  enum { ROW = WIDTH * WEFT_RGB, CUT_ROWS = 16 };
  restart_interval = 4; // of the ten units in a row
  make_jpeg("marked.jpg", (JpegKind){JCS_YCbCr, 1, false, 0});
  const uint8_t *whole = read_in_strips("marked.jpg", WEFT_RGB, &(WeftImageShape){0});
  WeftDecoder *decoder = weft_image_decoder(open_image("marked.jpg", WEFT_RGB));
  ck_assert_int_eq(decoder->cut_rows, CUT_ROWS);
  for (int y = 0; y < HEIGHT; y += CUT_ROWS) {
    WeftText cut = {0};
    uint8_t strip[CUT_ROWS * ROW];
    weft_jpeg_cut(decoder, MIN(CUT_ROWS, HEIGHT - y), &cut);
    weft_jpeg_decode_cut("marked.jpg", &cut, WEFT_RGB, strip);
    ck_assert_mem_eq(strip, whole + y * ROW, MIN(CUT_ROWS, HEIGHT - y) * ROW);
  }
  make_jpeg("halved.jpg", (JpegKind){JCS_YCbCr, 2, false, 0});
  ck_assert_int_eq(weft_image_decoder(open_image("halved.jpg", WEFT_RGB))->cut_rows, 0);
}
END_TEST

// ---- Writing ----

static WeftImageWriter *write_picture(const char *path) {
  WeftImageWriter *writer = weft_image_create(path, (WeftImageShape){WIDTH, HEIGHT, WEFT_RGB}, 100);
  weft_image_write(writer, picture(1), 100);
  weft_image_write(writer, picture(1) + 100, AREA * WEFT_RGB - 100);
  return writer;
}

START_TEST(writes_by_extension) {
  weft_image_commit(write_picture("out.png"));
  weft_image_commit(write_picture("out.JPEG"));
  ck_assert(g_str_has_prefix(read_file("out.png"), "\x89PNG"));
  ck_assert(g_str_has_prefix(read_file("out.JPEG"), "\xff\xd8"));
  expect_picture("out.png", WEFT_RGB, 1, 0);
  expect_picture("out.JPEG", WEFT_RGB, 1, JPEG_ERROR);
  EXPECT_FAILURE(write_picture("out.gif"), "cannot write out.gif: the extension must be");
  EXPECT_FAILURE(write_picture("absent/out.png"), "cannot write absent/out.png: No such file");
}
END_TEST

START_TEST(replaces_only_when_whole) {
  write_file("old.png", "old");
  ck_assert(chmod("old.png", 0640) == 0 && symlink("old.png", "link.png") == 0);
  WeftImageWriter *writer = write_picture("link.png");
  ck_assert_str_eq(read_file("old.png"), "old");
  weft_image_commit(writer);
  expect_picture("old.png", WEFT_RGB, 1, 0);
  struct stat status;
  ck_assert(stat("old.png", &status) == 0 && (status.st_mode & ACCESSPERMS) == 0640);
}
END_TEST

START_TEST(keeps_the_old_file_if_there_is_no_room) {
  write_file("old.jpg", "old");
  signal(SIGXFSZ, SIG_IGN);
  ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1024, 1024}), 0);
  EXPECT_FAILURE(weft_image_commit(write_picture("old.jpg")), "cannot write old.jpg: File too");
  ck_assert_str_eq(read_file("old.jpg"), "old");
}
END_TEST

static void add_cases(void) {
  ADD_TEST(reads_each_kind_of_jpeg);
  ADD_TEST(reads_deep_and_interlaced_png);
  ADD_TEST(expands_png_samples_on_white);
  ADD_TEST(turns_pictures_upright);
  ADD_TEST(refuses_truncated_files);
  ADD_TEST(refuses_damaged_files);
  ADD_TEST(refuses_what_is_no_image);
  ADD_TEST(decodes_cuts_as_it_does_the_whole);
  ADD_TEST(writes_by_extension);
  ADD_TEST(replaces_only_when_whole);
  ADD_TEST(keeps_the_old_file_if_there_is_no_room);
}

int main(int argc G_GNUC_UNUSED, char **argv) { return run_suite("images", add_cases, argv + 1); }
